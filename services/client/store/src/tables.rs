//! Each row's table and columns, and each filter as a condition.

mod column;

use pingpong_client_core::storage::*;
use rusqlite::types::Value;

use self::column::{Column, Read};
use crate::sql::{Condition, SqlRow};

/// `field: "column"`, with the key's in brackets. A table of one row has the key `id = 1`.
macro_rules! table {
    (
        $row:ident in $table:literal $(requires $required:expr)?,
        [$($key:ident: $key_column:literal),*] $($field:ident: $column:literal),*;
        |$filter:pat_param| $condition:expr
    ) => {
        impl SqlRow for $row {
            const TABLE: &str = $table;
            const KEY_COLUMNS: usize = table!(@count $($key)*);
            const COLUMNS: &[&str] = table!(@columns [$($key_column)*] $($column)*);
            $(const REQUIRED: [&str; 2] = $required;)?

            fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
                let mut index = Self::COLUMNS.len() - [$($key_column,)* $($column),*].len();
                let mut next = || (index, index += 1).0;
                Ok(Self {
                    $($key: row.get::<_, Read<_>>(next())?.0,)*
                    $($field: row.get::<_, Read<_>>(next())?.0,)*
                })
            }

            fn values(&self) -> Vec<Value> {
                let mut values = Self::key_values(self.key());
                values.extend([$(self.$field.to_value()),*]);
                values
            }

            #[allow(unused_parens)]
            fn key_values(($($key),*): Self::Key) -> Vec<Value> {
                table!(@key $($key)*)
            }

            fn condition($filter: &Self::Filter) -> Condition {
                $condition
            }
        }
    };
    (@count) => { 1 };
    (@count $($key:ident)+) => { [$(stringify!($key)),+].len() };
    (@columns [] $($column:literal)*) => { &["id", $($column),*] };
    (@columns [$($key:literal)+] $($column:literal)*) => { &[$($key,)+ $($column),*] };
    (@key) => { vec![Value::Integer(1)] };
    (@key $($key:ident)+) => { vec![$($key.to_value()),+] };
}

macro_rules! when {
    ($sql:literal $(, $value:expr)*) => { ($sql, vec![$($value.to_value()),*]) };
}

table! {
    // The profile is a `Setting`, which is written in the same transaction.
    AccountRow in "account" requires [", profile", ", ''"],
    [] secret: "secret", mailbox_key: "mailbox_key", counter: "counter", revision: "revision",
    generation: "generation", sign_up_token: "sign_up_token", wants_file_lane: "wants_file_lane",
    amendments: "amendments", unerased: "unerased";
    |All| when!("1")
}

table! {
    StatusRow in "status", [] record: "record";
    |All| when!("1")
}

table! {
    PlaceRow in "places", [index: "position"] generation: "generation", state: "state";
    |All| when!("1")
}

table! {
    ContactRow in "conversations",
    [id: "id"] name: "name", standing: "standing", read_up_to: "read_up_to", files_sent: "files_sent",
    is_muted: "is_muted", verification: "verification", lifetime: "lifetime",
    timer_version: "timer_version";
    |filter| match filter {
        Contacts::All => when!("1"),
        Contacts::Named(name) => when!("name = ?", name),
    }
}

table! {
    FriendRow in "friends", [id: "id"] contact: "conversation", record: "record";
    |filter| match filter {
        Friends::After(id) => when!("id > ?", id),
        Friends::Of(contact) => when!("conversation = ?", contact),
    }
}

table! {
    AcceptedInvitationRow in "accepted_invitations",
    [fingerprint: "fingerprint"] contact: "conversation";
    |All| when!("1")
}

table! {
    GroupRow in "groups",
    [contact: "conversation"] tag: "tag", is_ours: "is_ours", owner: "owner", number: "number",
    shared_name: "shared_name";
    |filter| match filter {
        Groups::Ours => when!("is_ours"),
        Groups::OwnedBy(friend) => when!("owner = ?", friend),
    }
}

table! {
    MemberRow in "members",
    [group: "conversation", number: "number"] nickname: "nickname", friend: "friend";
    |group| when!("conversation = ?", group)
}

table! {
    MessageRow in "messages",
    [id: "id"] contact: "conversation", is_incoming: "is_incoming", state: "state", kind: "kind",
    author: "author", relayed_by: "relayed_by", time_ms: "time_ms", written: "written", body: "body",
    tag: "tag", member: "member", reply_to: "reply_to", is_edited: "is_edited", reactions: "reactions",
    lifetime: "lifetime", expires_ms: "expires_ms";
    |filter| match filter {
        Messages::After(id) => when!("id > ?", id),
        Messages::Of(contact, ids) => {
            when!("conversation = ? AND id >= ? AND id < ?", contact, ids.start, ids.end)
        }
        Messages::Unread(contact, after) => when!(
            "conversation = ? AND id > ? AND state IN ('receiving', 'received') AND kind != 255",
            contact,
            after
        ),
        Messages::Tagged(contact, tag) => when!("conversation = ? AND tag = ?", contact, tag),
        Messages::Expired(now_ms) => when!(
            "id IN (SELECT id FROM messages INDEXED BY messages_by_expiry WHERE expires_ms <= ?)",
            now_ms
        ),
        Messages::Receiving => when!(
            "id IN (SELECT id FROM messages INDEXED BY incoming_files WHERE state = 'receiving')"
        ),
        Messages::ReceivingFrom(contact) => when!(
            "id IN (SELECT id FROM messages INDEXED BY incoming_files
                    WHERE state = 'receiving' AND conversation = ?)",
            contact
        ),
        Messages::OfferedBy(contact) => when!("conversation = ? AND state = 'offered'", contact),
    }
}

