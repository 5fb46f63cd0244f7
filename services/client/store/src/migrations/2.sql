-- From schema 1 to 2: rings in place of write budgets, and the file lane.

ALTER TABLE sendings RENAME TO outbox;
ALTER TABLE outgoing_pieces RENAME TO outgoing_fragments;
ALTER TABLE outgoing_fragments RENAME COLUMN sending TO outbox_id;
ALTER TABLE incoming_pieces RENAME TO incoming_fragments;

ALTER TABLE account ADD COLUMN wants_file_lane INTEGER NOT NULL DEFAULT 1;
-- That of the last session whose claim the mailbox took.
ALTER TABLE account ADD COLUMN generation INTEGER NOT NULL DEFAULT 0;
-- The URL of the proxy that every connection goes through, with its password.
ALTER TABLE account ADD COLUMN proxy TEXT;

-- The random number of each recent run. A mailbox that names another has seen another copy.
CREATE TABLE runs (
    id  INTEGER PRIMARY KEY,
    run INTEGER NOT NULL
) STRICT;

-- For each lane, the seed of the last run's dummy reads, and how far its reads are known to have come.
CREATE TABLE read_logs (
    lane     INTEGER PRIMARY KEY,
    seed     BLOB NOT NULL,
    bookmark INTEGER NOT NULL
) STRICT;

-- The recent reads that do not follow from that seed. The last three are NULL unless a result is awaited.
CREATE TABLE reads (
    lane     INTEGER NOT NULL,
    number   INTEGER NOT NULL,
    key      BLOB NOT NULL,
    owner    BLOB,
    friend   INTEGER,
    is_hello INTEGER,
    slot     INTEGER,
    PRIMARY KEY (lane, number)
) STRICT, WITHOUT ROWID;

-- When its author wrote it, in Unix seconds. A message has this only if it came from a friend.
ALTER TABLE messages ADD COLUMN written INTEGER;
ALTER TABLE outbox ADD COLUMN written INTEGER;
UPDATE outbox SET written = (SELECT time_ms / 1000 FROM messages WHERE id = message) WHERE rank < 2;

-- What the members of a group of ours are told that it is called. A rename leaves it.
ALTER TABLE groups ADD COLUMN shared_name TEXT;
UPDATE groups SET shared_name = (SELECT name FROM conversations WHERE id = conversation) WHERE is_ours;

-- Numbers the files that we send in this conversation.
ALTER TABLE conversations ADD COLUMN files_sent INTEGER NOT NULL DEFAULT 0;

-- These three are NULL for a file of schema 1. Its parts are outbox entries of their own, and stay so,
-- since some of them may have passed the ratchet.
ALTER TABLE files ADD COLUMN number INTEGER;
ALTER TABLE files ADD COLUMN key BLOB;
-- The outbox entry, with no body, that stands for the bytes of an outgoing file. Those are in file_parts.
ALTER TABLE files ADD COLUMN outbox_id INTEGER;
CREATE INDEX files_by_outbox_id ON files (outbox_id);
CREATE INDEX outbox_by_recipient ON outbox (recipient, kind);
CREATE INDEX incoming_files ON messages (conversation) WHERE state = 'receiving';

-- Chunks that came before their offer, or before the bytes that precede them.
CREATE TABLE incoming_chunks (
    friend   INTEGER NOT NULL REFERENCES friends ON DELETE CASCADE,
    position INTEGER NOT NULL,
    sealed   BLOB NOT NULL,
    PRIMARY KEY (friend, position)
) STRICT;

-- The bytes of files that were taken from a friend without asking, by hours since 1970.
CREATE TABLE unasked_files (
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    hour         INTEGER NOT NULL,
    bytes        INTEGER NOT NULL,
    PRIMARY KEY (conversation, hour)
) STRICT;

-- An upgraded cluster starts empty, so nothing is stored there any more. Pins are in a friend's record.
ALTER TABLE outgoing_fragments DROP COLUMN slot;
UPDATE files SET transferred = transferred -
    (SELECT ifnull(sum(file_bytes), 0) FROM outbox WHERE message = files.message AND is_stored);
UPDATE outbox SET is_stored = 0;
UPDATE messages SET state = 'queued' WHERE state = 'sent';
DELETE FROM status;

CREATE INDEX groups_by_owner ON groups (owner);

-- A post that the group's owner relayed had one author, "NICKNAME via OWNER".
ALTER TABLE messages ADD COLUMN relayed_by TEXT;
-- Either name may hold " via ". Unless the owner has been renamed since, their name settles it.
UPDATE messages SET relayed_by = substr(author, at + 5), author = nullif(substr(author, 1, at - 1), 'somebody')
FROM (
    SELECT m.id AS post, iif(substr(author, -length(name) - 5) = ' via ' || name,
                             length(author) - length(name) - 4, instr(author, ' via ')) AS at
    FROM messages m JOIN groups USING (conversation) LEFT JOIN conversations c ON c.id = owner
    WHERE NOT is_ours AND author IS NOT name
) WHERE id = post AND at > 0;

-- A notice was an English sentence, and is now an event as JSON. Where a name makes a sentence
-- ambiguous, every reading is shown in the same words.
UPDATE messages SET body = (
    SELECT CAST(CASE
        WHEN said = 'you left' THEN json_object('event', 'you_left')
        WHEN said = 'you removed the group''s owner' THEN json_object('event', 'owner_removed')
        WHEN said GLOB '* was added'
            THEN json_object('event', 'added', 'name', substr(said, 1, length(said) - 10))
        WHEN said GLOB '* left'
            THEN json_object('event', 'left', 'name', substr(said, 1, length(said) - 5))
        WHEN said GLOB '* was removed'
            THEN json_object('event', 'removed', 'name', substr(said, 1, length(said) - 12))
        WHEN said GLOB '* added you'
            THEN json_object('event', 'added_you', 'owner', substr(said, 1, length(said) - 10))
        WHEN said GLOB '* removed you, or ended the group'
            THEN json_object('event', 'removed_you', 'owner', substr(said, 1, length(said) - 32))
        ELSE json_object('event', 'renamed', 'from', substr(said, 1, instr(said, ' is now ') - 1),
                         'to', substr(said, instr(said, ' is now ') + 8))
    END AS BLOB) FROM (SELECT CAST(body AS TEXT) AS said)
) WHERE kind IS NULL;
