//! The source's side of a transfer. It answers in small pages, so that no round waits long.

use pingpong_replication::{SourceStatus, TransferRequest, TransferResponse};

use super::state::ShardState;

/// Just under a mebibyte, which is one frame on the wire.
const PAGE_WORDS: usize = 120 << 10;

/// Leaks: the request, and the sizes in the response.
pub(super) fn respond(
    request: TransferRequest,
    status: SourceStatus,
    state: &ShardState,
) -> TransferResponse {
    match request {
        TransferRequest::Status(_) => TransferResponse::Status(status),
        TransferRequest::Mailboxes(request) => {
            let lane = &state.accounts.lanes[request.lane];
            let (limit, wanted) = (PAGE_WORDS / lane.sizes.upload_words(), |id| {
                request.wants(id)
            });
            let page = (lane.mailboxes).export(request.from, limit, wanted, state.now());
            TransferResponse::Mailboxes(request.lane, page, status.replica.watermarks)
        }
        TransferRequest::Rings(request, position) => {
            let lane = &state.accounts.lanes[request.lane];
            let (limit, wanted) = (PAGE_WORDS / lane.sizes.position_words(), |id| {
                request.wants(id)
            });
            TransferResponse::Rings(
                request.lane,
                lane.store.export((request.from, position), limit, wanted),
            )
        }
    }
}
