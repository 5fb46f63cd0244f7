//! A quote as other tools save it.

use data_encoding::BASE64_NOPAD;
use pingpong_attest::{Quote, QuoteRefusal, Reason};
use pingpong_client::text;
use serde_json::Value;

/// Version 1 and the remote type. The report's length follows, in 64 bits.
const OPEN_ENCLAVE_REPORT: [u8; 8] = [1, 0, 0, 0, 2, 0, 0, 0];

/// Version 3, a P-256 key and SGX.
const QUOTE_START: [u8; 8] = [3, 0, 2, 0, 0, 0, 0, 0];

/// The bytes for the verifier to judge, or a refusal that names the file's form.
pub(super) fn extract(file: Vec<u8>) -> Result<Vec<u8>, QuoteRefusal> {
    if file.len() > Quote::MAX_PADDED_BYTES {
        return Ok(file);
    }
    // A raw quote has a zero in its second byte.
    let bytes = match text::decode(&file) {
        Ok(text) if !text.contains('\0') => from_text(text.trim())?,
        _ => file,
    };
    let report = bytes.strip_prefix(&OPEN_ENCLAVE_REPORT);
    let bytes = report.and_then(|rest| rest.get(8..)).unwrap_or(&bytes);
    let start = (bytes.windows(QUOTE_START.len())).position(|window| window == QUOTE_START);
    match start {
        // Its verdict would be taken for the wrapping's, which nothing here checks.
        Some(start @ 1..) => Err(wrong_form(&format!(
            "is another tool's wrapping, such as Open Enclave's evidence or an RA-TLS \
             certificate, around a quote that starts at byte {start}"
        ))),
        _ => Ok(bytes.to_vec()),
    }
}

fn from_text(text: &str) -> Result<Vec<u8>, QuoteRefusal> {
    match serde_json::from_str(text) {
        Ok(Value::String(digits)) => from_digits(&digits),
        Ok(Value::Object(fields)) => {
            let is_quote = |name: &str| matches!(&*name.to_lowercase(), "quote" | "quotehex");
            let field = fields.iter().find(|(name, _)| is_quote(name));
            let digits = field.and_then(|(_, value)| value.as_str());
            from_digits(digits.ok_or_else(|| wrong_form("is JSON with no `quote` string"))?)
        }
        Ok(Value::Array(_)) => Err(wrong_form("is a JSON array")),
        _ if text.starts_with("-----BEGIN") => Err(wrong_form("is PEM, such as a certificate")),
        _ if text.starts_with("eyJ") && text.contains('.') => Err(wrong_form(
            "is a JSON Web Token, which holds an attestation service's verdict",
        )),
        _ => from_digits(text),
    }
}

/// A quote in base64 starts with `Aw`, so it is never taken for hex.
fn from_digits(text: &str) -> Result<Vec<u8>, QuoteRefusal> {
    let digits: String = text.split_whitespace().collect();
    let hex = digits.trim_start_matches("0x").trim_start_matches("0X");
    if hex.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return hex::decode(hex).map_err(|_| wrong_form("is hex with an odd number of digits"));
    }
    let base64 = digits
        .trim_end_matches('=')
        .replace('-', "+")
        .replace('_', "/");
    (BASE64_NOPAD.decode(base64.as_bytes()))
        .map_err(|_| wrong_form("is text, but neither plain hex nor base64"))
}

fn wrong_form(what: &str) -> QuoteRefusal {
    Reason::Malformed.because(format!(
        "the quote's file {what}; give the quote alone, as raw bytes, hex or base64"
    ))
}
