//! In an enclave `cpuid` is answered by the host, which could so choose the code that runs.

/// Fails if the host denies an instruction that every processor with SGX has.
///
/// The standard library asks once and keeps the answer, so the oblivious code sees what is checked here.
pub(crate) fn check() -> anyhow::Result<()> {
    #[cfg(target_arch = "x86_64")]
    require(&[
        ("AVX2", is_x86_feature_detected!("avx2")),
        ("AES-NI", is_x86_feature_detected!("aes")),
        ("PCLMULQDQ", is_x86_feature_detected!("pclmulqdq")),
    ])?;
    Ok(())
}

#[cfg(target_arch = "x86_64")]
fn require(features: &[(&str, bool)]) -> anyhow::Result<()> {
    match features.iter().find(|(_, is_there)| !is_there) {
        None => Ok(()),
        Some((name, _)) => anyhow::bail!(
            "the host says that this processor lacks {name}, which a node in an enclave needs; \
             have the hypervisor pass the processor's features on"
        ),
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_instruction_is_refused_by_name() {
        require(&[("AES-NI", true), ("AVX2", true)]).unwrap();
        let refusal = require(&[("AES-NI", true), ("AVX2", false)]).unwrap_err();
        assert!(refusal.to_string().contains("lacks AVX2"), "{refusal}");
    }
}
