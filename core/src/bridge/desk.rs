//! Credentials from a host whose callbacks run only on its own threads.

use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use tokio::sync::oneshot;

use crate::config::Answer;
use crate::{Error, Options, Result, lock};

/// Where a client's connections wait for credentials. The host awaits [`Call::request`], runs its
/// user's callback, answers, and awaits the next.
///
/// [`Call::request`]: super::Call::request
#[derive(Clone, Default)]
pub struct Desk(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    waiting: Vec<oneshot::Sender<Answer>>,
    waker: Option<Waker>,
    /// The client, and everything that could connect for it, has gone.
    closed: bool,
}

struct Door(Desk);

impl Drop for Door {
    fn drop(&mut self) {
        self.0.ring(|state| state.closed = true);
    }
}

impl Desk {
    /// Has clients with these options come here for their credentials.
    pub fn serve(&self, mut options: Options) -> Options {
        let door = Door(self.clone());
        options.source = Some(Arc::new(move |_| {
            let (sender, answer) = oneshot::channel();
            let Door(desk) = &door;
            desk.ring(|state| {
                state.waiting.retain(|sender| !sender.is_closed());
                state.waiting.push(sender);
            });
            Box::pin(async { answer.await.unwrap_or_else(|_| Err("it gave no answer".into())) })
        }));
        options
    }

    /// Gives every connection that waits the callback's credentials, or the reason that it failed.
    pub fn answer(&self, answer: Answer) {
        let waiting = std::mem::take(&mut lock(&self.0).waiting);
        waiting.into_iter().for_each(|sender| drop(sender.send(answer.clone())));
    }

    fn ring(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.0);
        change(&mut state);
        let waker = state.waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }

    pub(super) fn poll(&self, waker: &Waker) -> Poll<Result<()>> {
        let mut state = lock(&self.0);
        state.waker = Some(waker.clone());
        match (state.closed, state.waiting.is_empty()) {
            (true, _) => Poll::Ready(Err(Error::closed())),
            (_, true) => Poll::Pending,
            (_, false) => Poll::Ready(Ok(())),
        }
    }
}
