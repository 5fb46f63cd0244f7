//! `find`.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use pingpong_client::{
    Home,
    directory::{
        AddressBook, Entry, JobId, JobKind, Lookup, MAX_ADDRESS_BOOK_BYTES, Outcome, Warning,
    },
};
use pingpong_protocol::directory::PERIOD;
use serde::Serialize;

use super::{expect_client, wait, wording};
use crate::terminal::{json_line, note};

const LATER: &str = "`pingpong find --resume` shows the answers";
/// A search that takes longer says how long.
const SHORT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
pub(crate) struct Find {
    /// The names to look for
    #[arg(value_name = "NAME", group = "what")]
    names: Vec<String>,

    /// Look for all in an address book: a list, a CSV table or a vCard file, or - for standard input
    #[arg(long, value_name = "PATH", group = "what")]
    file: Option<PathBuf>,

    /// Show the latest search that was not seen to its end, and wait for the rest
    #[arg(long, group = "what", conflicts_with_all = ["names", "file"])]
    resume: bool,

    /// Stop all searches, and delete their answers
    #[arg(long, group = "what", conflicts_with_all = ["names", "file", "resume"])]
    cancel: bool,

    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    name: &'a str,
    found: bool,
    asked: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    vouched_by: Option<&'a str>,
    provisional: bool,
    warnings: &'a [Warning],
    #[serde(skip_serializing_if = "Option::is_none")]
    look_alike: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

impl Find {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        super::check(&home)?;
        let mut searches = home.jobs()?;
        searches.retain(|job| matches!(job.kind, JobKind::Search { .. }));
        if self.cancel {
            return Ok(searches.iter().try_for_each(|it| home.forget_job(it.id))?);
        }
        let job = match self.resume {
            true => searches.last().context("no search is left")?.id,
            false => self.start(&mut home)?,
        };
        let mut shown = 0;
        let show = |home: &Home| {
            for lookup in home.lookups(job, shown)? {
                let line = match self.json {
                    true => json_line(&Line::new(&lookup))?,
                    false => wording::lookup(&lookup),
                };
                writeln!(io::stdout(), "{line}")?;
                shown += 1;
            }
            Ok(())
        };
        wait(&mut home, job, LATER, show).map(drop)
    }

    fn start(&self, home: &mut Home) -> anyhow::Result<JobId> {
        let mut entries = Vec::from_iter(self.names.iter().map(|name| Entry::from(&**name)));
        let is_file = |name: &&String| name.contains(['.', '/']) && Path::new(name).is_file();
        if let Some(name) = self.names.iter().find(is_file) {
            note(format_args!(
                "{name} is taken as a name; `--file {name}` looks for the names in that file."
            ));
        }
        if let Some(path) = &self.file {
            let book = read_address_book(path)?;
            wording::left_out(&book).into_iter().for_each(note);
            entries.extend(book.entries);
        }
        expect_client(home)?;
        let job = home.find_names(&entries)?;
        let session = home.status()?.session;
        let round_ms = session.map_or(home.profile().round_ms, |session| session.round_ms);
        let time = Duration::from_millis(entries.len() as u64 * PERIOD * u64::from(round_ms));
        if time > SHORT {
            note(format_args!(
                "{} names take about {} min, since lookups leave at a fixed rate. After Ctrl-C the \
                 search goes on; {LATER}.",
                entries.len(),
                time.as_secs().div_ceil(60),
            ));
        }
        Ok(job)
    }
}

/// An error names the file.
pub(crate) fn read_address_book(path: &Path) -> anyhow::Result<AddressBook> {
    let read = || {
        let source: Box<dyn Read> = match path == Path::new("-") {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path)?),
        };
        let mut bytes = Vec::new();
        (source.take(MAX_ADDRESS_BOOK_BYTES as u64 + 1)).read_to_end(&mut bytes)?;
        anyhow::Ok(AddressBook::parse(&bytes)?)
    };
    read().with_context(|| path.display().to_string())
}

impl<'a> Line<'a> {
    fn new(lookup: &'a Lookup) -> Self {
        let (person, look_alike, error) = match &lookup.outcome {
            Outcome::Found(person) => (Some(person), None, None),
            Outcome::NotFound => (None, None, None),
            Outcome::LookAlike(other) => (None, Some(&**other), None),
            Outcome::Unreadable => (None, None, Some("its record cannot be read")),
            Outcome::NotAName(why) => (None, None, Some(&**why)),
        };
        Self {
            name: &lookup.name,
            found: person.is_some(),
            asked: &lookup.asked,
            label: lookup.label.as_deref(),
            vouched_by: person.and_then(|it| it.vouched_by.as_deref()),
            provisional: person.is_some_and(|it| it.is_provisional),
            warnings: person.map_or(&[], |it| &it.warnings),
            look_alike,
            error,
        }
    }
}
