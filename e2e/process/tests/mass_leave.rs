//! Many clients leaving at once.
