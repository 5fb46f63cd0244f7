//! Compiles SQLite3 Multiple Ciphers: SQLite with page encryption, which needs no system library.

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
    let mut build = cc::Build::new();
    for cipher in UNUSED_CIPHERS {
        build.define(&format!("HAVE_CIPHER_{cipher}"), "0");
    }
    build
        .file(sqlite3mc_src::source_dir().join(sqlite3mc_src::SOURCE_FILE))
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
