import type { ReactNode } from "react";

import { call } from "../api/connection";
import type { Directory } from "../api/directory";
import { ask } from "../ui/ask";
import { openDialog } from "../ui/dialogs";
import { Field, Fields, Form, TextArea } from "../ui/Form";
import { Section, Setting } from "../ui/Section";
import { attempt, copy } from "../ui/toast";
import { isolate } from "../words/messages";
import { dateAndTime } from "../words/units";
import { DirectoryDialog, Progress, useDirectory } from "./parts";

export function openOwnName(): void {
  openDialog(<OwnName />);
}

function standing({ state, vouched_until, is_voucher_refused }: NonNullable<Directory["name"]>): string {
  if (state === "lost") return "Somebody else has this name now. Tell the people who know you by it.";
  if (state === "publishing") return "The directory has started afresh, and the name is being claimed again.";
  if (is_voucher_refused) return "Yours. The directory no longer takes your voucher, so ask for a new one.";
  return vouched_until ? `Yours, and vouched for until ${dateAndTime(vouched_until * 1000)}.` : "Yours.";
}

function OwnName(): ReactNode {
  const { name, jobs, issuers } = useDirectory();
  const job = jobs.filter((it) => it.kind === "claim" || it.kind === "release").at(-1);
  return (
    <DirectoryDialog title="Your name">
      {name && (
        <Setting label={name.name} value={standing(name)}>
          <button className="button alarm" onClick={() => release(name.name)}>
            Release
          </button>
        </Setting>
      )}
      {job && (
        <Progress
          job={job}
          doing={job.kind === "claim" ? `Claiming ${isolate(job.name)}…` : "Releasing your name…"}
          failed={
            job.kind === "claim" ? `You did not get ${isolate(job.name)}.` : "Your name was not released."
          }
        />
      )}
      <Form
        submit="Claim"
        onSubmit={(fields) =>
          call("directory.claim", { name: fields.text("name"), voucher: fields.text("voucher") })
        }
      >
        <Field
          label={name ? "A name in its place" : "The name"}
          name="name"
          required
          data-autofocus
          hint="Anybody on this cluster can then ask you to be friends. Whoever runs the cluster can learn that this name is your account's, but not who looks for it."
        />
        <details>
          <summary>My organisation vouches for it</summary>
          <div className="stack">
            <p>
              Give your organisation an application for the name above, and paste the voucher that you get
              back.{" "}
              <button type="button" className="link" onClick={(event) => apply(event.currentTarget.form!)}>
                Copy the application
              </button>
            </p>
            <TextArea label="The voucher" name="voucher" className="code" />
          </div>
        </details>
      </Form>
      <Section title="Organisations that you trust">
        {issuers.map(({ label, domain }) => (
          <Setting
            key={`${label} ${domain}`}
            label={label}
            value={domain ? `For addresses at ${domain}` : "For any name"}
          >
            <button
              className="button alarm"
              onClick={() => attempt(() => call("directory.distrust", { label }))}
            >
              Stop trusting
            </button>
          </Setting>
        ))}
        <Setting label="Trust an organisation" value="Names that it vouches for are then marked.">
          <button className="button" onClick={trust}>
            Add
          </button>
        </Setting>
      </Section>
    </DirectoryDialog>
  );
}

function apply(form: HTMLFormElement): void {
  copy(call("directory.application", { name: new Fields(form).text("name") }));
}

function release(name: string): void {
  ask({
    title: `Release ${isolate(name)}?`,
    body: "Anybody can then claim it. Requests that have not reached you yet are lost. Your friends stay.",
    submit: "Release",
    isDangerous: true,
    onSubmit: () => call("directory.release", {}),
  });
}

function trust(): void {
  ask({
    title: "Trust an organisation",
    body: (
      <>
        <Field label="What you call it" name="label" required data-autofocus />
        <TextArea
          label="Its key"
          name="key"
          className="code"
          required
          hint="Take it from the organisation itself, not from whoever runs the cluster."
        />
        <Field
          label="Only for addresses at"
          name="domain"
          hint="Such as example.org. Leave it empty for any name."
        />
      </>
    ),
    submit: "Trust",
    onSubmit: (fields) =>
      call("directory.trust", {
        label: fields.text("label"),
        key: fields.text("key"),
        domain: fields.text("domain"),
      }),
  });
}