table! {
    SearchRow in "search_index", [message: "message"] contact: "conversation", text: "text";
    |filter| match filter {
        Search::Of(contact) => when!("conversation = ?", contact),
        Search::Containing(word, below) => when!("message < ? AND instr(text, ?)", below, word),
    }
}

table! {
    DownloadRow in "downloads",
    [message: "message", copy: "copy"] path: "path", size: "size", digest: "digest", is_due: "is_due";
    |filter| match filter {
        Downloads::Of(message) => when!("message = ?", message),
        Downloads::At(path) => when!("path = ?", path),
        Downloads::Due => when!("is_due"),
    }
}

table! {
    FileRow in "files",
    [message: "message"] tag: "tag", size: "size", transferred: "transferred", path: "path",
    number: "number", key: "key", outbox_id: "outbox_id";
    |filter| match filter {
        Files::All => when!("1"),
        Files::Tagged(tag) => when!("tag = ?", tag),
        Files::SentAs(id) => when!("outbox_id = ?", id),
        Files::Unfinished => when!("transferred < size"),
        Files::Unsaved => when!("path IS NULL AND transferred = size"),
    }
}

table! {
    FilePartRow in "file_parts", [message: "message", position: "position"] bytes: "bytes";
    |FileParts(message, starts)| {
        when!("message = ? AND position >= ? AND position < ?", message, starts.start, starts.end)
    }
}

table! {
    OutboxRow in "outbox",
    [id: "id"] recipient: "recipient", message: "message", is_stored: "is_stored", rank: "rank",
    file_bytes: "file_bytes", kind: "kind", body: "body", written: "written";
    |filter| match filter {
        Outbox::After(id) => when!("id > ?", id),
        Outbox::To(recipient) => when!("recipient = ?", recipient),
        Outbox::Immediate(recipient) => when!("recipient = ? AND rank = 0", recipient),
        Outbox::ImmediateOfKind(recipient, kind) => {
            when!("recipient = ? AND rank = 0 AND kind = ?", recipient, kind)
        }
        // `rank > 0` lets SQLite use the index of deferred entries.
        Outbox::Deferred(recipient, rank, ids) => when!(
            "recipient = ? AND rank = ? AND rank > 0 AND body IS NOT NULL AND id >= ? AND id < ?",
            recipient,
            rank,
            ids.start,
            ids.end
        ),
        Outbox::For(message) => when!("message = ?", message),
        Outbox::UnstoredFor(message) => when!("message = ? AND is_stored = 0", message),
        Outbox::OfKindFor(message, kind) => when!("message = ? AND kind = ?", message, kind),
        Outbox::Starting(kind, start) => {
            when!("kind = ? AND substr(body, 1, length(?)) = ?", kind, start, start)
        }
    }
}

table! {
    OutgoingFragmentRow in "outgoing_fragments",
    [friend: "friend", sequence: "sequence"] bytes: "bytes", last: "last", outbox_id: "outbox_id";
    |Fragments(friend, below)| when!("friend = ? AND sequence < ?", friend, below)
}

table! {
    IncomingFragmentRow in "incoming_fragments",
    [friend: "friend", sequence: "sequence"] bytes: "bytes", last: "last";
    |Fragments(friend, below)| when!("friend = ? AND sequence < ?", friend, below)
}

table! {
    IncomingChunkRow in "incoming_chunks", [friend: "friend", position: "position"] sealed: "sealed";
    |friend| when!("friend = ?", friend)
}

table! {
    UnaskedRow in "unasked_files", [contact: "conversation", hour: "hour"] bytes: "bytes";
    |contact| when!("conversation = ?", contact)
}

table! {
    RunRow in "runs", [id: "id"] run: "run";
    |All| when!("1")
}

table! {
    ReadLogRow in "read_logs", [lane: "lane"] seed: "seed", bookmark: "bookmark";
    |All| when!("1")
}

table! {
    ReadRow in "reads",
    [lane: "lane", number: "number"] key: "key", owner: "owner", friend: "friend",
    is_hello: "is_hello", slot: "slot";
    |Reads(lane, numbers)| {
        when!("lane = ? AND number >= ? AND number < ?", lane, numbers.start, numbers.end)
    }
}
