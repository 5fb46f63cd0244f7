// What the server in `services/web/src` sends and takes. Times are milliseconds since 1970, and lengths of time are seconds.

import type { Directory, DirectoryCalls } from "./directory";

export type Protection = "enclave" | "pir" | "simulated";
export type Direction = "in" | "out";
export type Standing = "invited" | "accepted" | "friend" | "refused" | "removed" | "member" | "left";
export type MessageState =
  "queued" | "sent" | "delivered" | "offered" | "receiving" | "received" | "cancelled";
export type QueueReason =
  | "offline"
  | "invitation_unanswered"
  | "friend_not_seen"
  | "share_full"
  | "ring_full"
  | "expired"
  | "not_accepted"
  | "out_of_step"
  | "other_device"
  | "in_turn";

export type Author = { friend: string } | { relayed: { nickname: string | null; owner: string } };

export type Notice =
  | {
      event:
        | "added"
        | "left"
        | "removed"
        | "key_changed"
        | "cut_off"
        | "friendship_offered"
        | "device_linked"
        | "device_removed"
        | "restored";
      name: string;
    }
  | { event: "renamed"; from: string; to: string }
  | { event: "added_you" | "removed_you"; owner: string }
  | { event: "you_left" | "owner_removed" }
  | { event: "timer"; name: string | null; seconds: number | null }
  | { event: "admin"; name: string | null; is_admin: boolean };

/** Enough of a message for a list or a quote. */
export interface Brief {
  id: number;
  direction: Direction;
  kind: "text" | "file" | "notice" | "deleted" | "unreadable" | "unsupported";
  notice: Notice | null;
  /** A text, or a file's name. */
  text: string;
  is_cut: boolean;
  author: Author | null;
  state: MessageState;
}

export interface Message extends Brief {
  reason: QueueReason | null;
  waits_for: string | null;
  time: number;
  written: number;
  is_late: boolean;
  file: { size: number; transferred: number; seconds_left: number | null } | null;
  is_reply: boolean;
  quote: Brief | null;
  is_edited: boolean;
  reactions: { emoji: string; direction: Direction; author: Author | null }[];
  lifetime: number | null;
  follows_gap: boolean;
}

export interface Contact {
  id: number;
  name: string;
  standing: Standing;
  is_group: boolean;
  unread: number;
  time: number | null;
  last: Brief | null;
  is_muted: boolean;
  lifetime: number | null;
  verification: "unverified" | "verified" | "changed";
}

export interface Member {
  handle: string;
  name: string | null;
  nickname: string | null;
  is_you: boolean;
  is_owner: boolean;
  is_admin: boolean;
  via: string | null;
  has_offered: boolean;
  is_offered: boolean;
}

/** Where in which conversation a tab is. With no message, it follows the newest. */
export interface Place {
  contact: number;
  around: number | null;
}

export interface MessageWindow extends Place {
  /** The highest id in the conversation. */
  newest: number;
  has_older: boolean;
  has_newer: boolean;
  messages: Message[];
  members: Member[];
}

export interface Draft {
  text: string;
  reply_to: number | null;
  edits: number | null;
}

export interface Device {
  name: string;
  state: "linking" | "linked" | "removed";
  is_this_one: boolean;
  added: number | null;
}

export interface Session {
  attested: { mr_enclave: string; mr_signer: string; svn: number; tcb_status: string } | null;
  round_ms: number;
  retention_secs: number;
  is_catching_up: boolean;
}

export interface OpenAccount {
  phase: "open";
  cluster: string;
  protection: Protection;
  connection: { state: "stopped" | "connecting" | "online" } | { state: "offline" | "halted"; cause: string };
  /** Why the client has given up. */
  failure: string | null;
  /** Whether it is this program that keeps the account online. */
  is_here: boolean;
  route: string;
  session: Session | null;
  traffic: { bytes_per_day: number; file_lane: boolean };
  traffic_basis: "fixed" | "present_size" | "any_size";
  wants_file_lane: boolean;
  is_encrypted: boolean;
  has_backup: boolean;
  has_token: boolean;
  proxy: string | null;
  devices: Device[];
  /** Null if this desktop can have none. */
  has_launcher: boolean | null;
  theme: string | null;
  notify: string | null;
}

export type Account = OpenAccount | { phase: "new" } | { phase: "locked"; has_key: boolean };

export interface GivenProfile {
  published: number[];
  policy: number[] | null;
}

export interface Cluster {
  cluster: string;
  protection: Protection;
  bytes_per_day: number;
  among_few: [people: number, bytes_per_day: number] | null;
  bytes_per_day_with_files: number | null;
}

export interface Link {
  link: string;
  /** Rows of ones and zeros. */
  qr: string[];
}

