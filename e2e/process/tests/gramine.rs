//! The node under Gramine.
