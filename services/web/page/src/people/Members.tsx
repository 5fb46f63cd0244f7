import type { ReactNode } from "react";

import { call } from "../api/connection";
import type { Change, Member } from "../api/protocol";
import { useServer } from "../api/state";
import { ask } from "../ui/ask";
import { Field, Select } from "../ui/Form";
import { Section, Setting } from "../ui/Section";
import { attempt } from "../ui/toast";
import { memberName } from "../words/messages";
import { count } from "../words/units";
import { friends } from "./adding";

type Apply = (change: Change) => Promise<null>;

export function Members({ change }: { change: Apply }): ReactNode {
  const members = useServer((it) => it.window?.members) ?? [];
  const you = members.find((it) => it.is_you);
  const isStranger = (it: Member): boolean => !it.is_you && it.name === null && !it.is_offered;
  return (
    <Section title={count(members.length, "member")}>
      {members.map((it) => (
        <Setting key={it.handle} label={memberName(it)} value={role(it)}>
          {it.is_you && (
            <button className="button" onClick={() => chooseNickname(it, change)}>
              Nickname
            </button>
          )}
          {isStranger(it) && (
            <button className="button" onClick={() => befriend(it.handle, change)}>
              {it.has_offered ? "Agree" : "Befriend"}
            </button>
          )}
          {you?.is_owner && !it.is_you && (
            <button
              className="button"
              onClick={() => attempt(() => change({ admin: { member: it.handle, is_admin: !it.is_admin } }))}
            >
              {it.is_admin ? "Dismiss admin" : "Make admin"}
            </button>
          )}
          {!it.is_you && (you?.is_owner || (you?.is_admin && !it.is_admin)) && (
            <button className="button alarm" onClick={() => remove(it, change)}>
              Remove
            </button>
          )}
        </Setting>
      ))}
      <div className="buttons">
        {members.filter(isStranger).length > 1 && (
          <button className="button" onClick={() => befriend(null, change)}>
            Befriend all
          </button>
        )}
        {you?.is_admin && (
          <button className="button" onClick={() => add(members, change)}>
            Add a member
          </button>
        )}
      </div>
    </Section>
  );
}

function role(it: Member): string {
  const roles = [
    it.is_owner ? "Owner" : it.is_admin && "Admin",
    it.has_offered && "Would like to be friends",
    it.is_offered && "You have offered friendship",
  ];
  return roles.filter(Boolean).join(" · ");
}

/** Until the user has a nickname, members who are not their friends see only a number. */
export function NicknamePrompt({ contact, members }: { contact: number; members: Member[] }): ReactNode {
  const you = members.find((it) => it.is_you && /^member \d+$/.test(it.nickname ?? ""));
  const change: Apply = (change) => call("contacts.change", { contact, change });
  return (
    you &&
    members.length > 2 && (
      <div className="banner waiting">
        <p>Members who are not your friends see you as “{you.nickname}”.</p>
        <button className="button" onClick={() => chooseNickname(you, change)}>
          Choose a nickname
        </button>
      </div>
    )
  );
}

function chooseNickname(you: Member, change: Apply): void {
  ask({
    title: "Your nickname",
    body: (
      <Field
        label="Nickname"
        name="nickname"
        required
        defaultValue={you.nickname ?? ""}
        data-autofocus
        hint="Members who are not your friends know you by it."
      />
    ),
    submit: "Save",
    onSubmit: (fields) => change({ nickname: fields.text("nickname") }),
  });
}

function befriend(handle: string | null, change: Apply): void {
  ask({
    title: "Offer friendship?",
    body: "You become friends once they offer it too, and posts between you then need no relayer. Offer it only to people whom you would invite: a friend who works with the cluster's host can find your connection.",
    submit: "Offer friendship",
    onSubmit: () => change({ connect: handle }),
  });
}

function remove(member: Member, change: Apply): void {
  ask({
    title: `Remove ${memberName(member)}?`,
    body: "They keep what they have, and get no further posts.",
    submit: "Remove",
    isDangerous: true,
    onSubmit: () => change({ remove_member: member.handle }),
  });
}

function add(members: Member[], change: Apply): void {
  const others = friends().filter((friend) => !members.some((it) => it.name === friend.name));
  ask({
    title: "Add a member",
    body: (
      <>
        <Select
          label="Friend"
          name="friend"
          required
          data-autofocus
          options={others.map((it) => [String(it.id), it.name])}
          hint={others.length ? undefined : "All your friends are members. Invite another friend first."}
        />
        <Field
          label="Nickname"
          name="nickname"
          hint="What the others see, until they choose one themselves. Your own name for them is never shared."
        />
      </>
    ),
    submit: "Add",
    onSubmit: (fields) =>
      change({ add_member: { friend: Number(fields.text("friend")), nickname: fields.text("nickname") } }),
  });
}
