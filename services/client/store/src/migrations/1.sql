-- "Ping" in ASCII.
PRAGMA application_id = 1349086823;

CREATE TABLE account (
    id            INTEGER PRIMARY KEY CHECK (id = 1),
    secret        BLOB NOT NULL,
    mailbox_key   BLOB NOT NULL,
    counter       INTEGER NOT NULL DEFAULT 0,
    -- Grows when a running client must look again at the friends, the sendings or the sign-up token.
    revision      INTEGER NOT NULL DEFAULT 0,
    -- Why this copy must not go online.
    retired       TEXT CHECK (retired IN ('moved', 'old copy')),
    sign_up_token TEXT,
    downloads     BLOB,
    profile       TEXT NOT NULL
) STRICT;

-- JSON, from the running client for other processes to show.
CREATE TABLE status (
    id     INTEGER PRIMARY KEY CHECK (id = 1),
    record TEXT NOT NULL
) STRICT;

-- Mailbox places that have ever been given out. A revoked one is free once the mailbox knows.
CREATE TABLE places (
    position   INTEGER PRIMARY KEY,
    generation INTEGER NOT NULL,
    state      TEXT NOT NULL CHECK (state IN ('taken', 'revoked', 'free'))
) STRICT;

-- A name and its history: a friend's, a group's, or with neither, a removed friend's.
CREATE TABLE conversations (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT NOT NULL UNIQUE,
    standing   TEXT NOT NULL,
    read_up_to INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Ids only grow, here and in sendings: that is how a running client finds what is new.
CREATE TABLE friends (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL UNIQUE REFERENCES conversations,
    -- JSON: keys, slots and the ratchet.
    record       TEXT NOT NULL
) STRICT;

CREATE TABLE accepted_invitations (
    fingerprint  BLOB PRIMARY KEY,
    conversation INTEGER REFERENCES conversations ON DELETE SET NULL
) STRICT;

CREATE TABLE groups (
    conversation INTEGER PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    tag          BLOB NOT NULL,
    is_ours      INTEGER NOT NULL,
    -- NULL if it is ours, and once that friend is removed.
    owner        INTEGER REFERENCES conversations,
    -- In our own group the highest number given out, and in another's our own.
    number       INTEGER NOT NULL,
    UNIQUE (tag, owner)
) STRICT;

-- Everybody but the owner.
CREATE TABLE members (
    conversation INTEGER NOT NULL REFERENCES groups ON DELETE CASCADE,
    number       INTEGER NOT NULL,
    nickname     TEXT NOT NULL,
    -- Only the owner knows.
    friend       INTEGER REFERENCES conversations,
    PRIMARY KEY (conversation, number)
) STRICT;

CREATE TABLE messages (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    is_incoming  INTEGER NOT NULL,
    state        TEXT NOT NULL,
    -- NULL for a notice, which nobody sent.
    kind         INTEGER,
    author       TEXT,
    time_ms      INTEGER NOT NULL,
    body         BLOB NOT NULL
) STRICT;
CREATE INDEX messages_by_conversation ON messages (conversation);

CREATE TABLE files (
    message     INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    tag         BLOB NOT NULL,
    size        INTEGER NOT NULL,
    transferred INTEGER NOT NULL DEFAULT 0,
    path        BLOB
) STRICT;
CREATE INDEX files_by_tag ON files (tag);

-- What has arrived of a file that is not in the download folder.
CREATE TABLE file_parts (
    message  INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    position INTEGER NOT NULL,
    bytes    BLOB NOT NULL,
    PRIMARY KEY (message, position)
) STRICT;

-- Each is one ratchet message that its recipient has not acknowledged.
CREATE TABLE sendings (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    recipient  INTEGER NOT NULL REFERENCES conversations,
    message    INTEGER REFERENCES messages ON DELETE SET NULL,
    is_stored  INTEGER NOT NULL DEFAULT 0,
    -- Above 0 it is deferred: it waits for lower ranks, and for spare writes.
    rank       INTEGER NOT NULL,
    file_bytes INTEGER NOT NULL,
    kind       INTEGER NOT NULL,
    -- NULL once it has passed the ratchet.
    body       BLOB
) STRICT;
CREATE INDEX sendings_by_message ON sendings (message, is_stored);
CREATE INDEX deferred_sendings ON sendings (recipient, rank) WHERE body IS NOT NULL AND rank > 0;

CREATE TABLE outgoing_pieces (
    friend   INTEGER NOT NULL REFERENCES friends ON DELETE CASCADE,
    sequence INTEGER NOT NULL,
    bytes    BLOB NOT NULL,
    last     INTEGER NOT NULL,
    sending  INTEGER,
    slot     INTEGER,
    PRIMARY KEY (friend, sequence)
) STRICT;

CREATE TABLE incoming_pieces (
    friend   INTEGER NOT NULL REFERENCES friends ON DELETE CASCADE,
    sequence INTEGER NOT NULL,
    bytes    BLOB NOT NULL,
    last     INTEGER NOT NULL,
    PRIMARY KEY (friend, sequence)
) STRICT;
