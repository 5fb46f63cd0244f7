// The widget in Chromium at a phone's width, against both servers. SCREENSHOTS names a folder for pictures.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { random } from "../src/crypto.js";
import { generateWords } from "../src/words.js";
import { Site, TIMEOUT, waitFor } from "./site.js";

/** Of `pingpong drop dev`, in milliseconds. */
const INTERVAL = 100;
const TEXT = "The figures for März were changed.\n<b>See the ledger.</b>";
const REPLY = 'Thank you. <img src="x"> Who else has seen it?';
const DOCUMENT = Buffer.from(Array.from({ length: 6000 }, (_, at) => (at * at) % 251));

const site = new Site();

async function visit(colorScheme: "light" | "dark" = "light") {
  assert.ok(site.browser);
  const context = await site.browser.newContext({ viewport: { width: 360, height: 740 }, colorScheme });
  context.setDefaultTimeout(TIMEOUT);
  const [requests, faults, opened] = [[] as string[], [] as string[], performance.now()];
  context.on("request", (request) => {
    // While it intercepts, Playwright also reports two that the browser adds, and leaves out empty ones.
    const all = Object.entries(request.headers());
    const headers = all.filter(([name, value]) => value && name !== "accept" && name !== "origin").join();
    requests.push(`${request.method()} ${request.url()} ${request.postDataBuffer()?.length ?? 0} ${headers}`);
  });
  context.on("weberror", (error) => faults.push(error.error().message));
  const page = await context.newPage();
  await page.goto(site.page);
  const frame = page.frameLocator("iframe");
  const box = await page.locator("iframe").boundingBox();
  const writes = () => requests.filter((it) => it.startsWith("POST")).length;
  return {
    ...{ context, page, frame, requests, writes },
    press: (name: string | RegExp) => frame.getByRole("button", { name, exact: true }).click(),
    /** Waits for a screen, and checks what must hold on all of them. */
    async sees(text: string | RegExp, picture: string) {
      await frame.getByText(text).first().waitFor();
      const overflows = await frame.locator("main").evaluate((it) => it.scrollWidth > it.clientWidth);
      const now = await page.locator("iframe").boundingBox();
      assert.deepEqual([overflows, now?.width, now?.height, faults], [false, box?.width, box?.height, []]);
      assert.ok(writes() <= (performance.now() - opened) / INTERVAL + 1, "it wrote faster than the schedule");
      const folder = process.env.SCREENSHOTS;
      if (folder) await page.locator("iframe").screenshot({ path: join(folder, `${picture}.png`) });
    },
  };
}

