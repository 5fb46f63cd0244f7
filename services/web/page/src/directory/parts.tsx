// What the directory's dialogs share.

import type { ReactNode } from "react";

import { call } from "../api/connection";
import type { Directory, Job, Person } from "../api/directory";
import { useServer } from "../api/state";
import { Dialog } from "../ui/dialogs";
import { attempt } from "../ui/toast";

export const useDirectory = (): Directory => useServer((it) => it.directory);

const MISSING: Partial<Record<Directory["availability"], string>> = {
  needs_enclaves:
    "The directory needs enclaves, and this cluster runs in PIR mode, which has none. Use an invitation link instead.",
  absent: "This cluster has no directory. Use an invitation link instead.",
};

const DELAYS: Partial<Record<Directory["availability"], string>> = {
  unavailable:
    "The directory is not answering. What you ask for waits until it is back. Messages go on as usual.",
  full: "The directory has no room for your account. Ask whoever runs the cluster to raise its capacity.",
};

/** Shows its children only where there is a directory. */
export function DirectoryDialog({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const { availability } = useDirectory();
  const [missing, delay] = [MISSING[availability], DELAYS[availability]];
  return (
    <Dialog title={title}>
      {delay && <p className="callout waiting">{delay}</p>}
      {missing ? <p>{missing}</p> : children}
    </Dialog>
  );
}

export function Vouched({ person }: { person: Person }): ReactNode {
  return person.vouched_by ? (
    <>
      Vouched for by <bdi>{person.vouched_by}</bdi>
    </>
  ) : (
    "Not vouched for: anybody could have taken this name"
  );
}

export function Warnings({ person }: { person: Person | null }): ReactNode {
  return person?.warnings.map((it) => (
    <p key={it} className="callout bad">
      {it}
    </p>
  ));
}

export const forget = (job: Job): void => attempt(() => call("directory.forget", { job: job.id }));

/** Says that a job is under way, or why it has failed. */
export function Progress({ job, doing, failed }: { job: Job; doing: string; failed: string }): ReactNode {
  if (job.state === "failed")
    return (
      <p className="callout bad" role="alert">
        {failed} {job.failure}{" "}
        <button className="link" onClick={() => forget(job)}>
          Dismiss
        </button>
      </p>
    );
  return (
    job.state !== "done" && (
      <p className="callout waiting" role="status">
        {doing}{" "}
        {job.state === "over_quota" && "Today's quota is used up, so this goes on after midnight, UTC."}
      </p>
    )
  );
}
