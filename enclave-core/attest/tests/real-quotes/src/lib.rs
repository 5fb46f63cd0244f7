//! Real quotes are not in the repository, and a running test cannot report that it was skipped.
//! So they are looked for when the tests are compiled.

use std::path::Path;

use proc_macro::{Literal, TokenStream, TokenTree};

/// Cargo compiles the tests again when this variable changes.
const NAMED: Option<&str> = option_env!("PINGPONG_DCAP_DATA");
const BESIDE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../../../../shared/data/dcap"
);

/// Adds `#[ignore]` to a test, unless there are real quotes or a folder for them was named.
#[proc_macro_attribute]
pub fn needs_real_quotes(_: TokenStream, test: TokenStream) -> TokenStream {
    if named().is_some() || Path::new(BESIDE).is_dir() {
        return test;
    }
    let ignore = r#"#[ignore = "set PINGPONG_DCAP_DATA to a folder of real SGX quotes"]"#;
    let ignore: TokenStream = ignore.parse().expect("it is an attribute");
    ignore.into_iter().chain(test).collect()
}

/// The folder that holds `cases.json`, as a string.
#[proc_macro]
pub fn folder(_: TokenStream) -> TokenStream {
    TokenTree::from(Literal::string(named().unwrap_or(BESIDE))).into()
}

fn named() -> Option<&'static str> {
    NAMED.filter(|folder| !folder.is_empty())
}
