import type { ReactNode } from "react";

import { call, request } from "../api/connection";
import { save, settingsBytes } from "../api/files";
import type { Desk, DeskChange } from "../api/protocol";
import { useServer } from "../api/state";
import { ask } from "../ui/ask";
import { Dialog, openDialog } from "../ui/dialogs";
import { Field, type Fields, Select } from "../ui/Form";
import { Section, Setting } from "../ui/Section";
import { attempt, copy } from "../ui/toast";
import { isolate } from "../words/messages";
import { period } from "../words/units";

const DAY = 86_400;

const change = (what: DeskChange): Promise<Blob> => request("desks", new Blob([JSON.stringify(what)]));
const chosen = (fields: Fields): Promise<number[]> => settingsBytes(fields.file("file") ?? new Blob());

export function openDesks(): void {
  openDialog(<Desks />);
}

function Desks(): ReactNode {
  const { desks, expiry } = useServer((it) => it.tips);
  const expiries = [...new Set([7 * DAY, 30 * DAY, 90 * DAY, 365 * DAY, expiry ?? 7 * DAY])].sort(
    (one, other) => one - other,
  );
  return (
    <Dialog title="Tips desks">
      <p>
        Sources write to a desk from your newsroom's web page, through a drop box that two organisations run.
      </p>
      <Setting
        label="Your journalist's key"
        value="To open a desk, give it to those who run the drop box. To join one, give it to the desk's owner."
      >
        <button className="button" onClick={() => copy(call("tips.key", {}))}>
          Copy key
        </button>
      </Setting>
      <div className="buttons">
        <button className="button" onClick={join}>
          Join a desk
        </button>
        <button className="button" onClick={open}>
          Open a desk
        </button>
      </div>
      {desks.map((desk) => (
        <OneDesk key={desk.name} desk={desk} />
      ))}
      {desks.length > 0 && (
        <div className="section">
          <Select
            label="Erase a silent thread after"
            value={expiry ?? ""}
            options={[...expiries.map((it): [string, string] => [String(it), period(it)]), ["", "Never"]]}
            onChange={({ target }) => setExpiry(Number(target.value) || null)}
          />
        </div>
      )}
    </Dialog>
  );
}

function OneDesk({
  desk: { name: desk, journalists, is_owner, is_closed, card },
}: {
  desk: Desk;
}): ReactNode {
  const confirm = (submit: string, title: string, body: string, what: DeskChange) => (): void =>
    ask({ title, body, submit, isDangerous: true, onSubmit: () => change(what) });
  return (
    <Section title={is_closed ? `${isolate(desk)} (closed)` : desk}>
      {journalists.map(({ name, ...it }) => (
        <Setting key={name} label={name} value={it.is_owner && "Owner"}>
          {is_owner && !it.is_owner && (
            <button
              className="button alarm"
              onClick={confirm("Remove", `Remove ${isolate(name)}?`, "No later tip is sealed for them.", {
                do: "remove",
                desk,
                name,
              })}
            >
              Remove
            </button>
          )}
        </Setting>
      ))}
      <div className="buttons">
        <button
          className="button alarm"
          onClick={confirm(
            "Forget desk",
            `Forget ${isolate(desk)}?`,
            "You lose the tips that you have not collected, and can no longer reply. Unless the desk is closed, sources can still write to it. Its threads stay here.",
            { do: "forget", desk },
          )}
        >
          Forget desk
        </button>
        {is_owner && !is_closed && (
          <button
            className="button alarm"
            onClick={confirm(
              "Close desk",
              `Close ${isolate(desk)}?`,
              "Sources can then no longer write to it. You collect and reply for two weeks more, and its threads stay here.",
              { do: "close", desk },
            )}
          >
            Close desk
          </button>
        )}
        {is_owner && !is_closed && (
          <button className="button" onClick={() => add(desk)}>
            Add a colleague
          </button>
        )}
        <button
          className="button"
          onClick={() =>
            attempt(() => save(new Blob([card], { type: "application/octet-stream" }), "card.json"))
          }
        >
          Save the card
        </button>
      </div>
    </Section>
  );
}

function setExpiry(seconds: number | null): void {
  ask({
    title: "Change when threads are erased?",
    body:
      seconds === null
        ? "Threads stay until you delete them."
        : `Every thread that has been silent for ${period(seconds)} is erased, from now on.`,
    submit: "Change",
    onSubmit: () => call("tips.expiry", { seconds }),
  });
}

function open(): void {
  ask({
    title: "Open a desk",
    body: (
      <>
        <Field
          label="The desk's name"
          name="desk"
          required
          data-autofocus
          hint="Sources pick it from a list."
        />
        <Field label="Your name" name="name" required hint="Sources see it over your replies." />
        <Field
          label="The drop box's servers"
          name="file"
          type="file"
          required
          hint="servers.json, from those who run it."
        />
      </>
    ),
    submit: "Open",
    onSubmit: async (fields) =>
      change({
        do: "open",
        desk: fields.text("desk"),
        name: fields.text("name"),
        servers: await chosen(fields),
      }),
  });
}

function join(): void {
  ask({
    title: "Join a desk",
    body: (
      <Field
        label="The desk's card"
        name="file"
        type="file"
        required
        data-autofocus
        hint="card.json, from its owner, once they have added your key."
      />
    ),
    submit: "Join",
    onSubmit: async (fields) => change({ do: "join", card: await chosen(fields) }),
  });
}

function add(desk: string): void {
  ask({
    title: "Add a colleague",
    body: (
      <>
        <Field label="Their name" name="name" required data-autofocus hint="Sources see it." />
        <Field
          label="Their key"
          name="key"
          className="code"
          required
          hint="Afterwards, give them the desk's card to join with."
        />
      </>
    ),
    submit: "Add",
    onSubmit: (fields) => change({ do: "add", desk, name: fields.text("name"), key: fields.text("key") }),
  });
}
