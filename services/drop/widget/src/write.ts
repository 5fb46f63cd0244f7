// Makes a write: the DPF of core/src/dpf.rs, with the proof of core/src/audit.rs.
// Cover and tips go through the same steps, and nothing here branches on the mailbox or the message.

import { polyval } from "@noble/ciphers/_polyval.js";
import { ecb } from "@noble/ciphers/aes.js";
import { sha256 } from "@noble/hashes/sha2.js";

import {
  type Bytes,
  type Pair,
  Reader,
  VERSION,
  both,
  chunks,
  concat,
  masked,
  select,
  u64,
  xor,
} from "./bytes.js";
import { type Random, encapsulate, expand, hash } from "./crypto.js";
import { type Servers, type Status, bothHaveSigned, boxId, readStatus, serverKeys } from "./servers.js";

export interface Target {
  mailbox: number;
  secret: Bytes;
}

export interface Write {
  id: Bytes;
  bytes: Bytes;
}

/** A refused write can never be taken, one to send again may still be, and a replayed one has been tried before. */
export type Verdict = "taken" | "refused" | "again" | "replayed";

export const ANSWER_BYTES = 143;
/** The codes for "busy" and "unavailable". */
const PASSING = [6, 7];
const REPLAYED = 4;

/** The identity of POLYVAL's product. */
const ONE = Uint8Array.from({ length: 16 }, (_, at) => (at === 0 ? 1 : at === 15 ? 0xc2 : 0));
const EXPONENT_BITS = 21;

const mul = (a: Bytes, b: Bytes): Bytes => polyval(a, b);

function power(base: Bytes, exponent: number): Bytes {
  let result: Bytes = ONE;
  for (let bit = EXPONENT_BITS - 1; bit >= 0; bit--) {
    result = mul(mul(result, result), select(exponent >> bit, [ONE, base]));
  }
  return result;
}

function withControlBit(node: Bytes, bit: number): Bytes {
  const copy = node.slice();
  copy[0] = (copy[0] & 0xfe) | (bit & 1);
  return copy;
}

/** `AES(x) ^ x` for each block. */
const scramble = (key: Bytes, input: Bytes) => xor(ecb(key, { disablePadding: true }).encrypt(input), input);

/** The corrections, and the XOR of the two leaves at `index`. */
function generate(salt: Bytes, roots: Pair<Bytes>, depth: number, index: number, message: Bytes) {
  const [tree, payload] = ["tree", "payload"].map((label) => hash(label, salt).subarray(0, 16));
  const levels = [];
  let nodes = roots;
  for (let level = depth - 1; level >= 0; level--) {
    const [bit, parents] = [index >> level, nodes];
    const children = both((side) => both((child) => scramble(tree, withControlBit(parents[side], child))));
    const [left, right] = both((child) => xor(children[0][child], children[1][child]));
    const seed = select(bit, [right, left]);
    const correction = [
      withControlBit(seed, left[0] ^ bit ^ 1),
      withControlBit(seed, right[0] ^ bit),
    ] as const;
    nodes = both((side) =>
      xor(select(bit, children[side]), masked(parents[side][0], select(bit, correction))),
    );
    levels.push(correction[0], Uint8Array.of(correction[1][0] & 1));
  }
  const counters = chunks(message, 16).map((_, at) => concat(u64(0), u64(at)));
  const pads = nodes.map((leaf) =>
    scramble(payload, concat(...counters.map((counter) => xor(leaf, counter)))),
  );
  return { corrections: concat(...levels, xor(message, ...pads)), difference: xor(...nodes) };
}

/** `joint` is the XOR of the servers' shares: a root, four slopes, two products and the access value. */
function prove(statement: Bytes, joint: Bytes[], m: Bytes, exponent: number, secret: Bytes): Bytes {
  const challenge = (label: string, more: Bytes = new Uint8Array(0)) =>
    hash(label, statement, more).subarray(0, 16);
  const [x, y] = [challenge("x"), challenge("y")];
  const [a, b, c] = [x, y, mul(x, y)].map((point) => mul(m, power(point, exponent)));
  const [, rm, ra, rb, rc, linear, square, access] = joint;
  const products = concat(
    xor(linear, mul(a, rb), mul(b, ra), mul(m, rc), mul(c, rm)),
    xor(square, mul(ra, rb), mul(rm, rc)),
  );
  const z = challenge("z", products);
  const openings = [m, a, b, c].map((value, at) => xor(value, mul(z, joint[1 + at])));
  return concat(products, ...openings, xor(secret, access));
}

function work(id: Bytes, bits: number): Bytes {
  const input = concat(id, u64(0));
  const view = new DataView(input.buffer, input.byteOffset);
  for (let nonce = 0; ; nonce++) {
    view.setUint32(32, nonce, true);
    const digest = sha256(input);
    if (Math.clz32((digest[0] << 24) | (digest[1] << 16) | (digest[2] << 8) | digest[3]) >= bits) {
      return input.subarray(32);
    }
  }
}

export function makeWrite(
  servers: Servers,
  status: Status,
  target: Target,
  message: Bytes,
  random: Random,
): Write {
  const { mailboxes } = servers.parameters;
  const sides = both((side) => encapsulate(serverKeys(servers)[side].subarray(0, 32), "write", random));
  const header = concat(
    VERSION,
    boxId(servers).subarray(0, 8),
    u64(status.epoch),
    ...sides.map((it) => it.capsule),
  );
  const shares = both((side) => expand(sides[side].secret, "share", undefined, 128));
  const roots = both((side) => withControlBit(shares[side].subarray(0, 16), side));
  const { corrections, difference } = generate(
    header,
    roots,
    32 - Math.clz32(mailboxes - 1),
    target.mailbox,
    message,
  );
  const [statement, joint] = [hash("statement", concat(header, corrections)), chunks(xor(...shares), 16)];
  const proof = prove(statement, joint, difference, mailboxes - target.mailbox, target.secret);
  const body = concat(header, corrections, proof);
  const id = hash("write", body);
  const tags = sides.map((it) => expand(it.secret, "tag", id, 16));
  return { id, bytes: concat(body, ...tags, work(id, status.workBits)) };
}

/** A write is taken only if both servers have signed for it. */
export function readAnswer(servers: Servers, id: Bytes, bytes: Bytes): { status: Status; verdict: Verdict } {
  const reader = new Reader(bytes);
  const status = readStatus(reader);
  const code = reader.number(1);
  if (code === 0 && bothHaveSigned(servers, reader, "receipt", id)) return { status, verdict: "taken" };
  if (code === REPLAYED) return { status, verdict: "replayed" };
  return { status, verdict: PASSING.includes(code) ? "again" : "refused" };
}