await test("the widget", async (t) => {
  t.after(() => site.stop());
  await site.start();
  let [words, source] = [[] as string[], ""];
  const sourceRequests = new Set<string>();

  await t.test("takes a tip only once the words are kept, never sends them, and stores nothing", async () => {
    const it = await visit();
    const { frame, press } = it;
    await frame.locator("button.main:enabled").waitFor();
    await it.sees("Tell us something", "1-start");
    await press("Send a tip");
    await frame.getByLabel("To", { exact: true }).selectOption("Investigations");
    await frame.getByLabel("Your message").fill(TEXT);
    const attach = (buffer: Buffer) =>
      frame
        .locator("input[type=file]")
        .setInputFiles({ name: "ledger.pdf", mimeType: "application/pdf", buffer });
    await attach(Buffer.alloc(128 * 1024 + 1));
    await it.sees("too large", "2-too-large");
    await attach(DOCUMENT);
    await it.sees("who made or opened it", "3-compose");
    await press("Continue");
    await it.sees("Keep these words", "4-words");
    words = await frame.getByRole("listitem").allTextContents();

    await press("Back");
    await frame.getByLabel("Your message").fill(`My words: ${words.join(", ").toUpperCase()}`);
    await press("Continue");
    await it.sees("Take your secret words out", "5-words-refused");
    await frame.getByLabel("Your message").fill(TEXT);
    await press("Continue");
    await press("I have kept them");
    await press("Send");
    await it.sees("That is not word", "6-check");
    for (const label of await frame.locator("label").allTextContents()) {
      const word = words[Number(label.replace("Word ", "")) - 1];
      await frame.getByLabel(label, { exact: true }).fill(` ${word.toUpperCase()} `);
    }

    // While answers are lost the tip does not count as sent, and what was applied meanwhile does no harm.
    await it.context.route("**/v1/write", async (route) => {
      await route.fetch();
      await route.abort();
    });
    await press("Send");
    await it.sees("not confirming anything", "7-sending");
    const before = it.writes();
    await waitFor("more lost answers", () => it.writes() > before + 3);
    await frame.getByText(/^0 of \d+ parts/).waitFor();
    await it.context.unrouteAll({ behavior: "wait" });
    await it.sees(/: unconfirmed/, "8-unconfirmed");

    site.keep("drop", "collect");
    await it.sees("Received by Ada", "9-confirmed");
    const [tip, ...others] = await site.inbox();
    assert.deepEqual([tip.text, tip.desk, others], [TEXT, "Investigations", []]);
    const saved = await site.run(["drop", "save", `${tip.id}`, "--to", site.directory]);
    assert.deepEqual(readFileSync(saved.trim()), DOCUMENT);
    source = tip.source;

    const stored = await frame.locator("main").evaluate(async () => {
      const [databases, files] = [await indexedDB.databases(), await caches.keys()];
      const workers = await navigator.serviceWorker.getRegistrations();
      return [localStorage, sessionStorage, databases, files, workers].map((it) => it.length);
    });
    assert.deepEqual([stored, await it.context.cookies()], [[0, 0, 0, 0, 0], []]);
    await press("Finish and clear");
    await press("Send a tip");
    assert.equal(await frame.getByLabel("Your message").inputValue(), "");
    for (const request of it.requests) sourceRequests.add(request);
    await it.context.close();
  });

  await t.test("shows a reply as text to whoever comes back with the words, here or natively", async () => {
    await site.run(["drop", "reply", source, REPLY]);
    const it = await visit("dark");
    await it.press("Check for replies");
    await it.frame.getByRole("textbox").fill(words.with(3, "xylophon").join(" "));
    await it.press("Open");
    await it.sees("Word 4 is misspelled", "10-come-back");
    await it.frame.getByRole("textbox").fill(words.join("\n ").toUpperCase());
    await it.press("Open");
    await it.sees(REPLY, "11-reply");
    assert.match(await it.frame.locator(".reply h2").innerText(), /^Ada \(Investigations\)/);

    await it.press("Write again");
    await it.frame.getByLabel("Your message").fill("Nobody.");
    await it.press("Send");
    await waitFor("the second tip", async () => (await site.inbox()).length === 2);
    assert.deepEqual(
      (await site.inbox()).map((tip) => tip.source),
      [source, source],
    );
    const native = await site.run(["drop", "replies", "--card", site.card, "--json"], {
      PINGPONG_DROP_WORDS: words.join(" "),
    });
    assert.equal((JSON.parse(native) as { text: string }).text, REPLY);
    for (const request of it.requests) sourceRequests.add(request);
    await it.context.close();
  });

  await t.test(
    "makes the same requests for a reader as for a source, and the servers take its cover",
    async () => {
      const it = await visit();
      for (let taken = 0; taken < 3; taken++) {
        await it.context.waitForEvent("response", (it) => it.url().endsWith("/v1/write") && it.ok());
      }
      assert.deepEqual(new Set(it.requests), sourceRequests);
      assert.ok(it.requests.some((request) => request.startsWith(`POST ${site.sideA}/v1/write 1478 `)));
      await it.context.close();
    },
  );

  await t.test("stops a tip whose writes side a keeps refusing, says so, and keeps its text", async () => {
    const it = await visit();
    await it.press("Check for replies");
    await it.frame.getByRole("textbox").fill(words.join(" "));
    await it.press("Open");
    await it.press("Write again");
    await it.frame.getByLabel("Your message").fill("Refused.");
    await it.context.route("**/v1/write", (route) => route.continue({ postData: "spoiled" }));
    await it.press("Send");
    await it.sees("Your tip may not have arrived", "13-not-sent");
    await it.press("Back to your tip");
    assert.equal(await it.frame.getByLabel("Your message").inputValue(), "Refused.");
    await it.context.close();
  });

  await t.test("writes again to the last recipient, and guesses none that it does not know", async () => {
    // Nobody collects for Ben, so a tip for him alone gets no receipt.
    const ben = { PINGPONG_HOME: join(site.directory, "ben") };
    await site.run(["init", "--profile", join(site.directory, "profile.json"), "--unencrypted"], ben);
    const [key, card] = [await site.run(["drop", "key"], ben), join(site.directory, "with-ben.json")];
    writeFileSync(card, await site.run(["drop", "add", "Investigations", "Ben", key.trim()]));
    await site.run(["drop", "join", "--card", card], ben);

    const it = await visit();
    const to = it.frame.getByLabel("To", { exact: true });
    const comeBack = async (words: readonly string[]) => {
      await it.press("Check for replies");
      await it.frame.getByRole("textbox").fill(words.join(" "));
      await it.press("Open");
      await it.press("Write again");
    };
    await comeBack(words);
    assert.equal(await to.inputValue(), "Investigations");
    await to.selectOption("Investigations: only Ben");
    await it.frame.getByLabel("Your message").fill("For Ben alone.");
    await it.press("Send");
    await it.press("Write again");
    assert.equal(await to.inputValue(), "Investigations: only Ben");

    await it.press("Back");
    await it.press("Finish and clear");
    await comeBack(generateWords(random));
    await it.frame.getByLabel("Your message").fill("For whom?");
    await it.press("Send");
    await it.sees("Choose who gets this tip", "12-choose");
    assert.equal(await to.inputValue(), "");
    await it.context.close();
  });
});
