//! Lets a simulated node pose as another enclave, to try out a policy.

use std::{ffi::OsString, fmt::Display, str::FromStr};

use anyhow::anyhow;
use pingpong_attest::SimulatedPlatform;

/// The default platform, with whatever the environment `variable`s override.
pub(super) fn configure(
    variable: impl Fn(&str) -> Option<OsString>,
) -> anyhow::Result<SimulatedPlatform> {
    let mut platform = SimulatedPlatform::default();
    set(
        &mut platform.mr_enclave,
        "PINGPONG_SIMULATED_MRENCLAVE",
        &variable,
    )?;
    set(
        &mut platform.mr_signer,
        "PINGPONG_SIMULATED_MRSIGNER",
        &variable,
    )?;
    set(&mut platform.svn, "PINGPONG_SIMULATED_SVN", &variable)?;
    set(
        &mut platform.platform_id,
        "PINGPONG_SIMULATED_PLATFORM_ID",
        &variable,
    )?;
    Ok(platform)
}

fn set<T: FromStr<Err: Display>>(
    field: &mut T,
    name: &str,
    variable: impl Fn(&str) -> Option<OsString>,
) -> anyhow::Result<()> {
    if let Some(value) = variable(name).filter(|value| !value.is_empty()) {
        let parsed = value.to_string_lossy().parse();
        *field = parsed.map_err(|error| anyhow!("{name}: {error}; correct it or unset it"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> anyhow::Result<SimulatedPlatform> {
        configure(|asked| (asked == name).then(|| value.into()))
    }

    #[test]
    fn each_variable_changes_its_own_field() {
        let hex = "ab".repeat(32);
        let platform = with("PINGPONG_SIMULATED_MRENCLAVE", &hex).unwrap();
        assert_eq!(platform.mr_enclave, [0xab; 32].into());
        assert_eq!(platform.mr_signer, SimulatedPlatform::default().mr_signer);
        assert_eq!(
            with("PINGPONG_SIMULATED_MRSIGNER", &hex).unwrap().mr_signer,
            [0xab; 32].into()
        );
        assert_eq!(
            with("PINGPONG_SIMULATED_PLATFORM_ID", &hex[..32])
                .unwrap()
                .platform_id,
            [0xab; 16].into()
        );
        assert_eq!(with("PINGPONG_SIMULATED_SVN", "7").unwrap().svn, 7);
    }

    #[test]
    fn a_bad_value_is_an_error_that_names_the_variable() {
        for (name, value) in [
            ("PINGPONG_SIMULATED_MRSIGNER", "abc"),
            ("PINGPONG_SIMULATED_SVN", "65536"),
        ] {
            assert!(with(name, value).unwrap_err().to_string().starts_with(name));
        }
    }
}
