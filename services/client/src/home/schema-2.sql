-- From schema 1 to 2: rings in place of write budgets, and the file lane.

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
ALTER TABLE sendings ADD COLUMN written INTEGER;
UPDATE sendings SET written = (SELECT time_ms / 1000 FROM messages WHERE id = message) WHERE rank < 2;

-- What the members of a group of ours are told that it is called. A rename leaves it.
ALTER TABLE groups ADD COLUMN shared_name TEXT;
UPDATE groups SET shared_name = (SELECT name FROM conversations WHERE id = conversation) WHERE is_ours;

-- Numbers the files that we send in this conversation.
ALTER TABLE conversations ADD COLUMN files_sent INTEGER NOT NULL DEFAULT 0;

-- These three are NULL for a file of schema 1. Its parts are sendings of their own, and stay so,
-- since some of them may have passed the ratchet.
ALTER TABLE files ADD COLUMN number INTEGER;
ALTER TABLE files ADD COLUMN key BLOB;
-- The sending, with no body, that stands for the bytes of an outgoing file. Those are in file_parts.
ALTER TABLE files ADD COLUMN sending INTEGER;
CREATE INDEX files_by_sending ON files (sending);
CREATE INDEX sendings_by_recipient ON sendings (recipient, kind);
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
ALTER TABLE outgoing_pieces DROP COLUMN slot;
UPDATE files SET transferred = transferred -
    (SELECT ifnull(sum(file_bytes), 0) FROM sendings WHERE message = files.message AND is_stored);
UPDATE sendings SET is_stored = 0;
UPDATE messages SET state = 'queued' WHERE state = 'sent';
DELETE FROM status;
