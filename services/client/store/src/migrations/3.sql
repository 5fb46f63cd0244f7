-- From schema 2 to 3: replies, edits, deletion, reactions, disappearing messages and search.

ALTER TABLE account ADD COLUMN amendments INTEGER NOT NULL DEFAULT 0;
ALTER TABLE account ADD COLUMN unerased INTEGER;

ALTER TABLE conversations ADD COLUMN is_muted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN verification TEXT NOT NULL DEFAULT 'unverified';
ALTER TABLE conversations ADD COLUMN lifetime INTEGER;
ALTER TABLE conversations ADD COLUMN timer_version INTEGER NOT NULL DEFAULT 0;

ALTER TABLE messages ADD COLUMN tag BLOB;
ALTER TABLE messages ADD COLUMN member INTEGER;
-- Not a foreign key: a reply stays one when the message that it answers is gone.
ALTER TABLE messages ADD COLUMN reply_to INTEGER;
ALTER TABLE messages ADD COLUMN is_edited INTEGER NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN reactions TEXT;
ALTER TABLE messages ADD COLUMN lifetime INTEGER;
ALTER TABLE messages ADD COLUMN expires_ms INTEGER;

-- Files have always had a tag that both sides know. Earlier texts get none.
UPDATE messages SET tag = first.tag FROM (
    SELECT min(message) AS message, files.tag FROM files JOIN messages ON id = message
    GROUP BY conversation, files.tag
) AS first WHERE id = first.message;
CREATE INDEX messages_by_tag ON messages (conversation, tag) WHERE tag IS NOT NULL;
CREATE INDEX messages_by_expiry ON messages (expires_ms) WHERE expires_ms IS NOT NULL;

-- `searchable` is the core's function of that name.
CREATE TABLE search_index (
    message      INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    conversation INTEGER NOT NULL,
    text         TEXT NOT NULL
) STRICT;
INSERT INTO search_index SELECT id, conversation, searchable(body) FROM messages WHERE kind IN (2, 3);

CREATE TABLE downloads (
    message INTEGER NOT NULL,
    copy    INTEGER NOT NULL,
    path    BLOB NOT NULL UNIQUE,
    size    INTEGER NOT NULL,
    digest  BLOB,
    is_due  INTEGER NOT NULL,
    PRIMARY KEY (message, copy)
) STRICT;
-- A name can come free and be taken again, so it belongs to the last file that had it.
INSERT INTO downloads SELECT max(message), 0, path, size, NULL, 0 FROM files WHERE path IS NOT NULL GROUP BY path;
