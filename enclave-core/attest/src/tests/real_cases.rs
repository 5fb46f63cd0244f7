//! Quotes from real processors, with collateral that Intel signed. The data is not in the
//! repository. The attestor's and the command line's tests include this file too.

use std::{fs, path};

pub(crate) use pingpong_real_quotes::needs_real_quotes;
use serde_json::Value;

/// The entries of `cases.json`, with `quote` and `collateral` as absolute paths.
pub(crate) fn real_cases() -> Vec<Value> {
    let folder = path::absolute(pingpong_real_quotes::folder!()).unwrap();
    let listed = fs::read(folder.join("cases.json")).unwrap();
    let mut cases: Vec<Value> = serde_json::from_slice(&listed).unwrap();
    assert!((cases.iter()).any(|case| case["expected"]["verifies"] == true));
    for case in &mut cases {
        for file in ["quote", "collateral"] {
            case[file] = folder.join(case[file].as_str().unwrap()).to_str().into();
        }
    }
    cases
}
