-- From schema 1 to 2: rings in place of write budgets, and the file lane.

ALTER TABLE account ADD COLUMN wants_file_lane INTEGER NOT NULL DEFAULT 1;
-- JSON: the reads, dummies too, that had no reply when the client last stopped.
ALTER TABLE account ADD COLUMN repeats TEXT;
-- The URL of the proxy that every connection goes through, with its password.
ALTER TABLE account ADD COLUMN proxy TEXT;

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

-- An upgraded cluster starts empty, so nothing is stored there any more. Pins are in a friend's record.
ALTER TABLE outgoing_pieces DROP COLUMN slot;
UPDATE files SET transferred = transferred -
    (SELECT ifnull(sum(file_bytes), 0) FROM sendings WHERE message = files.message AND is_stored);
UPDATE sendings SET is_stored = 0;
UPDATE messages SET state = 'queued' WHERE state = 'sent';
DELETE FROM status;
