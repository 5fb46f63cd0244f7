import { Lock, Search, Settings, SquarePen } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useState } from "react";

import type { OpenAccount } from "../api/protocol";
import { unreadTips, useServer } from "../api/state";
import { DirectoryNews } from "../directory/Requests";
import { openNew } from "../people/adding";
import { lock, openSettings } from "../settings/Settings";
import { openStatus } from "../settings/Status";
import { ThreadList } from "../tips/ThreadList";
import { Badge } from "../ui/Badge";
import { moveFocus } from "../ui/arrows";
import { IconButton } from "../ui/IconButton";
import { presence, PROTECTIONS, traffic } from "../words/status";
import { ContactList } from "./ContactList";
import { SearchResults } from "./SearchResults";

export function Sidebar({ account }: { account: OpenAccount }): ReactNode {
  const [query, setQuery] = useState("");
  const [wantsTips, setWantsTips] = useState(false);
  const tips = useServer((it) => it.tips);
  const hasTips = tips.desks.length + tips.threads.length > 0;
  const showsTips = wantsTips && hasTips;
  const unread = useServer(unreadTips);
  const { tone, label } = presence(account);
  function onKeyDown(event: KeyboardEvent<HTMLElement>): void {
    const opensFirst =
      event.key === "Enter" && event.target instanceof HTMLInputElement && !event.nativeEvent.isComposing;
    if (!opensFirst) return moveFocus(event, ".row");
    event.preventDefault();
    event.currentTarget.querySelector<HTMLElement>(".row")?.click();
  }
  return (
    <nav className="sidebar" aria-label="Conversations" onKeyDown={onKeyDown}>
      <div className="bar">
        {hasTips ? (
          <div className="switch">
            <button aria-pressed={!showsTips} onClick={() => setWantsTips(false)}>
              Chats
            </button>
            <button aria-pressed={showsTips} onClick={() => setWantsTips(true)}>
              Tips <Badge unread={unread} />
            </button>
          </div>
        ) : (
          <h2>Chats</h2>
        )}
        <IconButton icon={SquarePen} label="New conversation" onClick={openNew} />
        {account.is_encrypted && <IconButton icon={Lock} label="Lock" onClick={() => lock(false)} />}
        <IconButton icon={Settings} label="Settings" onClick={() => openSettings()} />
      </div>
      <div className="search">
        <Search />
        <input
          id="search"
          type="search"
          dir="auto"
          autoComplete="off"
          aria-label="Search"
          placeholder="Search"
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      </div>
      <div className="rows">
        <DirectoryNews />
        {showsTips ? <ThreadList query={query.trim()} /> : <ContactList query={query.trim()} />}
        {!showsTips && query.trim() && <SearchResults query={query.trim()} />}
      </div>
      <button className="status" onClick={openStatus}>
        <span className={`dot ${tone}`} />
        <span>
          <strong>{label}</strong>
          <small>
            <span className={account.protection}>{PROTECTIONS[account.protection].label}</span> ·{" "}
            {traffic(account)}
          </small>
        </span>
      </button>
    </nav>
  );
}
