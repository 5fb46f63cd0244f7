//! A session in PIR mode, whose frames do not pass in a turn of a millisecond.
//!
//! The socket stays open from a send until its reply, and the client sleeps meanwhile. The reply is
//! read, and the client woken, only once the socket is paused again.

use std::convert::Infallible;

use pingpong_client_core::pacing::Schedule;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::{Pacer, Signal, TIME_TO_LEAVE, WELCOME_TIMEOUT};
use crate::{error::ConnectionError, pausable::PauseHandle};

impl<F: Fn(Signal)> Pacer<F> {
    pub(super) async fn carry_long_frames(
        &mut self,
        socket: &PauseHandle,
    ) -> Result<Infallible, ConnectionError> {
        let welcome = timeout(WELCOME_TIMEOUT, self.next_frame()).await;
        let welcome = welcome.map_err(|_| ConnectionError::TimedOut)??;
        socket.pause();
        self.link.receive(&welcome)?;
        drop(welcome);
        self.welcomes += 1;

        let welcomed = self.last_heard;
        let round = self.link.round().ok_or(ConnectionError::TimedOut)?;
        let mut schedule = Schedule::for_long_frames(round);
        let mut turn = schedule.next_after_work(welcomed.elapsed());
        loop {
            // The next turn is settled by now, so what this takes cannot move it.
            self.take_transmits();
            self.report();
            sleep_until(welcomed + turn.prepare_at).await;
            if turn.sends {
                self.prepare(&schedule)?;
                let moment = schedule.send_moment(turn, welcomed.elapsed());
                self.wait_until(welcomed + moment).await;
                self.exchange(socket, welcomed + schedule.reply_deadline(turn))
                    .await?;
                turn = schedule.next_after_work(welcomed.elapsed());
            } else {
                self.wait_until(welcomed + turn.at).await;
                socket.resume();
                sleep(TIME_TO_LEAVE).await;
                socket.pause();
                turn = schedule.next(welcomed.elapsed());
            }
        }
    }

    async fn exchange(
        &mut self,
        socket: &PauseHandle,
        deadline: Instant,
    ) -> Result<(), ConnectionError> {
        self.send_sealed();
        socket.resume();
        // Also after a send so late that its deadline has passed, and for a reply that is there already.
        sleep(TIME_TO_LEAVE).await;
        let (mut frames, mut ending) = (Vec::new(), Ok(()));
        while ending.is_ok()
            && frames.len() < self.link.unanswered()
            && let Ok(received) = timeout_at(deadline, self.next_frame()).await
        {
            ending = received.map(|frame| frames.push(frame));
        }
        socket.pause();
        // A refusal among them says more than the hang-up that follows it.
        (frames.iter()).try_for_each(|frame| self.link.receive(frame))?;
        ending
    }
}
