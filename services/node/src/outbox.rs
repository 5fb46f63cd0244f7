//! The messages that wait for one connection.
//!
//! It is one small allocation, where a channel and a signal to hang up would be several. With
//! thousands of sessions each of them is a cache miss, in every round.

use std::{
    collections::VecDeque,
    future::poll_fn,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, Waker},
};

use pingpong_protocol::WINDOW;

/// A peer that keeps to the protocol never has more than this waiting for it.
const QUEUED_MESSAGES: usize = WINDOW + 4;

/// Dropping it hangs up. What was sent before still leaves.
pub(crate) struct Sender(Arc<Shared>);

pub(crate) struct Receiver(Arc<Shared>);

#[derive(Default)]
struct Shared(Mutex<State>);

#[derive(Default)]
struct State {
    messages: VecDeque<Vec<u8>>,
    has_hung_up: bool,
    wants_message: Option<Waker>,
    wants_hang_up: Option<Waker>,
}

pub(crate) fn channel() -> (Sender, Receiver) {
    let shared = Arc::<Shared>::default();
    (Sender(shared.clone()), Receiver(shared))
}

impl Sender {
    /// Never waits. It fails if the peer has stopped reading.
    pub(crate) fn send(&self, message: Vec<u8>) -> anyhow::Result<()> {
        let mut state = self.0.lock();
        anyhow::ensure!(
            state.messages.len() < QUEUED_MESSAGES,
            "the peer has stopped reading"
        );
        state.messages.push_back(message);
        let waker = state.wants_message.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
        Ok(())
    }

    /// Completes once this sender has been dropped, however much is still waiting.
    pub(crate) fn hung_up(&self) -> impl Future<Output = ()> + use<> {
        let shared = self.0.clone();
        poll_fn(move |context| {
            let mut state = shared.lock();
            if state.has_hung_up {
                return Poll::Ready(());
            }
            register(&mut state.wants_hang_up, context)
        })
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.has_hung_up = true;
        let wakers = [state.wants_message.take(), state.wants_hang_up.take()];
        drop(state);
        wakers.into_iter().flatten().for_each(Waker::wake);
    }
}

impl Receiver {
    /// `None` once the sender has hung up and nothing is left.
    pub(crate) fn poll(&mut self, context: &Context<'_>) -> Poll<Option<Vec<u8>>> {
        let mut state = self.0.lock();
        match state.messages.pop_front() {
            None if !state.has_hung_up => register(&mut state.wants_message, context),
            next => Poll::Ready(next),
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn register<T>(place: &mut Option<Waker>, context: &Context<'_>) -> Poll<T> {
    if !place
        .as_ref()
        .is_some_and(|it| it.will_wake(context.waker()))
    {
        *place = Some(context.waker().clone());
    }
    Poll::Pending
}

#[cfg(test)]
mod tests {
    use tokio::task::yield_now;

    use super::*;

    #[tokio::test]
    async fn a_full_outbox_refuses_and_a_hang_up_does_not_wait_for_it_to_empty() {
        let (sender, mut receiver) = channel();
        let hung_up = tokio::spawn(sender.hung_up());
        let accepted = (0..).take_while(|&byte| sender.send(vec![byte]).is_ok());
        assert_eq!(accepted.count(), QUEUED_MESSAGES);
        yield_now().await;
        assert!(!hung_up.is_finished());
        drop(sender);
        hung_up.await.unwrap();

        let mut left = Vec::new();
        while let Some(message) = poll_fn(|context| receiver.poll(context)).await {
            left.extend(message);
        }
        assert!(left.into_iter().eq(0..QUEUED_MESSAGES as u8));
    }
}
