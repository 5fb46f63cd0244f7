import { ArrowLeft, Info, ShieldAlert, ShieldCheck, Timer } from "lucide-react";
import { type DragEvent, type ReactNode, useState } from "react";

import { attach } from "../api/attachments";
import type { Contact } from "../api/protocol";
import { useServer } from "../api/state";
import { select, type Selection } from "../messenger/selection";
import { acceptInvitation, inviteFriend } from "../people/adding";
import { openDetails } from "../people/Details";
import { NicknamePrompt } from "../people/Members";
import { Avatar } from "../ui/Avatar";
import { IconButton } from "../ui/IconButton";
import { attempt } from "../ui/toast";
import { STANDINGS } from "../words/messages";
import { count, period } from "../words/units";
import { Composer } from "./Composer";
import { focusComposer } from "./DraftBox";
import { Timeline } from "./Timeline";

export function Conversation({ contact, selection }: { contact: Contact; selection: Selection }): ReactNode {
  const shown = useServer((it) => (it.window?.contact === contact.id ? it.window : null));
  const [isDragged, setDragged] = useState(false);
  const canWrite = !["refused", "removed", "left"].includes(contact.standing);
  const hasFiles = (event: DragEvent): boolean => canWrite && event.dataTransfer.types.includes("Files");
  function onDrop(event: DragEvent): void {
    setDragged(false);
    if (!hasFiles(event)) return;
    attempt(() => attach(contact.id, [...event.dataTransfer.files]));
    focusComposer();
  }
  return (
    <section
      className="conversation"
      aria-label="Conversation"
      onDragEnter={(event) => setDragged(hasFiles(event))}
      onDrop={onDrop}
    >
      <Header contact={contact} members={shown?.members.length ?? 0} />
      {shown && canWrite && <NicknamePrompt contact={contact.id} members={shown.members} />}
      {shown ? (
        <Timeline contact={contact} shown={shown} selection={selection} />
      ) : (
        <p className="timeline-frame empty">Loading…</p>
      )}
      {canWrite ? <Composer contact={contact} /> : <Ended contact={contact} />}
      {isDragged && (
        <div className="drop-target" onDragLeave={() => setDragged(false)}>
          Drop to attach
        </div>
      )}
    </section>
  );
}

function Header({ contact, members }: { contact: Contact; members: number }): ReactNode {
  const { name, standing, verification, lifetime } = contact;
  return (
    <header className="bar">
      <IconButton
        icon={ArrowLeft}
        label="Back to conversations"
        className="back"
        onClick={() => select(null)}
      />
      <Avatar name={name} isGroup={contact.is_group} />
      <div className="title">
        <h2>
          <bdi>{name}</bdi>
        </h2>
        <p>
          {members > 0 && <span>{count(members, "member")}</span>}
          {(standing === "invited" || standing === "accepted") && <span>{STANDINGS[standing]}</span>}
          {verification === "verified" && (
            <span>
              <ShieldCheck />
              Verified
            </span>
          )}
          {verification === "changed" && (
            <span className="alarm">
              <ShieldAlert />
              Safety number changed
            </span>
          )}
          {lifetime !== null && (
            <span>
              <Timer role="img" aria-label="Messages disappear after" />
              {period(lifetime)}
            </span>
          )}
        </p>
      </div>
      <IconButton icon={Info} label="Details" onClick={() => openDetails(contact.id)} />
    </header>
  );
}

function Ended({ contact: { name, standing } }: { contact: Contact }): ReactNode {
  return (
    <div className="ended">
      <p>
        {STANDINGS[standing]}.{" "}
        {standing === "refused"
          ? "Tell them, and ask for a new one."
          : standing === "removed" && "A new invitation continues this history."}
      </p>
      <div className="buttons centred">
        {standing === "removed" && (
          <button className="button" onClick={() => inviteFriend(name)}>
            Invite again
          </button>
        )}
        {standing !== "left" && (
          <button className="button" onClick={() => acceptInvitation(name)}>
            Accept a new invitation
          </button>
        )}
      </div>
    </div>
  );
}
