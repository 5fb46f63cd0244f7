import { writeFileSync } from "node:fs";

import { expect, test } from "../harness/fixtures";
import { button, dialog, inspect, row, say, submit } from "../harness/page";
import { User } from "../harness/processes";

test("people claim names, find each other in an address book, and answer requests", async ({
  site,
  page,
}) => {
  await site.cluster("dev --round 50ms");
  const [alice, bob, carol] = [await site.user("alice"), await site.user("bob"), await site.user("carol")];
  const online = [bob.start("run"), carol.start("run")];
  await page.goto((await alice.web()).link);
  for (const daemon of online) await expect.poll(() => daemon.log).toContain("nline");
  await bob.ask("name", "claim", "bob@example.org");
  await carol.ask("name", "claim", "carol");

  await button(page, "New conversation").click();
  await button(page, /Find people/).click();
  await button(page, "Claim a name").click();
  await expect(dialog(page)).toContainText("can learn that this name is your account's");
  await submit(page, "Claim", { "The name": "CAROL" });
  await expect(dialog(page).getByRole("alert")).toContainText("The name is taken");
  await submit(page, "Claim", { "The name": "Alice" });
  await expect(page.getByRole("group", { name: "alice", exact: true })).toContainText("Yours.");
  await inspect(page, "own-name");
  await page.keyboard.press("Escape");

  await submit(page, "Find", { "Their name in the directory": "nobody" });
  await expect(page.getByRole("group", { name: "nobody" })).toContainText("Nobody has this name.");
  const card = (name: string, address: string) =>
    `BEGIN:VCARD\r\nVERSION:3.0\r\nFN:${name}\r\nEMAIL;TYPE=work:${address}\r\nEND:VCARD\r\n`;
  writeFileSync(site.path("book.vcf"), card("Bob", "Bob@Example.org") + card("Dan", "dan@example.org"));
  await button(page, "Use an address book").click();
  await page.getByLabel("The address book").setInputFiles(site.path("book.vcf"));
  await submit(page, "Look");
  await expect(page.getByText("Found 1 of 2 names.")).toBeVisible();
  await inspect(page, "find");
  await button(page, "Ask to be friends").click();
  await submit(page, "Ask", { "A note": "From the desk" });
  await expect(page.getByRole("group", { name: /bob@example.org/ })).toContainText("Asked");
  await page.keyboard.press("Escape");
  await row(page, "Bob").click();
  await expect(page.getByText(/You have asked .*bob@example.org/)).toBeVisible();

  const requests = () => bob.rows<{ id: number; name: string; note: string }>("requests");
  await expect.poll(requests).toMatchObject([{ name: "alice", note: "From the desk" }]);
  await bob.ask("requests", "accept", String((await requests())[0].id), "alice");
  await say(page, "Found you");
  await bob.message("alice", (it) => it.text === "Found you");

  await carol.ask("request", "alice", "--note", "<b>Hello</b> there");
  await button(page, /Requests to be friends/).click();
  await expect(dialog(page)).toContainText("<b>Hello</b> there");
  await inspect(page, "requests");
  await button(page, "Block").click();
  await expect(page.getByText("None is waiting.")).toBeVisible();
  await button(page, "Unblock").click();
  await button(page, "Accept").click();
  await submit(page, "Become friends");
  // Until then, the composer is that of Bob's conversation.
  await expect(page.getByRole("textbox", { name: "Message to carol" })).toBeVisible();
  await say(page, "Welcome");
  await carol.message("alice", (it) => it.text === "Welcome");
});

test("a voucher takes a name from a squatter, and shows to those who trust its issuer", async ({
  site,
  page,
}) => {
  const [paper, key] = [new User(site, "paper"), ["--key", site.path("issuer.key")]];
  const issuer = await paper.ask("voucher", "new-key", ...key);
  await site.cluster(`dev --round 50ms --stamp-key ${await paper.ask("voucher", "stamp-key", ...key)}`);
  const [ann, squatter] = [await site.user("ann"), await site.user("squatter")];
  const online = squatter.start("run");
  await page.goto((await ann.web()).link);
  await expect.poll(() => online.log).toContain("nline");
  await squatter.ask("name", "claim", "ann@example.org");

  await button(page, "New conversation").click();
  await button(page, /Find people/).click();
  await button(page, "Claim a name").click();
  await page.getByLabel("The name", { exact: true }).fill("ann@example.org");
  await page.getByText("My organisation vouches for it").click();
  await button(page, "Copy the application").click();
  await expect(page.getByText("Copied.")).toBeVisible();
  const application = await page.evaluate(() => navigator.clipboard.readText());
  const voucher = await paper.ask("voucher", "issue", ...key, "ann@example.org", application);
  await submit(page, "Claim", { "The voucher": ` ${voucher}\n` });
  await expect(page.getByRole("group", { name: "ann@example.org" })).toContainText("vouched for until");
  await button(page, "Add").click();
  await submit(page, "Trust", { "What you call it": "The Paper", "Its key": issuer });
  await expect(page.getByRole("group", { name: "The Paper" })).toBeVisible();
  await expect(page.getByRole("dialog")).toHaveCount(2);
  await page.keyboard.press("Escape");

  await submit(page, "Find", { "Their name in the directory": "ann@example.org" });
  await expect(page.getByRole("group", { name: "ann@example.org" })).toContainText(
    "Vouched for by The Paper",
  );
});

test("in PIR mode the page says that finding people needs enclaves", async ({ site, page }) => {
  await site.cluster("dev --mode pir");
  const alice = await site.user("alice", "--unencrypted");
  await page.goto((await alice.web()).link);
  await button(page, "New conversation").click();
  await button(page, /Find people/).click();
  await expect(dialog(page)).toContainText("needs enclaves");
});
