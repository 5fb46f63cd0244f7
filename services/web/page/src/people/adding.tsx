// New friends and groups.

import { Inbox, Link, Search, UserPlus, Users } from "lucide-react";
import type { ReactNode } from "react";

import { call } from "../api/connection";
import type { Contact } from "../api/protocol";
import { state } from "../api/state";
import { focusComposer } from "../conversation/DraftBox";
import { openFind } from "../directory/Find";
import { select } from "../messenger/selection";
import { openDesks } from "../tips/Desks";
import { ask } from "../ui/ask";
import { Choice } from "../ui/Choice";
import { closeDialogs, Dialog, openDialog } from "../ui/dialogs";
import { Check, Field, TextArea } from "../ui/Form";

export function friends(): Contact[] {
  const all = [...state.get().contacts.values()].filter((it) => it.standing === "friend");
  return all.sort((one, other) => one.name.localeCompare(other.name));
}

function show(contact: number): void {
  select(contact);
  focusComposer();
}

function nameField(name: string): ReactNode {
  return (
    <Field
      label="What you call them"
      name="name"
      required
      defaultValue={name}
      data-autofocus
      hint="Only your own devices learn this name."
    />
  );
}

export function inviteFriend(name = ""): void {
  ask({
    title: "Invite a friend",
    body: nameField(name),
    submit: "Make a link",
    onSubmit: (fields) => call("contacts.invite", { name: fields.text("name") }).then(show),
  });
}

export function acceptInvitation(name = ""): void {
  ask({
    title: "Accept an invitation",
    body: (
      <>
        {nameField(name)}
        <TextArea
          label="Their link"
          name="link"
          className="code"
          required
          hint="You can paste the whole message that it came in. Accept only people you trust: a friend who works with the cluster's host can find your connection."
        />
      </>
    ),
    submit: "Accept",
    onSubmit: (fields) =>
      call("contacts.accept", { name: fields.text("name"), link: fields.text("link") }).then(show),
  });
}

function createGroup(): void {
  const all = friends();
  ask({
    title: "New group",
    body: (
      <>
        <Field label="Name" name="name" required data-autofocus hint="Every member sees it." />
        <fieldset className="picks">
          <legend>Members</legend>
          {all.map((it) => (
            <Check key={it.id} name="friend" value={it.id} label={it.name} />
          ))}
          {all.length === 0 && (
            <p className="quiet">You have no friends to add yet. You can add them later.</p>
          )}
        </fieldset>
      </>
    ),
    submit: "Make group",
    onSubmit: (fields) =>
      call("contacts.create_group", {
        name: fields.text("name"),
        friends: fields.all("friend").map(Number),
      }).then(show),
  });
}

const CHOICES = [
  [UserPlus, "Invite a friend", "Make a one-time link or QR code", inviteFriend],
  [Link, "Accept an invitation", "Paste a link that you were given", acceptInvitation],
  [Search, "Find people", "By name, and let others find you", openFind],
  [Users, "New group", "Up to 64 people", createGroup],
  [Inbox, "Tips desks", "Take tips from sources who have no account", openDesks],
] as const;

export function openNew(): void {
  openDialog(
    <Dialog title="New conversation">
      {CHOICES.map(([Icon, label, hint, open], index) => (
        <Choice
          key={label}
          icon={Icon}
          label={label}
          hint={hint}
          data-autofocus={index === 0 || undefined}
          onClick={() => {
            closeDialogs();
            open();
          }}
        />
      ))}
    </Dialog>,
  );
}
