// All of the widget's requests. They run here because a worker's timers keep time in a hidden tab, and
// because nothing that the source does on the page can then hold one up.

import { type Bytes, Reader, concat } from "./bytes.js";
import { random, randomBelow } from "./crypto.js";
import { type Servers, type Status, pool, readStatus } from "./servers.js";
import { ANSWER_BYTES, type Verdict, makeWrite, readAnswer } from "./write.js";
import { type Outbox, type Progress, Writer } from "./writer.js";

export type Order = { servers: Servers } | { outbox: Outbox };

export type News = { board: Bytes | undefined } | ({ isTaken: boolean } & Progress);

const REQUEST_TIMEOUT = 60_000;
const FIRST_BOARD_RETRY = 5_000;

let writer: Writer;

const tell = (news: News) => {
  postMessage(news);
};

const sleep = (time: number) => new Promise((resolve) => setTimeout(resolve, time));

/** Waits for the next whole number of periods after `start`, so that no work shows in the time. */
const nextTick = (start: number, period: number) => sleep(period - ((performance.now() - start) % period));

async function request(servers: Servers, path: string, most: number, body?: Bytes): Promise<Bytes> {
  const response = await fetch(servers.a.url.replace(/\/+$/, "") + path, {
    ...(body && { method: "POST", body: body as BodyInit }),
    cache: "no-store",
    credentials: "omit",
    redirect: "error",
    referrerPolicy: "no-referrer",
    signal: AbortSignal.timeout(REQUEST_TIMEOUT),
  });
  const [reader, parts] = [response.body?.getReader(), [] as Bytes[]];
  for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
    parts.push(part.value);
    most -= part.value.length;
    if (most < 0) {
      await reader?.cancel();
      throw new Error("the response is too long");
    }
  }
  return concat(...parts);
}

async function keepReading(servers: Servers): Promise<never> {
  const { epoch_seconds, board_cells } = servers.parameters;
  const [start, period] = [performance.now(), Math.max(epoch_seconds * 250, 1000)];
  for (let isWriting = false; ; await nextTick(start, isWriting ? period : FIRST_BOARD_RETRY)) {
    try {
      const board = await request(servers, "/v1/board", 32 * (8400 + 64 * board_cells));
      const status = readStatus(new Reader(board));
      if (!isWriting) void keepWriting(servers, status);
      isWriting = true;
      tell({ board });
    } catch {
      tell({ board: undefined });
    }
  }
}

async function keepWriting(servers: Servers, status: Status): Promise<never> {
  const start = performance.now() - randomBelow(status.interval);
  for (;;) {
    const write = writer.next((target, message) => makeWrite(servers, status, target, message, random));
    await nextTick(start, status.interval);
    let verdict: Verdict = "again";
    try {
      const answer = await request(servers, "/v1/write", ANSWER_BYTES, write.bytes);
      ({ status, verdict } = readAnswer(servers, write.id, answer));
    } catch {
      // The next write goes at its usual time.
    }
    writer.hear(verdict);
    tell({ isTaken: verdict === "taken", ...writer.progress });
  }
}

onmessage = ({ data }: MessageEvent<Order>) => {
  if ("outbox" in data) {
    writer.replace(data.outbox);
  } else {
    const cover = new Uint8Array(data.servers.parameters.mailbox_bytes);
    writer = new Writer({ number: 0, fragments: [], range: pool(data.servers) }, cover);
    void keepReading(data.servers);
  }
};
