// What the widget reads from a server or a source, under seeded damage.

import assert from "node:assert/strict";
import { test } from "node:test";

import { type Card, readBoard, readNotices, sourceKeys } from "../src/board.js";
import { type Bytes, Reader, concat, fromHex, prefixed, toHex, u32, utf8 } from "../src/bytes.js";
import { hash } from "../src/crypto.js";
import { parseWords } from "../src/words.js";
import { makeWrite, readAnswer } from "../src/write.js";
import { board as genuine, card, counting, servers, vectors } from "./vectors.js";

const older = { ...card, issued: card.issued - 1, journalists: [] };

const MUTATIONS = 600;
const STATUS_BYTES = 14;

/** Copies of `bytes` that are cut, changed, or given a length at which parsers go wrong. */
function* damaged(bytes: Bytes): Generator<Bytes> {
  for (let count = 0; count < MUTATIONS; count++) {
    const dice = new Reader(hash("damage", u32(count)));
    // Headers are short, and get half of the attention.
    const at = dice.number(4) % Math.min(bytes.length, count % 2 ? 48 : Infinity);
    const edge = u32([0, 1, 0xffff, 0x7fff_ffff, 0xffff_ffff][dice.number(1) % 5]);
    const rest = (skipped: number) => bytes.subarray(at + skipped);
    const ends = [[], [rest(1)], [dice.take(1), rest(0)], [dice.take(1), rest(1)], [edge, rest(4)]];
    yield concat(bytes.subarray(0, at), ...ends[dice.number(1) % ends.length]);
  }
}

/** What `read` makes of each damaged copy that it does not refuse. */
function accepted<T>(bytes: Bytes, read: (bytes: Bytes) => T): [T, Bytes][] {
  const results = [...damaged(bytes)].flatMap((copy): [T, Bytes][] => {
    try {
      return [[read(copy), copy]];
    } catch {
      return [];
    }
  });
  assert.ok(results.length > 0, "every copy is refused");
  return results;
}

await test("a damaged board gives no card and no post that was not signed", () => {
  const signed = ({ desk, owner, issued, expires, closed, journalists }: Card) =>
    JSON.stringify([desk, owner, issued, expires, closed, journalists.map((it) => [it.name, it.key])]);
  for (const [board] of accepted(fromHex(vectors.board), (it) => readBoard(it, servers, [older]))) {
    assert.ok([card, older].map(signed).includes(signed(board.cards[0])), signed(board.cards[0]));
    for (const [author, post] of board.posts) assert.deepEqual(post, genuine.posts.get(author));
  }
});

await test("a card's times are whole numbers, since only those are signed", () => {
  const status = fromHex(vectors.board).subarray(0, STATUS_BYTES);
  const taken = (offered: object) => {
    const bytes = concat(status, Uint8Array.of(1), prefixed(utf8(JSON.stringify(offered))));
    return readBoard(bytes, servers, [older]).cards[0];
  };
  assert.deepEqual(taken(card), card);
  for (const field of ["issued", "expires"] as const) {
    for (const value of [card[field] + 0.5, String(card[field]), [card[field]]]) {
      assert.deepEqual(taken({ ...card, [field]: value }), older);
    }
  }
});

await test("a damaged post gives a source all of its notices, or none", () => {
  const post = genuine.posts.get(card.journalists[1].key);
  assert.ok(post);
  const read = (cells: Bytes) =>
    JSON.stringify(readNotices(servers, { ...post, cells }, sourceKeys(vectors.words.split(" "), card)));
  const seen = new Set([...damaged(post.cells)].map(read));
  assert.deepEqual(seen, new Set([read(post.cells), JSON.stringify({ receipts: [], replies: [] })]));
});

await test("a damaged answer counts as taken only if both receipts are whole", () => {
  const { mailbox, secret, fill, answer } = vectors.writes[0];
  const status = { epoch: vectors.epoch, workBits: vectors.workBits, interval: 1000 };
  const message = new Uint8Array(1024).fill(fill);
  const { id } = makeWrite(servers, status, { mailbox, secret: fromHex(secret) }, message, counting());
  const verdicts = new Set<string>();
  for (const [{ verdict }, copy] of accepted(fromHex(answer), (it) => readAnswer(servers, id, it))) {
    assert.equal(
      verdict === "taken",
      toHex(copy).startsWith(answer.slice(2 * STATUS_BYTES), 2 * STATUS_BYTES),
    );
    verdicts.add(verdict);
  }
  assert.ok(verdicts.has("taken") && verdicts.has("refused"));
});

await test("damaged words are refused, or read as the same words", () => {
  const read = (bytes: Bytes) => parseWords(new TextDecoder().decode(bytes)).join(" ");
  for (const [words] of accepted(utf8(vectors.words), read)) assert.equal(words, vectors.words);
});
