//! The cause of a failure that another library has reported.

use std::{error::Error, fmt, iter, sync::Arc};

/// Prints as one safe line, and keeps the error that it came from.
#[derive(Clone, Debug)]
pub struct Cause {
    words: String,
    error: Option<Arc<dyn Error + Send + Sync>>,
}

impl Cause {
    /// The library's own error, with its sources. `None` if there was none, as for a timeout.
    pub fn error(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.error.as_deref()
    }

    /// In the words of the innermost error, since the outer ones say no more than "transport error".
    pub(crate) fn root_of(error: impl Error + Send + Sync + 'static) -> Self {
        let outer: &(dyn Error + 'static) = &error;
        let root = iter::successors(Some(outer), |&error| error.source()).last();
        Self::worded(root.unwrap_or(outer).to_string(), error)
    }

    pub(crate) fn worded(words: String, error: impl Error + Send + Sync + 'static) -> Self {
        Self {
            error: Some(Arc::new(error)),
            ..Self::said(&words)
        }
    }

    /// A server's words may be among them, so control characters are spelled out.
    pub(crate) fn said(words: &str) -> Self {
        let spell = |character: char| match character.is_control() {
            true => character.escape_default().to_string(),
            false => character.into(),
        };
        Self {
            words: words.chars().map(spell).collect(),
            error: None,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words)
    }
}

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        self.words == other.words
    }
}

impl Eq for Cause {}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn a_cause_prints_on_one_line_and_gives_its_error_back() {
        let cause = Cause::root_of(io::Error::new(io::ErrorKind::TimedOut, "late\nonline"));
        assert_eq!(cause.to_string(), "late\\nonline");
        let error = cause.error().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    }
}
