// What names a drop box, and what side a says of it.

import { type Bytes, type Pair, type Reader, both, concat, fromHex, u32 } from "./bytes.js";
import { hash, verifies } from "./crypto.js";

export interface Servers {
  a: { url: string; key: string };
  b: { url: string; key: string };
  parameters: { mailboxes: number; mailbox_bytes: number; epoch_seconds: number; board_cells: number };
}

export interface Status {
  epoch: number;
  workBits: number;
  /** In milliseconds. */
  interval: number;
}

/** Mailboxes that one secret opens. */
export interface Range {
  start: number;
  length: number;
  secret: Bytes;
}

const MAX_WORK_BITS = 22;

export const serverKeys = (servers: Servers): Pair<Bytes> => [fromHex(servers.a.key), fromHex(servers.b.key)];

export function boxId(servers: Servers): Bytes {
  const { mailboxes, mailbox_bytes, epoch_seconds, board_cells } = servers.parameters;
  const sizes = [mailboxes, mailbox_bytes, epoch_seconds, board_cells].map(u32);
  return hash("servers", ...serverKeys(servers), concat(...sizes));
}

/** Reads two signatures, and says whether they are the two servers'. */
export function bothHaveSigned(servers: Servers, reader: Reader, label: string, ...parts: Bytes[]): boolean {
  const keys = serverKeys(servers);
  const signed = both((side) =>
    verifies(keys[side].subarray(32), reader.take(64), label, boxId(servers), ...parts),
  );
  return signed.every(Boolean);
}

export function reserved({ parameters: { mailboxes } }: Servers, secret: Bytes): Range {
  const length = Math.floor(mailboxes / 5);
  return { start: mailboxes - length, length, secret };
}

export function pool(servers: Servers): Range {
  const secret = new Uint8Array(16);
  return { start: 1, length: reserved(servers, secret).start - 1, secret };
}

export function readStatus(reader: Reader): Status {
  const version = reader.number(1);
  const status = { epoch: reader.number(8), workBits: reader.number(1), interval: reader.number(4) };
  if (version !== 1 || status.workBits > MAX_WORK_BITS || status.interval < 50 || status.interval > 600_000) {
    throw new Error("the server's status is out of range");
  }
  return status;
}
