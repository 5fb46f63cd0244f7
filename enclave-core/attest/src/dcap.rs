//! Whether a quote is genuine and current. `dcap-qvl` decides; this names the cause when it says no.

use dcap_qvl::{QeIdentity, QuoteCollateralV3, QuotePolicy, TcbInfo, verify::QuoteVerifier};

use crate::{Collateral, PlatformKind, Quote, QuoteRefusal, Reason, Tcb, TcbStatus};

/// Succeeds for any patch level short of revoked, so a policy must judge the result.
pub(crate) fn verify(
    platform: PlatformKind,
    quote: &Quote<'_>,
    collateral: &Collateral,
    now: u64,
) -> Result<Tcb, QuoteRefusal> {
    quote.check_root(platform)?;
    let summary = collateral.check_dates(now)?;
    let verifier = match platform {
        #[cfg(feature = "simulated")]
        PlatformKind::Simulated => QuoteVerifier::new(crate::simulated::root_certificate()),
        _ => QuoteVerifier::new_prod(),
    };
    // The debug flag is judged below, where it is known to be genuine and gets its own reason.
    let claims = verifier
        .allow_debug(true)
        .verify_with_policy(
            quote.bytes(),
            convert(collateral),
            now,
            &QuotePolicy::claims_only(now),
        )
        .map_err(|error| {
            // Damage to the chain or the collateral surfaces under many names, so look there first.
            let inputs = quote
                .family(platform)
                .and_then(|family| collateral.check(platform, family, now));
            (inputs.err())
                .or_else(|| certificate_fault(error.downcast_ref()?))
                .or_else(|| patch_level_fault(quote, collateral))
                .unwrap_or_else(|| {
                    Reason::BadSignature.because(format!(
                        "the quote was changed or forged ({error:#}); do not trust this node"
                    ))
                })
        })?;
    if quote.report().debug {
        return Err(Reason::DebugEnclave.because(
            "this is a debug enclave, whose memory the host can read; run a release image",
        ));
    }

    let platform_id = <[u8; 16]>::try_from(claims.platform.pck.ppid)
        .map_err(|_| Reason::Malformed.because("the PCK certificate's PPID is not 16 bytes"))?;
    let mut advisories = claims.tcb.advisory_ids;
    advisories.sort();
    Ok(Tcb {
        status: status(claims.tcb.status)?,
        advisories,
        evaluation_number: summary.evaluation_number,
        platform_id: platform_id.into(),
        not_before: claims.latest_issue_date,
        not_after: claims.earliest_expiration_date.saturating_sub(1),
    })
}

fn convert(collateral: &Collateral) -> QuoteCollateralV3 {
    let collateral = collateral.clone();
    QuoteCollateralV3 {
        pck_crl_issuer_chain: collateral.pck_crl_issuer_chain,
        root_ca_crl: collateral.root_ca_crl,
        pck_crl: collateral.pck_crl,
        tcb_info_issuer_chain: collateral.tcb_info_issuer_chain,
        tcb_info: collateral.tcb_info,
        tcb_info_signature: collateral.tcb_info_signature,
        qe_identity_issuer_chain: collateral.qe_identity_issuer_chain,
        qe_identity: collateral.qe_identity,
        qe_identity_signature: collateral.qe_identity_signature,
        pck_certificate_chain: None,
    }
}

fn status(status: dcap_qvl::TcbStatus) -> Result<TcbStatus, QuoteRefusal> {
    use dcap_qvl::TcbStatus as Intel;
    Ok(match status {
        Intel::UpToDate => TcbStatus::UpToDate,
        Intel::SWHardeningNeeded => TcbStatus::SWHardeningNeeded,
        Intel::ConfigurationNeeded => TcbStatus::ConfigurationNeeded,
        Intel::ConfigurationAndSWHardeningNeeded => TcbStatus::ConfigurationAndSWHardeningNeeded,
        Intel::OutOfDate => TcbStatus::OutOfDate,
        Intel::OutOfDateConfigurationNeeded => TcbStatus::OutOfDateConfigurationNeeded,
        Intel::Revoked => return Err(revoked("patch level")),
        other => {
            return Err(Reason::BadCollateral.because(format!(
                "the collateral gives the status {other}, which is not one of SGX's; fetch it again"
            )));
        }
    })
}

fn certificate_fault(error: &webpki::Error) -> Option<QuoteRefusal> {
    Some(match error {
        webpki::Error::CertRevoked => revoked("certificate"),
        webpki::Error::CertExpired { .. } => Reason::CollateralExpired.because(
            "a certificate behind the quote has expired; restart the node for a new quote, \
             or correct this machine's clock",
        ),
        webpki::Error::CertNotValidYet { .. } => Reason::CollateralNotYetValid.because(
            "a certificate behind the quote is not valid yet; correct this machine's clock",
        ),
        _ => return None,
    })
}

/// The library reports these two only as text, so they are looked up in the collateral.
fn patch_level_fault(quote: &Quote<'_>, collateral: &Collateral) -> Option<QuoteRefusal> {
    let (pck, qe_svn) = (quote.pck_extension()?, quote.quoting_enclave()?.svn);
    let tcb_info: TcbInfo = serde_json::from_str(&collateral.tcb_info).ok()?;
    let qe_identity: QeIdentity = serde_json::from_str(&collateral.qe_identity).ok()?;
    // Intel lists the best level first.
    let processor = tcb_info.tcb_levels.iter().find(|level| {
        let shortfalls = level.shortfalls(&pck.cpu_svn, pck.pce_svn, None);
        shortfalls.is_ok_and(|components| components.is_empty())
    });
    let enclave = (qe_identity.tcb_levels.iter()).find(|level| level.tcb.isvsvn <= qe_svn);
    let Some((processor, enclave)) = processor.zip(enclave) else {
        return Some(Reason::UnknownTcb.because(
            "the patch level is below every level in the collateral; \
             update the host's firmware and SGX software",
        ));
    };
    (status(processor.tcb_status).and(status(enclave.tcb_status))).err()
}

fn revoked(what: &str) -> QuoteRefusal {
    Reason::Revoked.because(format!(
        "the processor's {what} is revoked; update its firmware or move the node"
    ))
}
