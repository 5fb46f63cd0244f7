//! What being online costs on the network.

use pingpong_protocol::{
    Parameters,
    directory::{ANSWER_BYTES, ASK_BYTES, PERIOD},
};

use crate::engine::chunk_bytes;

/// Noise's tag, then protobuf's, gRPC's and HTTP/2's headers.
const OVERHEAD_PER_FRAME: u64 = 16 + 3 + 5 + 9;
const DAY_MS: u64 = 86_400_000;

/// The bytes that a client sends and receives in a day online, before TLS and TCP. They are the
/// same whether or not it talks. `file_lane` counts only if the cluster has one.
pub fn bytes_per_day(parameters: &Parameters, file_lane: bool) -> u64 {
    let lanes = parameters.lanes().for_account(file_lane);
    let frames = (lanes.request_bytes(0) + lanes.reply_bytes(0)) as u64;
    (frames + 2 * OVERHEAD_PER_FRAME) * DAY_MS / u64::from(parameters.round_ms)
}

/// What a cluster's directory adds to that, whether or not the client uses it.
pub fn directory_bytes_per_day(parameters: &Parameters) -> u64 {
    (ASK_BYTES + ANSWER_BYTES) as u64 * DAY_MS / PERIOD / u64::from(parameters.round_ms)
}

/// How much of a file one cell of this size carries.
pub fn file_bytes_per_cell(cell_bytes: u32) -> usize {
    chunk_bytes(cell_bytes as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_lane_is_nine_tenths_of_the_default_traffic() {
        let defaults = Parameters::new("test");
        let megabytes = |file_lane| bytes_per_day(&defaults, file_lane) / 1_000_000;
        assert_eq!([megabytes(false), megabytes(true)], [66, 789]);
    }
}
