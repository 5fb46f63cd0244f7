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
        |$filter:pat_param| $condition:expr $(; ranked by |$by:ident| $rank:expr)?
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

            $(fn rank_column($by: &Self::Filter) -> Option<&'static str> {
                $rank
            })?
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
    amendments: "amendments", unerased: "unerased", identity: "identity",
    device_state: "device_state";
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
    timer_version: "timer_version", is_hidden: "is_hidden", uid: "uid", settings_ms: "settings_ms",
    clock: "clock";
    |filter| match filter {
        Contacts::All => when!("NOT is_hidden"),
        Contacts::Named(name) => when!("name = ? AND NOT is_hidden", name),
        Contacts::WithUid(uid) => when!("uid = ? AND NOT is_hidden", uid),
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
    MessageRow in "messages",
    [id: "id"] contact: "conversation", is_incoming: "is_incoming", state: "state", kind: "kind",
    author: "author", relayed_by: "relayed_by", time_ms: "time_ms", written: "written", body: "body",
    tag: "tag", member: "member", reply_to: "reply_to", reply_tag: "reply_tag", edited: "edited",
    position: "position", unsent: "unsent", reactions: "reactions",
    lifetime: "lifetime", expires_ms: "expires_ms";
    |filter| match filter {
        Messages::After(id) => when!("id > ?", id),
        Messages::Of(contact, ids) => {
            when!("conversation = ? AND id >= ? AND id < ?", contact, ids.start, ids.end)
        }
        Messages::Placed(contact, places) => when!(
            "conversation = ? AND (position, id) >= (?, ?) AND (position, id) < (?, ?)",
            contact,
            places.start.0,
            places.start.1,
            places.end.0,
            places.end.1
        ),
        Messages::Unread(contact, after) => when!(
            "conversation = ? AND id > ? AND is_incoming
             AND state IN ('receiving', 'received') AND kind != 255",
            contact,
            after
        ),
        Messages::Tagged(contact, tag) => when!("conversation = ? AND tag = ?", contact, tag),
        Messages::Expired(now_ms) => when!(
            "id IN (SELECT id FROM messages INDEXED BY messages_by_expiry WHERE expires_ms <= ?)",
            now_ms
        ),
        Messages::Disappearing => when!("lifetime IS NOT NULL"),
        Messages::Undelivered => when!("state IN ('queued', 'sent')"),
        Messages::Receiving => when!(
            "id IN (SELECT id FROM messages INDEXED BY incoming_files WHERE state = 'receiving')"
        ),
    };
    ranked by |filter| matches!(filter, Messages::Placed(..)).then_some("position")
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
    link: "link", number: "number", key: "key", digest: "digest", relay: "relay", keeps_bytes: "keeps_bytes";
    |filter| match filter {
        Files::All => when!("1"),
        Files::Tagged(tag) => when!("tag = ?", tag),
        Files::ComingBy(link) => when!("link = ? AND transferred < size", link),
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
    file_bytes: "file_bytes", kind: "kind", body: "body", written: "written", person: "person",
    is_relayed: "is_relayed";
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
        Outbox::AwaitedFor(message) => when!("message = ? AND person IS NOT NULL", message),
        Outbox::UnstoredFor(message) => {
            when!("message = ? AND is_stored = 0 AND person IS NOT NULL", message)
        }
        Outbox::ForLink(message, link) => when!("message = ? AND +recipient = ?", message, link),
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

table! {
    GroupRow in "groups",
    [contact: "conversation"] tag: "tag", welcomed_by: "welcomed_by", number: "number",
    shared_name: "shared_name", owner_key: "owner_key", since: "since";
    |filter| match filter {
        Groups::All => when!("1"),
        Groups::Tagged(tag) => when!("tag = ?", tag),
        Groups::WelcomedBy(friend) => when!("welcomed_by = ?", friend),
    }
}

table! {
    MemberRow in "members",
    [group: "conversation", number: "number"] rank: "rank", nickname: "nickname", key: "key",
    adder: "adder", is_admin: "is_admin", is_gone: "is_gone", last_posts: "last_posts",
    friend: "friend", is_offered: "is_offered", offer: "offer";
    |group| when!("conversation = ?", group)
}

table! {
    AmendmentRow in "amendments", [group: "conversation", hash: "hash"] record: "record";
    |group| when!("conversation = ?", group)
}

table! {
    PersonRow in "people",
    [contact: "conversation"] identity: "identity", safety_number: "safety_number", record: "record";
    |identity| when!("identity = ?", identity)
}

table! {
    LinkRow in "links",
    [contact: "conversation"] person: "person", role: "role", device: "device", name: "name",
    created_ms: "created_ms", is_greeted: "is_greeted", knows: "knows", has_pinned: "has_pinned",
    standing_place: "standing_place", is_sealed: "is_sealed";
    |filter| match filter {
        Links::All => when!("1"),
        Links::Of(person) => when!("person = ?", person),
        Links::Listeners => when!("role = 'listener'"),
    }
}

table! {
    HeldRow in "held", [id: "id"] link: "link", target: "target", time_ms: "time_ms", record: "record";
    |filter| match filter {
        Held::All => when!("1"),
        Held::From(link) => when!("link = ?", link),
        Held::For(target) => when!("target IS ?", target),
        Held::Before(time_ms) => when!("time_ms < ?", time_ms),
    }
}

table! {
    UploadRow in "uploads",
    [message: "message", link: "link"] person: "person", transferred: "transferred", number: "number",
    key: "key", outbox_id: "outbox_id";
    |filter| match filter {
        Uploads::Of(message) => when!("message = ?", message),
        Uploads::To(link) => when!("link = ?", link),
        Uploads::SentAs(id) => when!("outbox_id = ?", id),
    }
}

table! {
    SeenRow in "seen",
    [contact: "conversation", tag: "tag"] state: "state", hash: "hash", clock: "clock",
    additions: "additions";
    |filter| match filter {
        Seen::Of(contact) => when!("conversation = ?", contact),
        Seen::In(contact, state, clocks) => when!(
            "rowid IN (SELECT rowid FROM seen INDEXED BY unsettled WHERE state != 'settled'
                       AND conversation = ? AND state = ? AND clock >= ? AND clock < ?)",
            contact,
            state,
            clocks.start,
            clocks.end
        ),
    }
}
