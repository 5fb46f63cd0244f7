// What the server has told this tab. It lives in memory only, and goes when the account is locked.

import type { Directory } from "./directory";
import type { Account, Contact, Draft, MessageWindow, Recipient, Tips, Update } from "./protocol";
import { Store, useStore } from "./store";

export interface State {
  /** The tab's own connection to the program. `refused` needs a new link. */
  link: "connecting" | "live" | "lost" | "refused" | "quit";
  /** Whether the account was open when that connection ended. */
  wasOpen: boolean;
  account: Account | null;
  contacts: ReadonlyMap<number, Contact>;
  drafts: Record<Recipient, Draft>;
  tips: Tips;
  directory: Directory;
  window: MessageWindow | null;
  amendments: number;
  fault: string | null;
}

export const BLANK: State = {
  link: "connecting",
  wasOpen: false,
  account: null,
  contacts: new Map(),
  drafts: {},
  tips: { desks: [], threads: [], expiry: null },
  directory: {
    availability: "unknown",
    name: null,
    jobs: [],
    requests: [],
    blocked: [],
    sent: [],
    issuers: [],
  },
  window: null,
  amendments: 0,
  fault: null,
};

export const state = new Store(BLANK);

export function useServer<Part>(pick: (state: State) => Part): Part {
  return useStore(state, pick);
}

const sumUnread = (all: Iterable<{ unread: number; is_muted: boolean }>): number =>
  [...all].reduce((sum, it) => sum + (it.is_muted ? 0 : it.unread), 0);
export const unreadTips = (state: State): number => sumUnread(state.tips.threads);
export const unreadInAll = (state: State): number =>
  sumUnread(state.contacts.values()) + unreadTips(state) + state.directory.requests.length;

/** The first update of a connection has everything. */
export function apply(update: Update, isFirst: boolean): void {
  const old = state.get();
  const account = update.account ?? old.account;
  const fault = update.fault === undefined ? old.fault : update.fault;
  if (account?.phase !== "open") return state.set({ ...BLANK, link: "live", account, fault });
  state.set({
    link: "live",
    wasOpen: true,
    account,
    fault,
    contacts: merge(isFirst ? BLANK.contacts : old.contacts, update.contacts),
    amendments: update.amendments ?? old.amendments,
    tips: update.tips ?? old.tips,
    directory: update.directory ?? old.directory,
    drafts: update.drafts ?? old.drafts,
    window: update.window === undefined ? old.window : keepUnchanged(update.window, old.window),
  });
}

/** Nothing could lock this tab or delete from it any more, so it keeps only what the user has typed. */
export function disconnect(link: "lost" | "refused"): void {
  const { drafts, wasOpen } = state.get();
  state.set({ ...BLANK, link, drafts, wasOpen });
}

function merge(contacts: State["contacts"], changes: Update["contacts"]): State["contacts"] {
  if (!changes) return contacts;
  const merged = new Map(contacts);
  for (const [id, contact] of Object.entries(changes)) {
    if (contact) merged.set(contact.id, contact);
    else merged.delete(Number(id));
  }
  return merged;
}

/** A message that is the same stays the same object, so that it is not drawn again. */
function keepUnchanged(next: MessageWindow | null, old: MessageWindow | null): MessageWindow | null {
  const known = new Map(old?.messages.map((message) => [JSON.stringify(message), message]));
  return next && { ...next, messages: next.messages.map((it) => known.get(JSON.stringify(it)) ?? it) };
}
