-- From schema 2 to 3: devices, backups, signed groups, and what is done to a message after it is sent.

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
ALTER TABLE messages ADD COLUMN reply_tag BLOB;
ALTER TABLE messages ADD COLUMN edited INTEGER;
-- Earlier messages all have the lowest, and so keep the order of their ids.
ALTER TABLE messages ADD COLUMN position INTEGER NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN unsent BLOB;
CREATE INDEX messages_by_position ON messages (conversation, position);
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

ALTER TABLE account ADD COLUMN identity BLOB;
ALTER TABLE account ADD COLUMN device_state TEXT NOT NULL DEFAULT 'linked';
-- A backup is no device, and never goes online.
ALTER TABLE account ADD COLUMN is_backup INTEGER NOT NULL DEFAULT 0;

ALTER TABLE conversations ADD COLUMN is_hidden INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN uid BLOB NOT NULL DEFAULT x'';
ALTER TABLE conversations ADD COLUMN settings_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN clock INTEGER NOT NULL DEFAULT 0;
UPDATE conversations SET uid = ifnull((SELECT tag FROM groups WHERE conversation = id), randomblob(8));
CREATE INDEX conversations_by_uid ON conversations (uid);

-- In these, conversation 0 is the user.
CREATE TABLE people (
    conversation  INTEGER PRIMARY KEY,
    identity      BLOB,
    safety_number TEXT,
    record        BLOB NOT NULL
) STRICT;
CREATE INDEX people_by_identity ON people (identity);

CREATE TABLE links (
    conversation   INTEGER PRIMARY KEY,
    person         INTEGER NOT NULL,
    role           TEXT NOT NULL DEFAULT 'device',
    device         BLOB,
    name           TEXT,
    created_ms     INTEGER NOT NULL DEFAULT 0,
    is_greeted     INTEGER NOT NULL DEFAULT 0,
    knows          BLOB NOT NULL DEFAULT x'',
    has_pinned     INTEGER NOT NULL DEFAULT 0,
    standing_place BLOB,
    is_sealed      INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX links_by_person ON links (person);
INSERT INTO links (conversation, person) SELECT conversation, conversation FROM friends;

CREATE TABLE seen (
    conversation INTEGER NOT NULL,
    tag          BLOB NOT NULL,
    state        TEXT NOT NULL,
    hash         BLOB NOT NULL,
    clock        INTEGER NOT NULL,
    additions    INTEGER NOT NULL,
    PRIMARY KEY (conversation, tag)
) STRICT;
CREATE INDEX unsettled ON seen (conversation, state, clock) WHERE state != 'settled';
INSERT INTO seen SELECT conversation, tag, 'settled', zeroblob(16), 0, 0 FROM messages WHERE tag IS NOT NULL;

CREATE TABLE held (
    id      INTEGER PRIMARY KEY,
    link    INTEGER NOT NULL,
    target  BLOB,
    time_ms INTEGER NOT NULL,
    record  BLOB NOT NULL
) STRICT;
CREATE INDEX held_by_target ON held (target);

ALTER TABLE outbox ADD COLUMN person INTEGER;
ALTER TABLE outbox ADD COLUMN is_relayed INTEGER NOT NULL DEFAULT 0;
UPDATE outbox SET person = recipient WHERE message IS NOT NULL;

-- A file can go to many devices, so what belongs to one transfer moves out of its row.
CREATE TABLE uploads (
    message     INTEGER NOT NULL,
    link        INTEGER NOT NULL,
    person      INTEGER,
    transferred INTEGER NOT NULL,
    number      INTEGER,
    key         BLOB,
    outbox_id   INTEGER,
    PRIMARY KEY (message, link)
) STRICT;
CREATE INDEX uploads_by_outbox_id ON uploads (outbox_id);
INSERT INTO uploads
SELECT message, conversation, conversation, transferred, iif(key IS NULL, NULL, number), key, outbox_id
FROM files JOIN messages ON id = message
WHERE NOT is_incoming AND state IN ('queued', 'sent') AND number IS NOT NULL AND size > 0;
DROP INDEX files_by_outbox_id;
ALTER TABLE files DROP COLUMN outbox_id;
ALTER TABLE files ADD COLUMN link INTEGER;
ALTER TABLE files ADD COLUMN digest BLOB;
ALTER TABLE files ADD COLUMN relay BLOB;
ALTER TABLE files ADD COLUMN keeps_bytes INTEGER NOT NULL DEFAULT 0;
UPDATE files SET link = conversation, keeps_bytes = 1 FROM messages WHERE id = message AND is_incoming;
UPDATE files SET number = NULL, key = NULL WHERE link IS NULL;
CREATE INDEX unfinished_files ON files (link) WHERE transferred < size;

CREATE TABLE amendments (
    conversation INTEGER NOT NULL,
    hash         BLOB NOT NULL,
    record       BLOB NOT NULL,
    PRIMARY KEY (conversation, hash)
) STRICT;

-- A group's members stay as they are until its owner has signed a roster, and the owner gets a row.
ALTER TABLE members ADD COLUMN rank INTEGER NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN key BLOB;
ALTER TABLE members ADD COLUMN adder INTEGER NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN is_admin INTEGER NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN is_gone INTEGER NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN last_posts BLOB;
ALTER TABLE members ADD COLUMN is_offered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN offer BLOB;
UPDATE members SET rank = number;
INSERT INTO members (conversation, number, nickname, friend, is_admin)
SELECT conversation, 0, '', owner, 1 FROM groups;
UPDATE groups SET number = 0 WHERE is_ours;
ALTER TABLE groups DROP COLUMN is_ours;
ALTER TABLE groups RENAME COLUMN owner TO welcomed_by;
ALTER TABLE groups ADD COLUMN owner_key BLOB;
ALTER TABLE groups ADD COLUMN since INTEGER NOT NULL DEFAULT 0;
