//! A client whose disk fills up.