export interface Found {
  contact: number;
  time: number;
  message: Brief;
}

export interface Desk {
  name: string;
  journalists: { name: string; is_owner: boolean }[];
  is_owner: boolean;
  is_closed: boolean;
  collected: number | null;
  is_jammed: boolean;
  /** As JSON. */
  card: string;
}

export interface Tip {
  id: number;
  is_reply: boolean;
  time: number;
  text: string;
  file: { name: string; size: number } | null;
}

export interface Thread {
  source: string;
  desk: string;
  is_private: boolean;
  is_muted: boolean;
  unread: number;
  time: number;
  last: string | null;
  /** Only of the thread that this tab watches. */
  messages: Tip[] | null;
}

export interface Tips {
  desks: Desk[];
  threads: Thread[];
  expiry: number | null;
}

/** Sent over HTTP, since it waits for the drop servers. */
export type DeskChange =
  | { do: "open"; desk: string; name: string; servers: number[] }
  | { do: "join"; card: number[] }
  | { do: "add"; desk: string; name: string; key: string }
  | { do: "remove"; desk: string; name: string }
  | { do: "close" | "forget"; desk: string };

/** A contact's number, or a source's name. */
export type Recipient = number | string;

export type Change =
  | "disconnect"
  | "remove"
  | { name: string }
  | { muted: boolean }
  | { verified: string | null }
  | { lifetime: number | null }
  | { add_member: { friend: number; nickname: string } }
  | { remove_member: string }
  | { admin: { member: string; is_admin: boolean } }
  | { nickname: string }
  | { connect: string | null };

type None = Record<string, never>;

/** Each call's arguments and result. */
export interface Calls extends DirectoryCalls {
  "setup.inspect": [{ profile: GivenProfile }, Cluster];
  "setup.create": [
    {
      profile: GivenProfile;
      token: string;
      passphrase: string;
      proxy: string;
      wants_files: boolean;
      link: string | null;
    },
    null,
  ];
  "setup.restore": [{ backup_passphrase: string; passphrase: string }, string[]];
  "setup.unlock": [{ passphrase: string }, null];
  "setup.quit": [None, null];
  "account.lock": [{ go_offline: boolean }, null];
  "account.retry": [None, null];
  "account.launcher": [{ is_wanted: boolean }, null];
  "account.prefer": [{ preference: "theme" | "notify"; value: string }, null];
  "account.passphrase": [{ old: string; new: string }, null];
  "account.token": [{ token: string }, null];
  "account.proxy": [{ url: string }, null];
  "account.profile": [{ profile: GivenProfile; keeps_policy: boolean }, null];
  "account.give_up_file_lane": [None, null];
  "account.link_device": [{ name: string }, Link];
  "account.remove_device": [{ name: string }, null];
  "account.backup": [{ passphrase: string }, { not_pinned: string[]; unreachable: string[] }];
  "contacts.invite": [{ name: string }, number];
  "contacts.accept": [{ name: string; link: string }, number];
  "contacts.create_group": [{ name: string; friends: number[] }, number];
  "contacts.change": [{ contact: number; change: Change }, null];
  "contacts.invitation": [{ contact: number; renew: boolean }, Link | null];
  "contacts.safety_number": [{ contact: number }, string];
  "messages.draft": [{ contact: number; draft: Draft }, null];
  "messages.send": [{ contact: number; draft: Draft }, null];
  "messages.read": [{ contact: number; up_to: number }, null];
  "messages.text": [{ id: number }, string];
  "messages.react": [{ id: number; emoji: string | null }, null];
  "messages.delete": [{ id: number; for_all: boolean }, null];
  "messages.accept_file": [{ id: number }, null];
  "messages.cancel_file": [{ id: number }, null];
  "messages.time_to_send": [{ bytes: number }, number | null];
  "messages.search": [{ query: string }, Found[]];
  "tips.watch": [{ source: string | null }, null];
  "tips.draft": [{ source: string; draft: Draft }, null];
  "tips.send": [{ source: string; draft: Draft }, null];
  "tips.read": [{ source: string; up_to: number }, null];
  "tips.mute": [{ source: string; is_muted: boolean }, null];
  "tips.delete": [{ source: string }, null];
  "tips.expiry": [{ seconds: number | null }, null];
  "tips.key": [None, string];
}

/** Whatever has changed. A contact that has gone is null. */
export interface Update {
  account?: Account;
  contacts?: Record<number, Contact | null>;
  drafts?: Record<Recipient, Draft>;
  tips?: Tips;
  directory?: Directory;
  window?: MessageWindow | null;
  /** Changes when any message is edited, deleted or reacted to. */
  amendments?: number;
  fault?: string | null;
  reply?: { id: number; value?: unknown; error?: string };
}
