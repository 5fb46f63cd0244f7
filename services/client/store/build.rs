//! Compiles SQLite3 Multiple Ciphers: SQLite with page encryption, which needs no system library.

use std::{env, fs, path::PathBuf};

/// Where SQLite has laid a page out anew. Even with `secure_delete` it leaves old cells in the gap
/// below the new ones, where they outlast their rows, so we clear that gap.
const PAGE_REBUILT: &str = "  put2byte(&aData[hdr+5], pData - aData);\n  aData[hdr+7] = 0x00;\n";
const CLEAR_GAP: &str = "  memset(pCellptr, 0, pData - pCellptr);\n";

const UNUSED_CIPHERS: [&str; 6] = [
    "AEGIS",
    "AES_128_CBC",
    "AES_256_CBC",
    "ASCON128",
    "RC4",
    "SQLCIPHER",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = sqlite3mc_src::source_dir();
    let source =
        fs::read_to_string(folder.join(sqlite3mc_src::SOURCE_FILE)).expect("SQLite's source");
    assert_eq!(
        source.matches(PAGE_REBUILT).count(),
        1,
        "SQLite's `rebuildPage` has changed"
    );
    let patched = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join("sqlite3mc.c");
    fs::write(
        &patched,
        source.replace(PAGE_REBUILT, &[PAGE_REBUILT, CLEAR_GAP].concat()),
    )
    .expect("room to build");

    let mut build = cc::Build::new();
    for cipher in UNUSED_CIPHERS {
        build.define(&format!("HAVE_CIPHER_{cipher}"), "0");
    }
    build
        .file(patched)
        .include(folder)
        .define("SQLITE3MC_OMIT_AES_HARDWARE_SUPPORT", None)
        .define("SQLITE_DEFAULT_MEMSTATUS", "0")
        .define("SQLITE_DQS", "0")
        .define("SQLITE_ENABLE_API_ARMOR", None)
        .define("SQLITE_ENABLE_DBPAGE_VTAB", None)
        .define("SQLITE_OMIT_LOAD_EXTENSION", None)
        .define("SQLITE_THREADSAFE", "1")
        // A client waits for its disk, not for SQLite, and higher levels slow a cold build.
        .opt_level(1)
        .debug(false)
        .warnings(false)
        .compile("sqlite3mc");
}
