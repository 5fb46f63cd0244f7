//! Holds the threat model's list of the places where a secret is made public against the source.

use std::{fs, path::Path};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// Ways to get at a secret that name no reason, and the only files that may use them.
const BACK_DOORS: [(&str, &[&str]); 2] = [
    ("leak_on_purpose", &["word.rs"]),
    ("mark_public", &["word.rs", "reveal.rs", "memcheck.rs"]),
];

/// Each file that ships, by its path, without its comments and tests.
fn sources(path: &str, found: &mut Vec<(String, String)>) {
    let full = Path::new(ROOT).join(path);
    let stem = full.file_stem().unwrap().to_str().unwrap();
    if ["tests", "examples"].contains(&stem) {
        return;
    }
    if full.is_dir() {
        for entry in fs::read_dir(full).unwrap() {
            let name = entry.unwrap().file_name();
            sources(&format!("{path}/{}", name.display()), found);
        }
    } else if path.ends_with(".rs") {
        found.push((path.into(), shipped(&fs::read_to_string(full).unwrap())));
    }
}

fn shipped(source: &str) -> String {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let is_code = |line: &&str| !line.trim_start().starts_with("//");
    code.lines().filter(is_code).collect::<Vec<_>>().join("\n")
}

fn all_sources() -> Vec<(String, String)> {
    let mut found = Vec::new();
    sources("enclave-core", &mut found);
    sources("services", &mut found);
    found
}

/// The reason of each call. An import of reasons shows as an empty one, which no list has.
fn reasons(code: &str) -> impl Iterator<Item = &str> {
    let uses = code.split("Reveal::").skip(1);
    uses.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next())
}

#[test]
fn the_threat_model_lists_every_reveal_and_no_other() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/design/threat-model.md")).unwrap();
    let mut listed: Vec<_> = (page.lines())
        .filter_map(|line| {
            let (reason, rest) = line.strip_prefix("| `Reveal::")?.split_once("` | `")?;
            Some((reason, rest.split_once('`')?.0))
        })
        .collect();
    let sources = all_sources();
    let mut calls: Vec<_> = (sources.iter())
        .flat_map(|(path, code)| reasons(code).map(move |reason| (reason, &**path)))
        .collect();
    listed.sort_unstable();
    calls.sort_unstable();
    assert!(!calls.is_empty());
    assert_eq!(
        calls, listed,
        "docs/design/threat-model.md needs one row per call"
    );
}

#[test]
fn nothing_that_ships_reads_a_secret_without_a_reason() {
    for (path, code) in all_sources() {
        for (name, allowed) in BACK_DOORS {
            let is_allowed = path.starts_with("enclave-core/oblivious/")
                && allowed.iter().any(|file| path.ends_with(file));
            assert!(is_allowed || !code.contains(name), "{path} uses {name}");
        }
    }
}

#[test]
fn a_call_is_found_and_a_comment_or_a_test_is_not() {
    let source =
        "/// Reveal::A\nuse Reveal::*;\nx.reveal(Reveal::B)\n#[cfg(test)]\nmod tests {Reveal::C}";
    assert_eq!(reasons(&shipped(source)).collect::<Vec<_>>(), ["", "B"]);
}
