// What the page knows during one visit. All of it is in memory, and none of it causes a request.

import { type Board, type Card, type Stamp, readBoard, readNotices, sourceKeys } from "./board.js";
import { toHex } from "./bytes.js";
import { random, randomBelow } from "./crypto.js";
import { type Servers, pool } from "./servers.js";
import { type Draft, checkDraft, newStamp, recipients, seal } from "./tip.js";
import { type Words, generateWords } from "./words.js";
import type { News, Order } from "./worker.js";

/** The contents of drop.json. */
export interface Settings {
  servers: Servers;
  cards: Card[];
}

type Place = Pick<Draft, "card" | "to">;

export interface Mail {
  /** With the names of the journalists who have each. */
  tips: { stamp: Stamp; desk: string; holders: string[] }[];
  replies: { from: string; desk: string; written: number; text: string }[];
  /** Where these words wrote last, if that is known. */
  place?: Place;
}

/** So many failures in a row are worth a word. */
const TROUBLE = 3;
/** The reserved mailboxes are few, and their noise would not hide a longer tip. */
const MAX_RESERVED_FRAGMENTS = 7;

const now = () => Math.floor(Date.now() / 1000);

export class Session {
  board: Board | undefined;
  hasBoardFailed = false;
  words: Words = generateWords(random);
  /** Whether the source has shown that they have the words. */
  hasKeptWords = false;
  sending: { writes: number; waiting: number; hasFailed?: boolean } | undefined;
  /** Called when anything above has changed. */
  onChange: () => void = () => undefined;

  private failures = 0;
  /** Counts outboxes, so that news of an old one is told apart. */
  private outboxes = 0;
  /** The last serial for each set of keys. One count for all would link a source's threads. */
  private serials = new Map<string, number>();
  private sent: { stamp: Stamp; place: Place }[] = [];

  constructor(
    private readonly settings: Settings,
    private readonly worker: Worker,
  ) {
    worker.onmessage = ({ data }: MessageEvent<News>) => {
      this.hear(data);
      this.onChange();
    };
    this.order({ servers: settings.servers });
  }

  get hasTrouble(): boolean {
    return this.failures >= TROUBLE;
  }

  /** How long a receipt takes if a journalist is online, in milliseconds. */
  get receiptTime(): number {
    return this.settings.servers.parameters.epoch_seconds * 1750;
  }

  /** Each desk that takes tips, and each journalist at one that has several. */
  places(): Place[] {
    const { board } = this;
    return (board?.cards ?? []).flatMap((card) =>
      [undefined, ...(card.journalists.length > 1 ? card.journalists : [])]
        .filter((to) => board && recipients(board, card, to, now()).length > 0)
        .map((to) => ({ card, to })),
    );
  }

  /** How long so many writes take, in milliseconds. The next one is made already, and is cover. */
  timeOf(writes: number): number {
    return (writes + 1) * (this.board?.status.interval ?? 0);
  }

  /** Throws a sentence for the source if the tip cannot go. */
  send(draft: Draft): void {
    checkDraft(draft, this.words);
    const { board, settings } = this;
    // The card may have changed while the source was writing.
    const card = board?.cards.find((it) => it.desk === draft.card.desk && it.owner === draft.card.owner);
    const tipKeys = board && card ? recipients(board, card, draft.to, now()) : [];
    if (!card || tipKeys.length === 0) throw new Error("Nobody there is taking tips now.");
    const keys = sourceKeys(this.words, card, draft.to);
    const serial = (this.serials.get(toHex(keys.source)) ?? randomBelow(2 ** 40)) + 1;
    this.serials.set(toHex(keys.source), serial);
    const stamp = newStamp(settings.servers, now(), serial);
    const fragments = seal(draft, stamp, keys, tipKeys, random);
    const passes = card.journalists.map(
      (it) => readNotices(settings.servers, board?.posts.get(it.key), keys).pass,
    );
    const range =
      passes.find((pass) => pass && fragments.length <= MAX_RESERVED_FRAGMENTS) ?? pool(settings.servers);
    this.order({ outbox: { number: ++this.outboxes, fragments, range } });
    this.sending = { writes: fragments.length, waiting: fragments.length };
    this.sent.push({ stamp, place: { card, to: draft.to } });
  }

  mail(): Mail {
    const tips = this.sent.map(({ stamp, place }) => ({ stamp, desk: place.card.desk, holders: [] }));
    const mail: Mail = { tips, replies: [] };
    const lastWritten = new Map<Place, number>();
    for (const card of this.board?.cards ?? []) {
      const { desk } = card;
      for (const to of [undefined, ...card.journalists]) {
        const [keys, place] = [sourceKeys(this.words, card, to), { card, to }];
        for (const { key, name } of to ? [to] : card.journalists) {
          const { receipts, replies } = readNotices(this.settings.servers, this.board?.posts.get(key), keys);
          for (const stamp of receipts) {
            const known = mail.tips.find((tip) => tip.stamp.serial === stamp.serial && tip.desk === desk);
            if (known) known.holders.push(name);
            else mail.tips.push({ stamp, desk, holders: [name] });
            lastWritten.set(place, Math.max(stamp.written, lastWritten.get(place) ?? 0));
          }
          mail.replies.push(...replies.map((reply) => ({ ...reply, from: name, desk })));
        }
      }
    }
    // A receipt has its time only to the epoch, so two places can tie.
    const latest = [...lastWritten].filter(([, time]) => time === Math.max(...lastWritten.values()));
    mail.place = this.sent.at(-1)?.place ?? (latest.length === 1 ? latest[0][0] : undefined);
    mail.tips.sort((a, b) => b.stamp.written - a.stamp.written || b.stamp.serial - a.stamp.serial);
    mail.replies.sort((a, b) => a.written - b.written);
    return mail;
  }

  /** Forgets the source, and stops any sending. Cover goes on. */
  clear(): void {
    this.words = generateWords(random);
    this.hasKeptWords = false;
    this.sending = undefined;
    this.sent = [];
    this.serials.clear();
    this.order({ outbox: { number: 0, fragments: [], range: pool(this.settings.servers) } });
  }

  private hear(news: News): void {
    if ("isTaken" in news) {
      this.failures = news.isTaken ? 0 : this.failures + 1;
      if (this.sending && news.number === this.outboxes) {
        const { waiting, hasFailed } = news;
        if (hasFailed && !this.sending.hasFailed) this.sent.pop();
        this.sending = waiting > 0 || hasFailed ? { ...this.sending, waiting, hasFailed } : undefined;
      }
      return;
    }
    this.hasBoardFailed = true;
    try {
      if (!news.board) return;
      this.board = readBoard(news.board, this.settings.servers, this.board?.cards ?? this.settings.cards);
      this.hasBoardFailed = false;
    } catch {
      // The last good board stays.
    }
  }

  private order(order: Order): void {
    this.worker.postMessage(order);
  }
}
