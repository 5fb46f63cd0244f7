//! Answers another backend's asks, each in a small page so that no round waits long.

use pingpong_replication::{Ask, Gift, Report};

use super::holdings::Holdings;

/// Just under a mebibyte, which is one frame on the wire.
const PAGE_WORDS: usize = 120 << 10;

/// Leaks: the ask, and the sizes of what is given.
pub(super) fn give(ask: Ask, report: Report, holdings: &Holdings) -> Gift {
    match ask {
        Ask::Report(_) => Gift::Report(report),
        Ask::Mailboxes(request) => {
            let lane = &holdings.accounts.lanes[request.lane];
            let (limit, wanted) = (PAGE_WORDS / lane.sizes.upload_words(), |id| {
                request.wants(id)
            });
            let page = (lane.mailboxes).export(request.from, limit, wanted, holdings.now());
            Gift::Mailboxes(request.lane, page, report.standing.milestones)
        }
        Ask::Rings(request, position) => {
            let lane = &holdings.accounts.lanes[request.lane];
            let (limit, wanted) = (PAGE_WORDS / lane.sizes.position_words(), |id| {
                request.wants(id)
            });
            Gift::Rings(
                request.lane,
                lane.store.export((request.from, position), limit, wanted),
            )
        }
    }
}
