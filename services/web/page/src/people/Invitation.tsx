import { type ReactNode, useCallback, useState } from "react";

import { call } from "../api/connection";
import type { Contact, Link } from "../api/protocol";
import { useDirectory } from "../directory/parts";
import { ask } from "../ui/ask";
import { SharedLink } from "../ui/SharedLink";
import { useLoaded } from "../ui/useLoaded";

export function Invitation({ contact }: { contact: Contact }): ReactNode {
  const request = useDirectory().sent.find((it) => it.local === contact.name);
  if (!request) return <LinkToGive contact={contact} />;
  return (
    <div className="stack">
      <h3>
        You have asked <bdi>{request.name}</bdi> to be friends
      </h3>
      <p className="quiet">
        {request.state === "expired"
          ? "The request has expired. They can still accept if they have seen it."
          : "Stay online for the answer. You are not told whether they have seen it."}
      </p>
    </div>
  );
}

function LinkToGive({ contact: { id: contact, name } }: { contact: Contact }): ReactNode {
  const [renewed, setRenewed] = useState<Link | null>(null);
  const loaded = useLoaded(
    useCallback(() => call("contacts.invitation", { contact, renew: false }), [contact]),
  );
  const link = renewed ?? loaded;
  if (link instanceof Error) return <p className="callout bad">{link.message}</p>;
  if (link === null) return <p>This invitation's link is not on this device, or has just been taken.</p>;
  const renew = (): void =>
    ask({
      title: "Make a new link?",
      body: "The present link stops working. Do this if it has gone astray.",
      submit: "Make a new link",
      onSubmit: () => call("contacts.invitation", { contact, renew: true }).then(setRenewed),
    });
  return (
    <div className="stack">
      <h3>
        Give this link to <bdi>{name}</bdi>
      </h3>
      <p className="quiet">
        It works once, for whoever is first. Hand it over in person or by a channel that you trust, and stay
        online for the answer.
      </p>
      {link && (
        <SharedLink link={link} label="Invitation link">
          <button className="button" onClick={renew}>
            New link
          </button>
        </SharedLink>
      )}
    </div>
  );
}
