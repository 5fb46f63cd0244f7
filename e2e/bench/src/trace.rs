//! Reads a trace: lines of `sender receiver time`.

use std::{collections::HashMap, fs, hash::Hash, path::Path};

use anyhow::{Context, bail, ensure};
use pingpong_client_core::text;

const HOUR: f64 = 3600.0;

/// Messages in order of time, between users numbered from 0.
#[derive(Debug, PartialEq)]
pub(crate) struct Trace {
    pub(crate) users: usize,
    pub(crate) messages: Vec<Message>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Message {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) time: f64,
}

impl Trace {
    /// [`Self::parse`] for a file in UTF-8 or UTF-16.
    pub(crate) fn read(path: &Path, limit: usize) -> anyhow::Result<Self> {
        let read = || Self::decode(&fs::read(path)?, limit);
        read().with_context(|| path.display().to_string())
    }

    fn decode(bytes: &[u8], limit: usize) -> anyhow::Result<Self> {
        Self::parse(&text::decode(bytes)?, limit)
    }

    /// Keeps the earliest `limit` messages. Fields may be parted by spaces, tabs, commas or
    /// semicolons. Blank lines and lines that start with `#` or `%` are passed over. A header that
    /// names the three columns says where they are.
    pub(crate) fn parse(text: &str, limit: usize) -> anyhow::Result<Self> {
        let mut rows = Vec::new();
        let mut may_be_header = true;
        let mut header = None;
        for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
            let fields = line
                .split([' ', '\t', ',', ';'])
                .map(|field| field.trim_matches('"'));
            let fields: Vec<_> = fields.filter(|field| !field.is_empty()).collect();
            if fields
                .first()
                .is_none_or(|first| first.starts_with(['#', '%']))
            {
                continue;
            }
            let is_header =
                std::mem::take(&mut may_be_header) && !line.contains(|c: char| c.is_ascii_digit());
            if is_header {
                header = columns(&fields).map(|columns| (columns, fields.len()));
                continue;
            }
            let fields = match header {
                Some((columns, width)) if width == fields.len() => {
                    columns.map(|at| fields[at]).into()
                }
                _ => fields,
            };
            rows.push(row(&fields).with_context(|| format!("line {number}"))?);
        }
        ensure!(!rows.is_empty(), "it holds no messages");
        rows.sort_by(|a, b| a.2.total_cmp(&b.2));
        rows.truncate(limit);
        Ok(Self::numbered(rows))
    }

    /// The 3,600 seconds with the most messages, and only their users.
    pub(crate) fn busiest_hour(&self) -> Self {
        let hour_from = |first: usize| {
            let rest = &self.messages[first..];
            &rest[..rest.partition_point(|message| message.time - rest[0].time < HOUR)]
        };
        let hours = (0..self.messages.len()).rev().map(hour_from);
        let busiest = hours.max_by_key(|hour| hour.len()).unwrap_or_default();
        Self::numbered(busiest.iter().map(|it| (it.from, it.to, it.time)))
    }

    fn numbered<User: Eq + Hash>(rows: impl IntoIterator<Item = (User, User, f64)>) -> Self {
        let mut numbers = HashMap::new();
        let mut number = |user| {
            let next = numbers.len();
            *numbers.entry(user).or_insert(next)
        };
        let messages = rows.into_iter().map(|(from, to, time)| Message {
            from: number(from),
            to: number(to),
            time,
        });
        let messages = messages.collect();
        Self {
            users: numbers.len(),
            messages,
        }
    }
}

/// Where a header has the sender, the receiver and the time.
fn columns(header: &[&str]) -> Option<[usize; 3]> {
    let find = |names: &[&str]| {
        (header.iter()).position(|field| names.iter().any(|name| field.eq_ignore_ascii_case(name)))
    };
    Some([
        find(&["sender", "from", "source", "src"])?,
        find(&["receiver", "recipient", "to", "target", "dst"])?,
        find(&["time", "timestamp", "unixts"])?,
    ])
}

fn row(fields: &[&str]) -> anyhow::Result<(String, String, f64)> {
    let &[from, to, time] = fields else {
        bail!(
            "expected `sender receiver time`, and found {} fields",
            fields.len()
        );
    };
    ensure!(
        from != to,
        "user {from:?} writes to themselves, which PingPong cannot replay"
    );
    let parsed = time.parse().ok().filter(|time: &f64| time.is_finite());
    let time = parsed.with_context(|| format!("the time {time:?} is not a number"))?;
    Ok((from.into(), to.into(), time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_reads_the_same_however_it_was_saved() {
        let messages = [(0, 1, 10.0), (1, 2, 20.0), (1, 0, 20.0)];
        let expected = Trace {
            users: 3,
            messages: messages
                .map(|(from, to, time)| Message { from, to, time })
                .into(),
        };
        for text in [
            "7 8 10\n8 9 20\n8 7 20",
            "\u{feff}sender,receiver,time\r\n7,8,10\r\n\r\n8, 9, 20\r\n\"8\",\"7\",\"20\"\r\n,,\r\n",
            "# 3 users\n8\t9\t20\n8\t7\t20.0\n7\t8\t10\n",
            "Time,id,To,From\n10,a,8,7\n20,b,9,8\n20,c,7,8\n",
            "ann;bo;10\rbo;cy;20\rbo;ann;20\r",
        ] {
            let trace = Trace::decode(text.as_bytes(), usize::MAX).unwrap();
            assert_eq!(trace, expected, "{text:?}");
        }
    }

    #[test]
    fn a_limit_keeps_the_earliest_messages_and_only_their_users() {
        let trace = Trace::parse("3 4 9\n1 2 5\n", 1).unwrap();
        assert_eq!((trace.users, trace.messages[0].time), (2, 5.0));
    }

    #[test]
    fn the_busiest_hour_may_start_at_any_message() {
        let parse = |text| Trace::parse(text, usize::MAX).unwrap();
        let trace = parse("1 2 0\n3 4 3000\n4 3 4000\n3 5 6599\n1 2 6600");
        assert_eq!(trace.busiest_hour(), parse("3 4 3000\n4 3 4000\n3 5 6599"));
    }

    #[test]
    fn a_bad_line_is_named_with_its_fault() {
        let error = |text| format!("{:#}", Trace::parse(text, usize::MAX).unwrap_err());
        assert_eq!(
            error("1 2 3\n\n1 2 noon"),
            "line 3: the time \"noon\" is not a number"
        );
        assert_eq!(
            error("1 2"),
            "line 1: expected `sender receiver time`, and found 2 fields"
        );
        assert!(error("1 1 5").contains("themselves"));
        assert_eq!(error("\n# nothing\n"), "it holds no messages");
    }
}
