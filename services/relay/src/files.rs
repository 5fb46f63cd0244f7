//! Reads a key, a roster or a member file as an editor may have saved it.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, ensure};
use pingpong_relay_core::FileError;
use zeroize::Zeroizing;

/// Several times the longest roster.
const MAX_FILE_BYTES: usize = 1 << 20;

/// Parses a file in UTF-8, or in UTF-16 if a byte order mark says so. An error names the file.
pub fn read_file<T>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, FileError>,
) -> anyhow::Result<T> {
    let read = || {
        let mut bytes = Zeroizing::new(Vec::new());
        (File::open(path)?.take(MAX_FILE_BYTES as u64 + 1)).read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= MAX_FILE_BYTES, "it is longer than 1 MiB");
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_damaged, "it is not text; save it as UTF-8");
        Ok(parse(&Zeroizing::new(text.into_owned()))?)
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_with_no_end_is_refused() {
        let refusal = read_file("/dev/zero".as_ref(), |_| Ok(())).unwrap_err();
        assert_eq!(
            format!("{refusal:#}"),
            "cannot use /dev/zero: it is longer than 1 MiB"
        );
    }
}
