import { type ReactNode, useEffect, useState } from "react";

import { call, request } from "../api/connection";
import type { Job, Lookup, Person } from "../api/directory";
import { ask } from "../ui/ask";
import { openDialog } from "../ui/dialogs";
import { Field, Form } from "../ui/Form";
import { Section, Setting } from "../ui/Section";
import { attempt } from "../ui/toast";
import { isolate } from "../words/messages";
import { count } from "../words/units";
import { openOwnName } from "./OwnName";
import { DirectoryDialog, forget, Progress, useDirectory, Vouched, Warnings } from "./parts";
import { openRequests } from "./Requests";

/** The server's limit. */
const MAX_BOOK_BYTES = 32 << 20;

export function openFind(): void {
  openDialog(<Find />);
}

function Find(): ReactNode {
  const { jobs, name, requests } = useDirectory();
  const book = (
    <button type="button" className="button" onClick={searchBook}>
      Use an address book
    </button>
  );
  return (
    <DirectoryDialog title="Find people">
      <Form
        submit="Find"
        other={book}
        onSubmit={(fields) => call("directory.find", { name: fields.text("name") })}
      >
        <Field
          label="Their name in the directory"
          name="name"
          required
          data-autofocus
          hint="The whole name, such as an e-mail address. Nobody learns whom you look for."
        />
      </Form>
      {jobs.map(
        (job) =>
          job.kind === "request" && (
            <Progress
              key={job.id}
              job={job}
              doing={`Asking ${isolate(job.name)}…`}
              failed={`${isolate(job.name)} was not asked.`}
            />
          ),
      )}
      {[...jobs].reverse().map((job) => job.kind === "search" && <Search key={job.id} job={job} />)}
      <Section title="Being found">
        <Setting
          label="Your name"
          value={name && name.state !== "lost" ? <bdi>{name.name}</bdi> : "You have none"}
        >
          <button className="button" onClick={openOwnName}>
            {name ? "Manage" : "Claim a name"}
          </button>
        </Setting>
        <Setting label="Requests to be friends" value={`${requests.length} waiting`}>
          <button className="button" onClick={openRequests}>
            Show
          </button>
        </Setting>
      </Section>
    </DirectoryDialog>
  );
}

function Search({ job }: { job: Job & { kind: "search" } }): ReactNode {
  const [lookups, setLookups] = useState<Lookup[]>([]);
  const [id, from, isBehind] = [job.id, lookups.length, lookups.length < job.done];
  useEffect(() => {
    const add = (more: Lookup[]): void =>
      setLookups((old) => (old.length === from && more.length > 0 ? [...old, ...more] : old));
    if (isBehind) attempt(() => call("directory.lookups", { job: id, from }).then(add));
  }, [id, from, isBehind]);
  const isBook = job.total > 1;
  const shown = lookups.filter((it) => it.person || !isBook);
  const hasEnded = job.state === "done" || job.state === "failed";
  return (
    <div className="section stack">
      <Progress
        job={job}
        doing={isBook ? `Looking: ${job.done} of ${job.total} so far. You can close this.` : "Looking…"}
        failed="The search has stopped."
      />
      {shown.map((it, index) => (
        <Result key={index} lookup={it} />
      ))}
      <p className="quiet">
        {isBook && hasEnded && `Found ${shown.length} of ${count(job.total, "name")}. `}
        <button className="link" onClick={() => forget(job)}>
          {hasEnded ? "Forget this search" : "Stop"}
        </button>
      </p>
    </div>
  );
}

function Result({ lookup: { name, label, person, absence } }: { lookup: Lookup }): ReactNode {
  const isAsked = useDirectory().sent.some((it) => it.name === name && it.state !== "expired");
  const title = label ? `${isolate(label)} (${isolate(name)})` : name;
  return (
    <>
      <Setting label={title} value={person ? <Vouched person={person} /> : absence}>
        {person &&
          (isAsked ? (
            <span className="quiet">Asked</span>
          ) : (
            <button
              className="button"
              aria-label="Ask to be friends"
              onClick={() => askToBeFriends(person, label)}
            >
              Ask
            </button>
          ))}
      </Setting>
      <Warnings person={person} />
    </>
  );
}

function askToBeFriends(person: Person, label: string | null): void {
  ask({
    title: `Ask ${isolate(person.name)}`,
    body: (
      <>
        <Warnings person={person} />
        <Field
          label="What you call them"
          name="local"
          required
          defaultValue={label ?? person.name}
          hint="Only your own devices learn this name."
        />
        <Field
          label="A note"
          name="note"
          data-autofocus
          hint="Say who you are. They also see your own name, if you have claimed one."
        />
        <p className="quiet">
          A request is an invitation: someone who has it and works with the cluster's host can find your
          connection. To reach a newsroom as a source, use its drop box.
        </p>
      </>
    ),
    submit: "Ask",
    onSubmit: (fields) =>
      call("directory.request", {
        name: person.name,
        local: fields.text("local"),
        note: fields.text("note"),
        takes_new_owner: person.is_new_owner,
      }),
  });
}

function searchBook(): void {
  ask({
    title: "Look for an address book",
    body: (
      <Field
        label="The address book"
        name="file"
        type="file"
        required
        data-autofocus
        hint="A vCard file, or a list with a name on each line. It stays on this device. Names are looked up one by one, every few seconds."
      />
    ),
    submit: "Look",
    onSubmit: async (fields) => {
      const file = fields.file("file") ?? new Blob();
      if (file.size > MAX_BOOK_BYTES) throw new Error("That file is too large: the limit is 32 MiB.");
      await request("address-book", file);
    },
  });
}
