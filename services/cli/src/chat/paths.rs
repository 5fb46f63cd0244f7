//! Paths as people type them, and as terminals write the files that are dropped on them.
//!
//! One text can be read in several ways: `it's here.png` is a name, and `'a b' c` is two. The first
//! reading whose paths all exist is taken.

use std::{env, ffi::OsString, fs, os::unix::ffi::OsStringExt, path::PathBuf};

use anyhow::{Context, ensure};
use percent_encoding::percent_decode_str;

/// How a path or a URI starts, unless it is relative.
const STARTS: [&str; 3] = ["/", "~/", "file:/"];

/// The files that `typed` names. Fails unless every one is there.
pub(super) fn files(typed: &str) -> anyhow::Result<Vec<PathBuf>> {
    let paths = existing(typed).unwrap_or_else(|| typed.lines().flat_map(read).collect());
    for path in &paths {
        let file = fs::metadata(path).with_context(|| path.display().to_string())?;
        ensure!(
            !file.is_dir(),
            "{} is a folder; pack it into a file first",
            path.display()
        );
        // A device or a pipe may never end.
        ensure!(file.is_file(), "{} is not a file", path.display());
    }
    Ok(paths)
}

/// The folder that `typed` names, which need not exist.
pub(super) fn folder(typed: &str) -> PathBuf {
    let read = <[PathBuf; 1]>::try_from(read(typed));
    read.map_or_else(|_| path(typed), |[path]| path)
}

/// The paths on one line. If some are missing, the reading that the text's own marks point to.
fn read(line: &str) -> Vec<PathBuf> {
    let line = line.trim();
    if line.is_empty() {
        return Vec::new();
    }
    let is_quoted = line.starts_with(['\'', '"']) || line.contains('\\');
    let quoted = || shell_words(line).filter(|_| is_quoted);
    (existing(line).or_else(quoted)).unwrap_or_else(|| side_by_side(line))
}

fn existing(typed: &str) -> Option<Vec<PathBuf>> {
    let one = |text: &str| vec![path(text)];
    let inside = |quote| typed.strip_prefix(quote)?.strip_suffix(quote);
    let readings = [
        Some(one(typed)),
        shell_words(typed),
        // Some terminals add quotes, or escape spaces, and leave an apostrophe as it is.
        inside('\'').map(|text| text.split("' '").map(path).collect()),
        inside('"').map(|text| text.split("\" \"").map(path).collect()),
        Some(side_by_side(typed)),
        Some(side_by_side(&typed.replace("\\ ", " "))),
    ];
    let exist = |paths: &Vec<PathBuf>| !paths.is_empty() && paths.iter().all(|it| it.exists());
    readings.into_iter().flatten().find(exist)
}

fn shell_words(typed: &str) -> Option<Vec<PathBuf>> {
    // A word that starts with # would begin a comment, and take this last word with it.
    let mut words = shlex::split(&format!("{} end", typed.replace('\n', " ")))?;
    words.pop_if(|last| last == "end")?;
    Some(words.iter().map(|word| path(word)).collect())
}

/// Paths with no quoting, cut at each space that is followed by the start of another.
fn side_by_side(typed: &str) -> Vec<PathBuf> {
    let (mut paths, mut start) = (Vec::new(), 0);
    for (at, _) in typed.match_indices(' ') {
        if STARTS.iter().any(|it| typed[at + 1..].starts_with(it)) {
            paths.push(path(typed[start..at].trim_end()));
            start = at + 1;
        }
    }
    paths.push(path(&typed[start..]));
    paths
}

/// One path, with `~` or as a URI.
fn path(text: &str) -> PathBuf {
    let in_home = || {
        let rest = (text == "~").then_some("").or(text.strip_prefix("~/"))?;
        Some(env::home_dir()?.join(rest.trim_start_matches('/')))
    };
    (from_uri(text).or_else(in_home)).unwrap_or_else(|| text.into())
}

