// Decides what each scheduled write is: the last one again, a fragment, or cover.
//
// Side a can apply a write and keep back its answer. If that drew a new write with the fragment each time,
// the other side's noise would soon not hide them. So an unanswered write goes again byte for byte, which
// the other side applies only once, and a tip gets only a few new ones after refusals.

import type { Bytes } from "./bytes.js";
import { randomBelow } from "./crypto.js";
import type { Range } from "./servers.js";
import type { Target, Verdict, Write } from "./write.js";

/** Fragments to send in place of cover. A new one replaces the last. */
export interface Outbox {
  number: number;
  fragments: Bytes[];
  range: Range;
}

export interface Progress {
  number: number;
  waiting: number;
  /** Too many writes were refused, and the rest of the tip is dropped. */
  hasFailed: boolean;
}

/** So many new writes may replace refused ones. */
const repeatsFor = (fragments: number) => 2 + Math.floor(fragments / 16);

const DUMMY: Target = { mailbox: 0, secret: new Uint8Array(16) };

export class Writer {
  private repeats: number;
  /** With the outbox whose fragment it carries, if it is not cover. */
  private unanswered: { write: Write; from: Outbox | undefined; isRepeat?: true } | undefined;

  constructor(
    private outbox: Outbox,
    private readonly cover: Bytes,
  ) {
    this.repeats = repeatsFor(outbox.fragments.length);
  }

  get progress(): Progress {
    return { number: this.outbox.number, waiting: this.outbox.fragments.length, hasFailed: this.repeats < 0 };
  }

  replace(outbox: Outbox): void {
    [this.outbox, this.repeats] = [outbox, repeatsFor(outbox.fragments.length)];
  }

  /** Cover is repeated just as a fragment is. */
  next(make: (target: Target, message: Bytes) => Write): Write {
    if (!this.unanswered) {
      const { fragments, range } = this.outbox;
      const target = { mailbox: range.start + randomBelow(range.length), secret: range.secret };
      const fragment = fragments.at(0);
      const write = make(fragment ? target : DUMMY, fragment ?? this.cover);
      this.unanswered = { write, from: fragment && this.outbox };
    }
    return this.unanswered.write;
  }

  /** What became of the last write. */
  hear(verdict: Verdict): void {
    if (verdict === "again") {
      if (this.unanswered) this.unanswered.isRepeat = true;
      return;
    }
    if (this.unanswered?.from === this.outbox) {
      // If only the answer was lost, the servers have the fragment. If not, the spares make up for it.
      if (verdict === "taken" || (verdict === "replayed" && this.unanswered.isRepeat))
        this.outbox.fragments.shift();
      else if (--this.repeats < 0) this.outbox.fragments = [];
    }
    this.unanswered = undefined;
  }
}
