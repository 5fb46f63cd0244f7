import { expect, test } from "../harness/fixtures";
import {
  act,
  button,
  composer,
  dialog,
  inspect,
  message,
  messages,
  openSettings,
  row,
  say,
  submit,
} from "../harness/page";

test("a text is answered, edited, reacted to, found, deleted and made to disappear", async ({
  page,
  pair: { bob },
}) => {
  await bob.ask("send", "alice", "Meet at the Café Müller?");
  await act(page, "Café Müller", "Reply");
  await say(page, "Yes, at nine");
  const question = await bob.message("alice", (it) => it.direction === "out");
  await bob.message("alice", (it) => it.text === "Yes, at nine" && it.reply_to === question.id);
  await expect(message(page, "at nine").getByRole("img", { name: "Delivered" })).toBeVisible();

  await act(page, "at nine", "Edit");
  await expect(composer(page)).toHaveValue("Yes, at nine");
  await inspect(page, "editing");
  await say(page, "Yes, at ten");
  const answer = await bob.message("alice", (it) => it.text === "Yes, at ten" && it.edited);
  await button(message(page, "Café Müller"), "More").click();
  await inspect(page, "actions");
  await button(dialog(page), "👍").click();
  await bob.message("alice", (it) => it.id === question.id && it.reactions?.[0].emoji === "👍");
  await bob.ask("react", String(answer.id), ":tada:");
  await expect(button(page, "🎉 by bob")).toBeVisible();

  await page.getByRole("searchbox").fill("cafe muller");
  const found = page.getByRole("list", { name: "Messages found" });
  await expect(found.getByRole("button")).toHaveCount(1);
  await button(page.locator("header"), "Details").click();
  const number = (await bob.ask("friends", "verify", "alice")).match(/\d{5}/g)!.join(" ");
  await expect(page.locator(".safety-number")).toHaveText(number);
  await button(page, "Mark as verified").click();
  await expect(page.locator("header")).toContainText("Verified");
  await inspect(page, "details");
  await page.keyboard.press("Escape");

  await bob.ask("delete", String(question.id), "--for-all");
  await expect(page.getByText("No message has all of those words")).toBeVisible();
  await act(page, "at ten", "Delete");
  await submit(page, "Delete");
  await bob.message("alice", (it) => it.id === answer.id && it.deleted);
  await expect(message(page, "This message was deleted")).toHaveCount(2);

  await button(page, "Details").click();
  await page.getByLabel("Disappearing messages").selectOption("5 minutes");
  await page.keyboard.press("Escape");
  await say(page, "Gone soon");
  await bob.message("alice", (it) => it.text === "Gone soon" && it.lifetime_seconds === 300);
  await bob.ask("disappear", "alice", "1s");
  await bob.ask("send", "alice", "Gone at once");
  await bob.ask("disappear", "alice", "off");
  await expect(messages(page)).toContainText("turned disappearing messages off");
  await expect(page.getByText("Gone at once")).toHaveCount(0);
});

