// The vectors that the Rust code makes, and the rules that have no vector.

import assert from "node:assert/strict";
import { test } from "node:test";

import { type Card, readBoard, readNotices, sourceKeys } from "../src/board.js";
import { concat, fromHex, toHex, u32 } from "../src/bytes.js";
import { hash } from "../src/crypto.js";
import { pool } from "../src/servers.js";
import { checkDraft, newStamp, recipients, seal, writesFor } from "../src/tip.js";
import { generateWords, parseWords } from "../src/words.js";
import { type Verdict, makeWrite, readAnswer } from "../src/write.js";
import { Writer } from "../src/writer.js";
import { board, card, counting, now, servers, vectors, words } from "./vectors.js";

await test("writes are the Rust code's, byte for byte, and count as taken only with both receipts", () => {
  assert.equal(vectors.writes.length, 3);
  for (const { mailbox, secret, fill, bytes, answer } of vectors.writes) {
    const status = { epoch: vectors.epoch, workBits: vectors.workBits, interval: 1000 };
    const message = new Uint8Array(1024).fill(fill);
    const write = makeWrite(servers, status, { mailbox, secret: fromHex(secret) }, message, counting());
    assert.equal(toHex(write.bytes), bytes);
    const genuine = fromHex(answer);
    assert.equal(readAnswer(servers, write.id, genuine).verdict, "taken");
    const onlyA = concat(genuine.subarray(0, -64), genuine.subarray(-128, -64));
    assert.equal(readAnswer(servers, write.id, onlyA).verdict, "refused");
    const verdicts = [4, 5, 6, 7].map(
      (code) => readAnswer(servers, write.id, genuine.with(14, code)).verdict,
    );
    assert.deepEqual(verdicts, ["replayed", "refused", "again", "again"]);
  }
});

await test("tips and their spare fragments are the Rust code's", () => {
  assert.equal(vectors.tips.length, 2);
  for (const tip of vectors.tips) {
    const to = tip.to === null ? undefined : card.journalists[tip.to];
    const file = tip.file && {
      name: tip.file.name,
      bytes: new Uint8Array(tip.file.length).fill(tip.file.fill),
    };
    const draft = { card, to, text: tip.text, file: file ?? undefined };
    const stamp = newStamp(servers, now, vectors.stamp.serial);
    const fragments = seal(
      draft,
      stamp,
      sourceKeys(words, card, to),
      recipients(board, card, to, now),
      counting(),
    );
    assert.deepEqual(
      fragments.map((it) => toHex(hash("test", it))),
      tip.fragments,
    );
    assert.equal(writesFor(draft), fragments.length);
  }
});

await test("a source finds its receipt, reply and pass on the Rust code's board, and another finds nothing", () => {
  const post = board.posts.get(card.journalists[1].key);
  const { receipts, replies, pass } = readNotices(servers, post, sourceKeys(words, card));
  assert.deepEqual([receipts, replies.map((it) => it.text)], [[vectors.stamp], [vectors.reply]]);
  assert.deepEqual(
    [pass?.start, pass?.length, pass && toHex(pass.secret)],
    [267, 66, vectors.writes[2].secret],
  );
  const others = readNotices(servers, post, sourceKeys(words, card, card.journalists[0]));
  assert.deepEqual(others, { receipts: [], replies: [] });
});

await test("the board brings only later cards that the known owner has signed, and only signed posts", () => {
  const older = { ...card, issued: card.issued - 1, journalists: [] };
  const latest = (hex: string, known: Card) => readBoard(fromHex(hex), servers, [known]).cards[0];
  assert.deepEqual(latest(vectors.board, older), card);
  const forged = vectors.board.replace(
    Buffer.from('"Ada"').toString("hex"),
    Buffer.from('"Eve"').toString("hex"),
  );
  assert.deepEqual(latest(forged, older), older);
  const anothers = { ...older, owner: card.journalists[1].key };
  assert.deepEqual(latest(vectors.board, anothers), anothers);
  assert.throws(() =>
    latest(`${vectors.board.slice(0, -200)}${"00".repeat(8)}${vectors.board.slice(-184)}`, card),
  );
});

await test("nothing is sealed to an expired key or under an expired or closed card", () => {
  const count = (days: number, expires = card.expires) =>
    recipients(board, { ...card, expires }, undefined, now + days * 86_400).length;
  assert.deepEqual([count(0), count(1), count(2), count(0, now)], [2, 1, 0, 0]);
  assert.deepEqual(recipients(board, { ...card, closed: true }, undefined, now), []);
});

await test("words are the Rust code's, match in any case and spacing, and are never sent", () => {
  assert.deepEqual(generateWords(counting()), words);
  const numbered = words.map((word, at) => `${at + 1}. ${word.toUpperCase()},\r\n`).join("");
  for (const typed of [`\ufeff${numbered}`, words.join(""), words.join("\u00a0-")]) {
    assert.deepEqual(parseWords(typed), words);
  }
  assert.throws(() => parseWords(words.slice(1).join(" ")), /there are 9/);
  assert.throws(() => parseWords(words.with(2, "zébra").join(" ")), /Word 3/);
  assert.throws(() => parseWords(words.toReversed().join(" ")), /changed places/);

  const check = (text: string, own: string[]) => () => {
    checkDraft({ card, to: undefined, text, file: undefined }, own);
  };
  assert.throws(check(words.slice(2, 6).join("\n"), words), /secret words/);
  assert.throws(check(words.toReversed().join(" and "), words), /secret words/);
  assert.throws(check(`Last time: ${numbered}`, Array<string>(10).fill("zoo")), /secret words/);
  assert.doesNotThrow(check(words.slice(0, 3).join(" "), words));
});

/** What side a sees in 1,000 turns if it answers so, and how many different writes went to the pool. */
function sendAgainst(count: number, answer: (turn: number) => Verdict) {
  const fragments = Array.from({ length: count }, () => Uint8Array.of(1));
  const writer = new Writer({ number: 1, fragments, range: pool(servers) }, Uint8Array.of(0));
  let [made, real] = [0, 0];
  const seen = Array.from({ length: 1000 }, (_, turn) => {
    const { id } = writer.next(({ mailbox }) => {
      if (mailbox !== 0) real++;
      return { id: u32(made++), bytes: new Uint8Array(0) };
    });
    writer.hear(answer(turn));
    return toHex(id);
  });
  return { seen, result: [real, writer.progress.waiting, writer.progress.hasFailed] };
}

await test("however side a answers, it draws a bounded number of real writes and sees what a reader sends", () => {
  const cases: [number, (turn: number) => Verdict, unknown[]][] = [
    [6, () => "again", [1, 6, false]],
    [6, (turn) => (turn % 50 ? "again" : "taken"), [6, 0, false]],
    [6, () => "refused", [3, 0, true]],
    [6, () => "replayed", [3, 0, true]],
    [6, (turn) => (turn % 2 ? "replayed" : "again"), [6, 0, false]],
    [6, (turn) => (turn < 2 ? "refused" : "taken"), [8, 0, false]],
    [6, (turn) => (turn < 5 ? "taken" : "refused"), [8, 0, true]],
    [229, (turn) => (turn < 228 ? "taken" : "refused"), [245, 0, true]],
  ];
  for (const [count, answer, expected] of cases) {
    const [source, reader] = [sendAgainst(count, answer), sendAgainst(0, answer)];
    assert.deepEqual([source.result, reader.result], [expected, [0, 0, false]]);
    assert.deepEqual(source.seen, reader.seen);
  }
});
