// The page as its user finds things in it: by role and by name.

import AxeBuilder from "@axe-core/playwright";
import { expect, type Locator, type Page } from "@playwright/test";

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });
export const dialog = (page: Page) => page.getByRole("dialog").last();
export const composer = (page: Page) => page.getByRole("textbox", { name: /^Message to/ });
export const messages = (page: Page) => page.getByRole("list", { name: "Messages", exact: true });
export const message = (page: Page, text: string) =>
  messages(page)
    .locator("[data-id]")
    .filter({ has: page.locator(".text, .file", { hasText: text }) });
export const row = (page: Page, name: string) =>
  page.locator(".row", { has: page.locator(".row-name", { hasText: name }) }).first();

export async function say(page: Page, text: string) {
  // What is typed behind a dialog is lost.
  await expect(dialog(page)).toBeHidden();
  await composer(page).fill(text);
  await composer(page).press("Enter");
}

export async function act(page: Page, text: string, action: string) {
  await button(message(page, text), "More").click();
  await button(dialog(page), action).click();
}

/** Fills in the form of the top dialog, or else of the page, and submits it. */
export async function submit(page: Page, name: string, fields: Record<string, string> = {}) {
  const form = page.locator("form").filter({ has: button(page, name) });
  for (const [label, value] of Object.entries(fields))
    await form.getByLabel(label, { exact: true }).fill(value);
  await button(form, name).click();
}

export async function openSettings(page: Page, tab: string) {
  await button(page, "Settings").click();
  await page.getByRole("tab", { name: tab }).click();
}

export async function downloadFrom(page: Page, click: () => Promise<unknown>) {
  const [download] = await Promise.all([page.waitForEvent("download"), click()]);
  return download;
}

const [WIDE, PHONE] = [
  { width: 1180, height: 760 },
  { width: 360, height: 720 },
];

/**
 * Checks a screen for accessibility and sideways scrolling, wide in light and narrow in dark.
 * With SCREENSHOTS set to a directory, it also saves the screen at both widths in both themes.
 */
export async function inspect(page: Page, name: string) {
  for (const [viewport, colorScheme] of [
    [PHONE, "dark"],
    [WIDE, "light"],
  ] as const) {
    await page.setViewportSize(viewport);
    for (const theme of process.env.SCREENSHOTS ? (["light", "dark"] as const) : []) {
      await page.emulateMedia({ colorScheme: theme });
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${viewport.width}-${theme}.png` });
    }
    await page.emulateMedia({ colorScheme });
    const { violations } = await new AxeBuilder({ page })
      .setLegacyMode()
      .options({ preload: false, resultTypes: ["violations"] })
      .analyze();
    const found = violations.map(
      ({ id, nodes }) => `${id}: ${nodes.map((it) => `${it.target.join()} ${it.failureSummary}`).join("; ")}`,
    );
    expect.soft(found, `${name} at ${viewport.width}`).toEqual([]);
    const tooWide = await page
      .locator("html, dialog, .timeline, .rows")
      .evaluateAll((all: HTMLElement[]) =>
        all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.className || it.tagName),
      );
    expect.soft(tooWide, `${name} at ${viewport.width}`).toEqual([]);
  }
}