test("a group is made, joined, run and left, with unread counts on the way", async ({
  site,
  page,
  pair: { alice, bob },
}) => {
  const carol = await site.user("carol");
  carol.start("run");
  await button(page, "New conversation").click();
  await inspect(page, "new");
  await button(page, /Accept an invitation/).click();
  await submit(page, "Accept", {
    "What you call them": "BOB",
    "Their link": await carol.ask("invite", "alice"),
  });
  await expect(dialog(page).getByRole("alert")).toContainText("Choose another name.");
  await inspect(page, "accept");
  await submit(page, "Accept", { "What you call them": "carol" });
  await expect(row(page, "carol")).toContainText("No messages yet");

  await button(page, "New conversation").click();
  await button(page, /New group/).click();
  await page.getByRole("checkbox", { name: "bob" }).check();
  await inspect(page, "new-group");
  await submit(page, "Make group", { Name: "desk" });
  await expect(page.locator("header")).toContainText("2 members");
  await button(page, "Details").click();
  await button(page, "Add a member").click();
  await submit(page, "Add", { Nickname: "bob" });
  await expect(page.getByRole("dialog")).toHaveCount(1);
  await button(page.getByRole("group", { name: "bob" }), "Make admin").click();
  await expect(page.getByRole("group", { name: "bob" })).toContainText("Admin");
  await inspect(page, "group-details");
  await page.keyboard.press("Escape");
  await say(page, "Morning, all");
  for (const member of [bob, carol]) {
    await expect.poll(() => member.ask("group")).toContain("desk@alice");
    await member.message("desk@alice", (it) => it.text === "Morning, all");
  }

  await row(page, "bob").click();
  await carol.ask("send", "desk@alice", "Good morning");
  await carol.ask("send", "desk@alice", "Coffee?");
  await expect(row(page, "desk")).toContainText("2 unread");
  await expect(page).toHaveTitle("(2) PingPong");
  await row(page, "desk").click();
  await expect(message(page, "Good morning")).toContainText("carol");
  await expect(messages(page)).toContainText("New messages");
  await expect(page).toHaveTitle("PingPong");

  // Carol's nickname is Alice's name for another member, and it is still Carol who goes.
  const bobs = await page.context().newPage();
  await bobs.goto((await bob.web()).link);
  await row(bobs, "desk@alice").click();
  await expect(button(bobs, "Choose a nickname")).toBeVisible();
  await inspect(bobs, "nickname");
  await button(bobs, "Choose a nickname").click();
  await submit(bobs, "Save", { Nickname: "editor" });
  await expect(button(bobs, "Choose a nickname")).toHaveCount(0);
  await button(bobs, "Details").click();
  const stranger = bobs.getByRole("group", { name: /bob.* via .*alice/ });
  await button(stranger, "Befriend").click();
  await submit(bobs, "Offer friendship");
  await expect(stranger).toContainText("You have offered friendship");
  await button(stranger, "Remove").click();
  await submit(bobs, "Remove");
  await expect.poll(() => alice.ask("group", "members", "desk")).not.toContain("carol");
  await button(bobs, "Leave group").click();
  await submit(bobs, "Leave group");
  await expect(bobs.locator("main")).toContainText("You are no longer in this group.");
});

test("the page says why it is offline, what waits, and what protects the cluster", async ({
  site,
  page,
  pair: { bob, cluster },
}) => {
  await button(page, /^Online Simulated, not private · [\d.]+ GB a day/).click();
  await expect(dialog(page)).toContainText("Whoever runs it can see who talks to whom.");
  await inspect(page, "status");
  await page.keyboard.press("Escape");

  await cluster.stop();
  await expect(page.getByRole("alert")).toContainText("Offline. Cannot reach the cluster");
  await say(page, "Anybody there?");
  await expect(message(page, "Anybody there?")).toContainText("Queued until you are online.");
  await inspect(page, "offline");
  await site.cluster();
  await expect(message(page, "Anybody there?").getByRole("img", { name: "Delivered" })).toBeVisible();
  await bob.online.stop();
  await say(page, "For later");
  await expect(message(page, "For later").getByRole("img", { name: "Sent" })).toBeVisible();

  await openSettings(page, "General");
  await inspect(page, "settings-general");
  await page.getByLabel("Theme").selectOption("Dark");
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});

test("a long history is paged through, and only a part of it is ever in the page", async ({
  page,
  pair: { alice },
}) => {
  await alice.ask("group", "create", "notes");
  for (let number = 1; number <= 300; number++) await alice.ask("send", "notes", `Note ${number}.`);
  await row(page, "notes").click();
  await expect(message(page, "Note 300.")).toBeInViewport();

  const timeline = page.locator(".timeline");
  const scrollTo = (note: string, by: number) =>
    expect(async () => {
      await timeline.evaluate((it, by) => it.scrollBy(0, by), by);
      expect(await messages(page).locator("[data-id]").count()).toBeLessThanOrEqual(120);
      await expect(message(page, note)).toBeInViewport({ timeout: 100 });
    }).toPass({ intervals: [20] });
  await scrollTo("Note 1.", -600);
  await scrollTo("Note 150.", 400);
  await alice.ask("send", "notes", "A newer one");
  await expect(row(page, "notes")).toContainText("A newer one");
  await expect(message(page, "Note 150.")).toBeInViewport();
  await button(page, "Go to the newest message").click();
  await expect(message(page, "A newer one")).toBeInViewport();

  await page.getByRole("searchbox").fill("note 77.");
  await button(page, /Note 77\./).click();
  await expect(message(page, "Note 77.")).toBeInViewport();
  await say(page, "And the last");
  await expect(message(page, "And the last")).toBeInViewport();
});
