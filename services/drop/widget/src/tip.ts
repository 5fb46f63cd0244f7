// Seals a tip and cuts it into fragments, as core/src/tip.rs and core/src/fragments.rs do.

import { type Board, type Card, type Journalist, type SourceKeys, type Stamp, cipher } from "./board.js";
import { type Bytes, VERSION, chunks, concat, prefixed, u64, utf8 } from "./bytes.js";
import { type Random, encapsulate, exchangeKey, hash, sign } from "./crypto.js";
import { type Servers, boxId } from "./servers.js";
import { type Words, hasWords } from "./words.js";

export interface Draft {
  card: Card;
  to: Journalist | undefined;
  text: string;
  file: { name: string; bytes: Bytes } | undefined;
}

export const MAX_FILE_BYTES = 128 * 1024;
const MAX_TEXT_BYTES = 16 * 1024;
const MAX_FILE_NAME_BYTES = 255;
const WRAPS = 8;
/** The wraps, the version, the signature and the tag. */
const AROUND_BYTES = WRAPS * 80 + 1 + 64 + 16;
const FRAGMENT_OVERHEAD_BYTES = 34;

const pieceBytes = (servers: Servers) => servers.parameters.mailbox_bytes - FRAGMENT_OVERHEAD_BYTES;
const withSpares = (pieces: number) => pieces + 3 + Math.floor(pieces / 2);

export function newStamp(servers: Servers, now: number, serial: number): Stamp {
  return { written: now - (now % servers.parameters.epoch_seconds), serial };
}

/** Throws a sentence for the source if this cannot be sent. */
export function checkDraft({ text, file }: Draft, words: Words): void {
  const excess = utf8(text).length - MAX_TEXT_BYTES;
  if (excess > 0) throw new Error(`The message is too long, by up to ${excess} characters.`);
  if (file && file.bytes.length > MAX_FILE_BYTES) throw new Error("The document is too large.");
  if (file && utf8(file.name).length > MAX_FILE_NAME_BYTES)
    throw new Error("The document’s name is too long.");
  if (text.trim() === "" && !file) throw new Error("Write a message first.");
  const parts = file ? [text, file.name, new TextDecoder().decode(file.bytes)] : [text];
  if (parts.some((part) => hasWords(part, words))) {
    throw new Error("Take your secret words out. Nobody needs them, not even a journalist.");
  }
}

/** The keys to seal to. There are none if the desk is closed, or nobody has collected lately. */
export function recipients(board: Board, card: Card, to: Journalist | undefined, now: number): Bytes[] {
  if (card.closed || now >= card.expires) return [];
  const wanted = card.journalists.filter((it) => !to || to.key === it.key);
  const posts = wanted.flatMap((it) => board.posts.get(it.key) ?? []);
  return posts.filter((post) => now < post.tipKeyExpires).map((post) => post.tipKey);
}

function body({ card, to, text, file }: Draft, source: Bytes, stamp: Stamp): Bytes {
  const parts = [utf8(card.desk), utf8(text), utf8(file?.name ?? ""), file?.bytes ?? new Uint8Array(0)];
  const flags = Uint8Array.of(to ? 1 : 0, file ? 1 : 0);
  return concat(source, u64(stamp.written), u64(stamp.serial), flags, ...parts.map(prefixed));
}

export function writesFor(draft: Draft): number {
  const bytes = AROUND_BYTES + body(draft, new Uint8Array(64), { written: 0, serial: 0 }).length;
  return withSpares(Math.ceil(bytes / pieceBytes(draft.card.servers)));
}

/** The contents of a mailbox for each fragment. */
export function seal(
  draft: Draft,
  stamp: Stamp,
  keys: SourceKeys,
  tipKeys: Bytes[],
  random: Random,
): Bytes[] {
  const { servers } = draft.card;
  const key = random(32);
  const wraps = Array.from({ length: WRAPS }, (_, at) => {
    const nobody = exchangeKey(random(32));
    const { capsule, secret } = encapsulate(tipKeys.at(at) ?? nobody, "tip", random);
    return concat(capsule, cipher(secret).encrypt(key));
  });
  const [signed, size] = [body(draft, keys.source, stamp), pieceBytes(servers)];
  const padding = new Uint8Array((size - ((AROUND_BYTES + signed.length) % size)) % size);
  const plain = concat(VERSION, sign(keys.signing, "tip", boxId(servers), signed), signed, padding);
  const sealed = concat(...wraps, cipher(key).encrypt(plain));

  const [id, pieces] = [hash("tip id", sealed).subarray(0, 16), chunks(sealed, size)];
  return Array.from({ length: withSpares(pieces.length) }, (_, point) => {
    const fragment = concat(
      id,
      Uint8Array.of(pieces.length, point),
      pieces.at(point) ?? spare(pieces, point),
    );
    return concat(fragment, hash("fragment", fragment).subarray(0, 16));
  });
}

const POWERS = new Uint8Array(510);
const LOGARITHMS = new Uint8Array(256);
for (let at = 0, value = 1; at < POWERS.length; at++) {
  POWERS[at] = value;
  LOGARITHMS[value] = at % 255;
  value = (value << 1) ^ ((value >> 7) * 0x11d);
}

/** The value at `point` of the polynomials over GF(256) whose values at 0, 1, ... are the pieces. */
function spare(pieces: Bytes[], point: number): Bytes {
  const result = new Uint8Array(pieces[0].length);
  pieces.forEach((piece, at) => {
    const factor = (other: number) =>
      other === at ? 0 : 255 + LOGARITHMS[point ^ other] - LOGARITHMS[at ^ other];
    const weight = pieces.reduce((sum, _, other) => sum + factor(other), 0) % 255;
    piece.forEach((byte, place) => {
      if (byte !== 0) result[place] ^= POWERS[weight + LOGARITHMS[byte]];
    });
  });
  return result;
}
