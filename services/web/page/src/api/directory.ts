// The directory's part of the protocol.

/** The owner of a name. */
export interface Person {
  name: string;
  /** The label of a trusted organisation. */
  vouched_by: string | null;
  warnings: string[];
  /** Whether one of them is that the name has changed hands. */
  is_new_owner: boolean;
}

export interface Lookup {
  name: string;
  /** What an address book calls them. */
  label: string | null;
  person: Person | null;
  /** Why there is no person. */
  absence: string | null;
}

export type Job = {
  id: number;
  state: "waiting" | "over_quota" | "done" | "failed";
  failure?: string;
} & (
  | { kind: "claim"; name: string }
  | { kind: "release" }
  | { kind: "search"; done: number; total: number }
  | { kind: "request"; name: string; local: string }
);

export interface FriendRequest {
  id: number;
  sender: Person | null;
  unconfirmed_name: string | null;
  note: string;
  time: number;
}

export interface Directory {
  availability: "needs_enclaves" | "unknown" | "absent" | "available" | "unavailable" | "full";
  name: {
    name: string;
    state: "held" | "publishing" | "lost";
    /** In seconds since 1970. */
    vouched_until: number | null;
    is_voucher_refused: boolean;
  } | null;
  jobs: Job[];
  requests: FriendRequest[];
  blocked: FriendRequest[];
  sent: { name: string; local: string; state: "sending" | "waiting" | "expired" }[];
  issuers: { label: string; key: string; domain: string | null }[];
}

export interface DirectoryCalls {
  "directory.claim": [{ name: string; voucher: string }, number];
  "directory.release": [Record<string, never>, number];
  "directory.application": [{ name: string }, string];
  "directory.find": [{ name: string }, number];
  "directory.lookups": [{ job: number; from: number }, Lookup[]];
  "directory.forget": [{ job: number }, null];
  "directory.request": [{ name: string; local: string; note: string; takes_new_owner: boolean }, number];
  "directory.accept": [{ id: number; local: string }, number];
  "directory.ignore": [{ id: number }, null];
  "directory.block": [{ id: number }, null];
  "directory.unblock": [{ id: number }, null];
  "directory.trust": [{ label: string; key: string; domain: string }, null];
  "directory.distrust": [{ label: string }, null];
}
