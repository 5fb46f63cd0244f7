//! `directory-service`: what one copy of the directory takes to serve requests, and to fill another.

use std::{cell::Cell, fmt, fs::File, io, os::unix::fs::FileExt, path::PathBuf, time::Duration};

use anyhow::Context;
use pingpong_directory::{Directory, Import, Policy, Sizes, Volume};
use pingpong_protocol::directory::{DUMMY_ASK, PERIOD};
use serde::Serialize;

use crate::cpu_time::timed;

/// Enough to have written every page near the cache, so that it is read as well.
const REQUESTS: u32 = 20_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The accounts that the directory has room for
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    capacity: u32,
    /// The accounts that it holds [default: its capacity]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    accounts: Option<u32>,
    /// Each copy's cache
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u64).range(0..=1 << 30))]
    cache_mib: u64,
    /// Where the copies' files go. They have no names, and are gone when the run ends
    #[arg(long, default_value_os_t = std::env::temp_dir())]
    dir: PathBuf,
}

/// Times are CPU time, the kernel's included. Requests are dummies, which cost what any other does.
#[derive(Serialize)]
pub(crate) struct Report {
    capacity: u32,
    accounts: u32,
    cache_mib: u64,
    request_us: f64,
    /// The clients that one core keeps up with, at rounds of a second.
    clients: u64,
    export_seconds: f64,
    import_seconds: f64,
    /// The furthest that the new copy wrote into its volume.
    peak_volume_bytes: u64,
}

/// A file, and the furthest that it has been written.
struct Measured<'a>(File, &'a Cell<u64>);

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    let accounts = args.accounts.unwrap_or(args.capacity);
    let sizes = Sizes {
        accounts: args.capacity,
        cache_bytes: args.cache_mib << 20,
    };
    let (unused, peak, rng) = (Cell::new(0), Cell::new(0), &mut rand::rng());
    let file = || {
        tempfile::tempfile_in(&args.dir)
            .with_context(|| format!("cannot make a file in {}", args.dir.display()))
    };
    let id = |number: u32| u128::from(number % accounts).to_le_bytes();
    let mut source = Directory::new(
        sizes,
        Policy::new([0; 32]),
        0,
        Measured(file()?, &unused),
        rng,
    )?;
    (0..accounts).try_for_each(|number| source.admit(id(number)))?;

    let [mut exporting, mut importing, mut serving] = [Duration::ZERO; 3];
    let mut messages = source.export();
    let header = messages.next().context("an export has a header")??;
    let mut import = Import::new(sizes, &header, Measured(file()?, &peak), rng)?;
    while let Some(message) = timed(&mut exporting, || messages.next()).transpose()? {
        timed(&mut importing, || import.push(&message))?;
    }
    drop(source);
    let mut copy = timed(&mut importing, || import.finish())?;
    timed(&mut serving, || {
        (0..REQUESTS).try_for_each(|number| copy.serve(id(number), 0, &DUMMY_ASK).map(drop))
    })?;

    let request = serving.as_secs_f64() / f64::from(REQUESTS);
    Ok(Report {
        capacity: args.capacity,
        accounts,
        cache_mib: args.cache_mib,
        request_us: request * 1e6,
        clients: (PERIOD as f64 / request) as u64,
        export_seconds: exporting.as_secs_f64(),
        import_seconds: importing.as_secs_f64(),
        peak_volume_bytes: peak.get(),
    })
}

impl Volume for Measured<'_> {
    fn read(&mut self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.0.read_exact_at(bytes, offset)
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.1.set(self.1.get().max(offset + bytes.len() as u64));
        self.0.write_all_at(bytes, offset)
    }

    fn truncate(&mut self, offset: u64) -> io::Result<()> {
        self.0.set_len(offset)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} of {} accounts behind {} MiB, CPU time:",
            self.accounts, self.capacity, self.cache_mib
        )?;
        writeln!(
            f,
            "  a request takes {:.0} µs, which is {} clients at rounds of 1 s",
            self.request_us, self.clients
        )?;
        write!(
            f,
            "  a new copy takes {:.1} s to export and {:.1} s to import, and {} MiB of its volume",
            self.export_seconds,
            self.import_seconds,
            self.peak_volume_bytes >> 20
        )
    }
}
