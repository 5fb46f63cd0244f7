import { UserPlus } from "lucide-react";
import type { ReactNode } from "react";

import { call } from "../api/connection";
import type { FriendRequest } from "../api/directory";
import { select } from "../messenger/selection";
import { ask } from "../ui/ask";
import { Badge } from "../ui/Badge";
import { closeDialogs, openDialog } from "../ui/dialogs";
import { Field } from "../ui/Form";
import { Section, Setting } from "../ui/Section";
import { attempt } from "../ui/toast";
import { isolate } from "../words/messages";
import { dateAndTime } from "../words/units";
import { openOwnName } from "./OwnName";
import { DirectoryDialog, useDirectory, Vouched, Warnings } from "./parts";

export function openRequests(): void {
  openDialog(<Requests />);
}

/** Above the conversations, while the directory needs the user. */
export function DirectoryNews(): ReactNode {
  const { requests, name } = useDirectory();
  return (
    <>
      {name?.state === "lost" && (
        <p className="callout bad">
          Somebody else has your name <bdi>{name.name}</bdi> now.{" "}
          <button className="link" onClick={openOwnName}>
            Your name
          </button>
        </p>
      )}
      {requests.length > 0 && (
        <button className="choice" onClick={openRequests}>
          <UserPlus />
          <span>Requests to be friends</span>
          <Badge unread={requests.length} />
        </button>
      )}
    </>
  );
}

/** A name that is not confirmed never stands where a confirmed one would. */
const title = ({ sender }: FriendRequest): string => sender?.name ?? "Somebody with no confirmed name";

function Requests(): ReactNode {
  const { requests, blocked, name } = useDirectory();
  return (
    <DirectoryDialog title="Requests to be friends">
      <p className="quiet">
        {requests.length > 0
          ? "Their senders are not told if you ignore or block them."
          : name
            ? "None is waiting."
            : "Nobody can ask you until you have claimed a name."}
      </p>
      {requests.map((it) => (
        <Request key={it.id} request={it} />
      ))}
      {blocked.length > 0 && (
        <Section title="Blocked">
          {blocked.map((it) => (
            <Setting key={it.id} label={title(it)} value={dateAndTime(it.time)}>
              <button
                className="button"
                onClick={() => attempt(() => call("directory.unblock", { id: it.id }))}
              >
                Unblock
              </button>
            </Setting>
          ))}
        </Section>
      )}
    </DirectoryDialog>
  );
}

function Request({ request }: { request: FriendRequest }): ReactNode {
  const { id, sender, unconfirmed_name, note, time } = request;
  return (
    <Section title={title(request)}>
      <small>
        {sender && <Vouched person={sender} />}
        {unconfirmed_name &&
          `They say that they are ${isolate(unconfirmed_name)}, which the directory does not confirm`}
        {(sender ?? unconfirmed_name) && " · "}
        {dateAndTime(time)}
      </small>
      <Warnings person={sender} />
      {note && (
        <blockquote className="note" dir="auto">
          {note}
        </blockquote>
      )}
      <div className="buttons">
        <button className="button alarm" onClick={() => attempt(() => call("directory.block", { id }))}>
          Block
        </button>
        <button className="button" onClick={() => attempt(() => call("directory.ignore", { id }))}>
          Ignore
        </button>
        <button className="button primary" onClick={() => accept(request)}>
          Accept
        </button>
      </div>
    </Section>
  );
}

function accept({ id, sender }: FriendRequest): void {
  ask({
    title: "Accept the request",
    body: (
      <Field
        label="What you call them"
        name="local"
        required
        data-autofocus
        defaultValue={sender?.name}
        hint="Accept only people you trust: a friend who works with the cluster's host can find your connection. Compare safety numbers before you say anything sensitive."
      />
    ),
    submit: "Become friends",
    onSubmit: async (fields) => {
      const contact = await call("directory.accept", { id, local: fields.text("local") });
      closeDialogs();
      select(contact);
    },
  });
}
