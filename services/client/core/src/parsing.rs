//! The small parsers that payloads and posts share.

use pingpong_protocol::Malformed;
use winnow::{Parser, binary::le_u32, error::ContextError, token::take};

/// A failed check is the error's cause. With no cause, the input ran out.
pub(crate) fn malformed(error: &ContextError) -> Malformed {
    let cause = error.cause().and_then(|cause| cause.downcast_ref());
    cause.copied().unwrap_or(Malformed::TOO_SHORT)
}

pub(crate) fn array<const N: usize>(input: &mut &[u8]) -> winnow::Result<[u8; N]> {
    take(N).try_map(<[u8; N]>::try_from).parse_next(input)
}

/// Seconds, where zero is for ever.
pub(crate) fn lifetime(input: &mut &[u8]) -> winnow::Result<Option<u32>> {
    le_u32(input).map(|seconds| (seconds > 0).then_some(seconds))
}

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, Malformed> {
    str::from_utf8(bytes).map_err(|_| Malformed("it is not UTF-8"))
}