/// `None` for another machine's file, since the same path here is not that file.
fn from_uri(text: &str) -> Option<PathBuf> {
    let mut rest = text.strip_prefix("file:")?;
    if let Some(after) = rest.strip_prefix("//") {
        let host;
        (host, rest) = after.split_at(after.find('/')?);
        let here = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let mut names = ["", "localhost", here.trim()].into_iter();
        names.find(|name| name.eq_ignore_ascii_case(host))?;
    }
    Some(OsString::from_vec(percent_decode_str(rest).collect()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A folder with these files, and its path.
    fn folder_with(names: &[&str]) -> (tempfile::TempDir, String) {
        let folder = tempfile::tempdir().unwrap();
        for name in names {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let root = folder.path().display().to_string();
        (folder, root)
    }

    /// `@` in `typed` stands for the folder.
    #[track_caller]
    fn assert_names(typed: &str, names: &[&str]) {
        let (folder, root) = folder_with(names);
        let found = files(&typed.replace('@', &root)).map_err(|error| format!("{error:#}"));
        let expected = names.iter().map(|name| folder.path().join(name)).collect();
        assert_eq!(found, Ok(expected), "{typed}");
    }

    #[test]
    fn a_dropped_file_is_found_however_the_terminal_writes_it() {
        for typed in [
            r"@/it's here.png",
            r"@/it\'s\ here.png",
            r"@/it's\ here.png",
            r"'@/it'\''s here.png'",
            r#"'@/it'"'"'s here.png'"#,
            r"'@/it's here.png'",
            r#""@/it's here.png""#,
            r"file://@/it%27s%20here.png",
            r"file://localhost@/it's%20here.png",
            r"file:@/it's here.png",
            r"'file://@/it%27s%20here.png'",
        ] {
            for end in ["", " ", "\n", " \n"] {
                assert_names(&format!("{typed}{end}"), &["it's here.png"]);
            }
        }
        assert_names(r"@/a\ \(1\)\ \&\ \#2\\.txt", &[r"a (1) & #2\.txt"]);
        assert_names(r#""@/\$5 \"off\"""#, &["$5 \"off\""]);
        assert_names("file://@/caf%C3%A9%20100%25", &["café 100%"]);
    }

    #[test]
    fn a_name_that_only_looks_quoted_or_encoded_is_taken_as_it_is() {
        for name in [r"a\ b", "a%20b", "'a'", "a #1", "\"a", "two\nlines"] {
            assert_names(&format!("@/{name}"), &[name]);
        }
    }

    #[test]
    fn several_files_are_found_in_their_order() {
        for typed in [
            r"@/b\ c @/it\'s",
            r"'@/b c' '@/it'\''s' ",
            r"'@/b c' '@/it's'",
            r#""@/b c" @/it\'s"#,
            "@/b c @/it's",
            "@/b c\n\n@/it's\n",
            "file://@/b%20c\nfile://@/it's\n",
            "file://@/b%20c file://@/it's",
        ] {
            assert_names(typed, &["b c", "it's"]);
        }
    }

    #[test]
    fn a_uri_can_name_a_file_whose_name_is_not_utf8() {
        let name = OsString::from_vec(b"/caf\xe9".into());
        assert_eq!(path("file:///caf%E9"), PathBuf::from(name));
    }

    #[test]
    fn one_path_that_is_no_file_refuses_all_and_is_named() {
        let (_folder, root) = folder_with(&["a"]);
        for (typed, cause) in [
            (r"@/a @/it\'s\ gone", "@/it's gone: No such file"),
            ("@/a\n@/b c", "@/b c: No such file"),
            ("@/a #1", "@/a #1: No such file"),
            ("file://elsewhere@/a", "file://elsewhere@/a: No such file"),
            ("@/a @", "@ is a folder"),
            ("/dev/null", "/dev/null is not a file"),
        ] {
            let error = format!("{:#}", files(&typed.replace('@', &root)).unwrap_err());
            assert!(error.starts_with(&cause.replace('@', &root)), "{error}");
        }
    }

    #[test]
    fn a_folder_that_is_yet_to_be_made_is_unquoted_too() {
        for typed in [r"/no/it\'s\ new", "\"/no/it's new\"", "/no/it's new"] {
            assert_eq!(folder(typed), PathBuf::from("/no/it's new"));
        }
    }
}
