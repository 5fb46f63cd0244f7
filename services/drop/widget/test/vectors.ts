// The vectors that the Rust code makes, and the randomness that it makes them with.

import { readFileSync } from "node:fs";

import { type Card, type Stamp, readBoard } from "../src/board.js";
import { fromHex, u32 } from "../src/bytes.js";
import { type Random, hash } from "../src/crypto.js";

export const vectors = JSON.parse(readFileSync("../vectors.json", "utf8")) as {
  now: number;
  stamp: Stamp;
  epoch: number;
  workBits: number;
  card: Card;
  words: string;
  writes: { mailbox: number; secret: string; fill: number; bytes: string; answer: string }[];
  board: string;
  reply: string;
  tips: {
    to: number | null;
    text: string;
    file: { name: string; fill: number; length: number } | null;
    fragments: string[];
  }[];
};
export const { card, now } = vectors;
export const { servers } = card;
export const words = vectors.words.split(" ");
export const board = readBoard(fromHex(vectors.board), servers, [card]);

export function counting(): Random {
  let count = 0;
  return (length) => hash("test", u32(++count)).subarray(0, length);
}
