//! A session in PIR mode, whose frames do not pass in one turn.
//!
//! From a send until its reply there is a turn at every short step, and the client sleeps meanwhile.
//! The reply is read, and the client woken, only after the last of them.

use std::{convert::Infallible, time::Duration};

use futures_util::FutureExt;
use pingpong_client_core::pacing::Schedule;
use tokio::{
    task::yield_now,
    time::{Instant, sleep_until, timeout},
};

use super::{Pacer, Signal, WELCOME_TIMEOUT};
use crate::{error::ConnectionError, pausable::PauseHandle};

impl<F: Fn(Signal)> Pacer<F> {
    pub(super) async fn carry_long_frames(
        &mut self,
        socket: &PauseHandle,
    ) -> Result<Infallible, ConnectionError> {
        let welcome = timeout(WELCOME_TIMEOUT, self.next_frame()).await;
        let welcome = welcome.map_err(|_| ConnectionError::TimedOut)??;
        self.pause(socket);
        self.link.receive(&welcome)?;
        drop(welcome);
        self.welcomes += 1;

        let welcomed = self.last_heard;
        let round = self.link.round().ok_or(ConnectionError::TimedOut)?;
        let mut schedule = Schedule::for_long_frames(round);
        let step = schedule.transfer_step();
        let mut turn = schedule.next_after_work(welcomed.elapsed());
        loop {
            // The next turn is settled by now, so what this takes cannot move it.
            self.take_transmits();
            self.report();
            sleep_until(welcomed + turn.prepare_at).await;
            if turn.sends {
                self.prepare(&schedule).await?;
                let moment = schedule.send_moment(turn, welcomed.elapsed());
                let deadline = welcomed + schedule.reply_deadline(turn);
                self.send_and_collect(socket, welcomed + moment, step, deadline)
                    .await?;
                turn = schedule.next_after_work(welcomed.elapsed());
            } else {
                self.turn(socket, welcomed + turn.at).await;
                turn = schedule.next(welcomed.elapsed());
            }
        }
    }

    /// Sends the frame at `moment`, and takes a turn at every step until the reply is there.
    async fn send_and_collect(
        &mut self,
        socket: &PauseHandle,
        mut moment: Instant,
        step: Duration,
        deadline: Instant,
    ) -> Result<(), ConnectionError> {
        let (mut frames, mut ending) = (Vec::new(), Ok(()));
        loop {
            self.turn(socket, moment).await;
            while ending.is_ok()
                && frames.len() < self.link.unanswered()
                && let Some(received) = self.next_frame().now_or_never()
            {
                ending = received.map(|frame| frames.push(frame));
            }
            // Taking frames makes room, which HTTP/2 has to announce with the next turn.
            yield_now().await;
            while moment <= Instant::now() {
                moment += step;
            }
            if ending.is_err() || frames.len() >= self.link.unanswered() || moment > deadline {
                break;
            }
        }
        // A refusal among them says more than the hang-up that follows it.
        (frames.iter()).try_for_each(|frame| self.link.receive(frame))?;
        ending
    }
}
