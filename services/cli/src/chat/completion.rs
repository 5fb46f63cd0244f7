//! What Tab makes of a command, a contact's name or a path.

use std::fs;

use super::{
    command::{self, split_word},
    paths,
};

/// The longest draft that every candidate starts with, and the candidates if there are several.
pub(super) fn complete<'a>(
    draft: &str,
    contacts: impl Iterator<Item = &'a str>,
) -> (String, Vec<String>) {
    let (commands, (name, argument)) = (command::matching(draft), split_word(draft));
    let wanted = commands.first().map_or("", |command| command.argument());
    let (typed, mut candidates): (_, Vec<String>) = match wanted.trim_matches(['[', ']']) {
        _ if name == draft => (
            draft,
            commands.iter().map(|c| format!("{} ", c.name())).collect(),
        ),
        "CONTACT" => (argument, contacts.map(Into::into).collect()),
        "PATH" | "FOLDER" => {
            let (folder, file) = argument.split_at(argument.rfind('/').map_or(0, |at| at + 1));
            (file, list(folder, file.starts_with('.')))
        }
        _ => (argument, Vec::new()),
    };
    candidates.retain(|candidate| candidate.starts_with(typed));
    candidates.sort();
    let common = candidates.iter().map(String::as_str).reduce(common_start);
    let completed = [&draft[..draft.len() - typed.len()], common.unwrap_or(typed)].concat();
    if candidates.len() == 1 || name == draft {
        candidates.clear();
    }
    (completed, candidates)
}

fn list(folder: &str, with_hidden: bool) -> Vec<String> {
    let entries = fs::read_dir(paths::folder(if folder.is_empty() { "." } else { folder }));
    let name = |entry: fs::DirEntry| {
        let slash = if entry.path().is_dir() { "/" } else { "" };
        Some(entry.file_name().into_string().ok()? + slash)
    };
    let names = entries.into_iter().flatten().flatten().filter_map(name);
    names
        .filter(|name| with_hidden || !name.starts_with('.'))
        .collect()
}

fn common_start<'a>(one: &'a str, other: &'a str) -> &'a str {
    let same = one.chars().zip(other.chars()).take_while(|(a, b)| a == b);
    &one[..same.map(|(character, _)| character.len_utf8()).sum()]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tab(draft: &str) -> (String, Vec<String>) {
        complete(draft, ["bob", "book club", "carol"].into_iter())
    }

    #[test]
    fn commands_and_names_are_completed_as_far_as_they_agree() {
        assert_eq!(tab("/inv").0, "/invite ");
        assert_eq!(tab("/s").0, "/s");
        assert_eq!(tab("/nonsense x").0, "/nonsense x");
        assert_eq!(tab("/split c").0, "/split carol");
        assert_eq!(
            tab("/open b"),
            ("/open bo".into(), vec!["bob".into(), "book club".into()])
        );
    }

    #[test]
    fn a_path_is_completed_with_its_spaces_plain_or_escaped() {
        let directory = tempfile::tempdir().unwrap();
        let (root, file) = (
            directory.path().display(),
            directory.path().join("my notes/é.txt"),
        );
        fs::create_dir(file.parent().unwrap()).unwrap();
        fs::write(&file, "").unwrap();

        let folder = tab(&format!("/file {root}/m")).0;
        assert_eq!(tab(&folder).0, format!("/file {root}/my notes/é.txt"));
        let escaped = tab(&format!("/file {root}/my\\ notes/")).0;
        assert_eq!(escaped, format!("/file {root}/my\\ notes/é.txt"));
    }
}
