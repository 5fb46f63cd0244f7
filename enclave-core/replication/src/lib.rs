//! What only nodes need: layouts, an entry's batches and their answers, commit watermarks, and
//! transfers between backends and between the directory's copies.
//!
//! Batches are cut from clients' frames, so the enclave's view of those frames is here too. Every
//! secret that this crate looks into is a [`pingpong_oblivious::Word`].

#![forbid(unsafe_code)]

mod answer;
mod batch;
pub mod directory;
mod layout;
mod secret;
mod transfer;
mod watermark;
mod wire;

pub use answer::{Answer, Cursor, Form, Outcome, StoreAnswer, WatchAnswer};
pub use batch::{Batch, NotifyBatch, Stamp, StoreBatch, Uploads, Watcher, Work, Writer};
pub use layout::{HomeShards, Layout, LayoutError, Shard, Stage};
pub use secret::{
    digest::{follow_digest, merge_view, pack_view, take_digest, take_leap},
    header::Header,
    notification::SecretNotification,
    reply::{SecretLaneReply, SecretReply},
    request::{FromClient, SecretLaneRequest, SecretRequest},
    sign_up::SignUpTokens,
};
pub use transfer::{
    MailboxLabel, MailboxPage, PageRequest, RingPage, RingRun, SourceStatus, TransferRequest,
    TransferResponse, VersionVector,
};
pub use watermark::{EntryId, ReplicaStatus, Watermark};
