// The reply board: the desks' cards, the journalists' posts, and what a post holds for one source.

import { chacha20poly1305 } from "@noble/ciphers/chacha.js";

import { type Bytes, Reader, chunks, concat, fromHex, prefixed, toHex, u32, u64, utf8 } from "./bytes.js";
import { agree, exchangeKey, expand, verifies, verifyingKey } from "./crypto.js";
import {
  type Range,
  type Servers,
  type Status,
  bothHaveSigned,
  boxId,
  readStatus,
  reserved,
} from "./servers.js";
import { type Words, wordsSecret } from "./words.js";

export interface Journalist {
  name: string;
  key: string;
}

export interface Card {
  desk: string;
  journalists: Journalist[];
  closed: boolean;
  issued: number;
  expires: number;
  servers: Servers;
  owner: string;
  signature: string;
}

export interface Post {
  tipKey: Bytes;
  tipKeyExpires: number;
  cells: Bytes;
}

export interface Board {
  status: Status;
  /** The latest card of each desk that the page was made with. */
  cards: Card[];
  /** By the author's key. */
  posts: Map<string, Post>;
}

export interface Stamp {
  written: number;
  serial: number;
}

export interface Notices {
  receipts: Stamp[];
  replies: { written: number; text: string }[];
  /** Reserved mailboxes, for when the pool is jammed. */
  pass?: Range;
}

export interface SourceKeys {
  signing: Bytes;
  reply: Bytes;
  /** Both public keys. */
  source: Bytes;
}

const CELL_BYTES = 64;
const LABEL_BYTES = 8;

/** ChaCha20-Poly1305 for a key that encrypts only once. */
export const cipher = (key: Bytes) => chacha20poly1305(key, new Uint8Array(12));

function replaces(card: Card, known: Card, id: Bytes): boolean {
  if (card.owner !== known.owner || card.desk !== known.desk || card.issued <= known.issued) return false;
  // Other numbers would have the bytes of a signed one, and so pass for it.
  if (![card.issued, card.expires].every(Number.isSafeInteger)) return false;
  const signed = concat(
    ...[id, fromHex(card.owner), u64(card.issued), u64(card.expires), Uint8Array.of(card.closed ? 1 : 0)],
    ...[card.desk, card.servers.a.url, card.servers.b.url].map((text) => prefixed(utf8(text))),
    ...card.journalists.flatMap(({ key, name }) => [fromHex(key), prefixed(utf8(name))]),
  );
  return verifies(fromHex(known.owner), fromHex(card.signature), "card", signed);
}

/** Takes from the board only later cards of the `known` desks, and posts that their authors have signed. */
export function readBoard(bytes: Bytes, servers: Servers, known: Card[]): Board {
  const [reader, id] = [new Reader(bytes), boxId(servers)];
  const status = readStatus(reader);
  const offered = Array.from({ length: reader.number(1) }, () => JSON.parse(reader.text()) as Card);
  const latest = (old: Card, card: Card) => (replaces(card, old, id) ? { ...card, servers } : old);
  const posts = new Map<string, Post>();
  while (reader.rest.length > 0) {
    const signed = reader.take(112 + servers.parameters.board_cells * CELL_BYTES);
    const post = new Reader(signed);
    const author = post.take(32);
    post.take(8);
    if (!verifies(author, reader.take(64), "post", id, signed)) throw new Error("a post is not genuine");
    posts.set(toHex(author), { tipKey: post.take(32), tipKeyExpires: post.number(8), cells: post.rest });
  }
  return { status, cards: known.map((card) => offered.reduce(latest, card)), posts };
}

/** For writing to a desk, or to one journalist there. */
export function sourceKeys(words: Words, card: Card, to?: Journalist): SourceKeys {
  const context = concat(fromHex(card.owner), to ? fromHex(to.key) : new Uint8Array(32), utf8(card.desk));
  const [signing, reply] = ["source signing", "source reply"].map((it) =>
    expand(wordsSecret(words), it, context),
  );
  return { signing, reply, source: concat(verifyingKey(signing), exchangeKey(reply)) };
}

function decrypt(post: Post, keys: SourceKeys): Bytes {
  const postKey = post.cells.subarray(0, 32);
  const key = expand(agree(keys.reply, postKey), "cells", concat(postKey, keys.source));
  const all = chunks(post.cells.subarray(32), CELL_BYTES);
  const cells = new Map(
    all.map((cell) => [toHex(cell.subarray(0, LABEL_BYTES)), cell.subarray(LABEL_BYTES)]),
  );
  const own: Bytes[] = [];
  for (;;) {
    const cell = cells.get(toHex(expand(key, "cell", u32(own.length), LABEL_BYTES)));
    if (!cell)
      return own.length > 0 ? cipher(expand(key, "notices")).decrypt(concat(...own)) : new Uint8Array(0);
    own.push(cell);
  }
}

/** What one journalist has for a source. A post that makes no sense has nothing. */
export function readNotices(servers: Servers, post: Post | undefined, keys: SourceKeys): Notices {
  const notices: Notices = { receipts: [], replies: [] };
  try {
    const reader = new Reader(post ? decrypt(post, keys) : new Uint8Array(0));
    while (reader.rest.length > 0) {
      const kind = reader.number(1);
      if (kind === 1) notices.receipts.push({ written: reader.number(8), serial: reader.number(8) });
      else if (kind === 2) notices.replies.push({ written: reader.number(8), text: reader.text() });
      else if (kind === 3) {
        const secret = reader.take(16);
        if (bothHaveSigned(servers, reader, "pass", secret)) notices.pass = reserved(servers, secret);
      } else break;
    }
    return notices;
  } catch {
    return { receipts: [], replies: [] };
  }
}
