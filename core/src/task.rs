//! A call of several steps, for any executor or for none.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::host::BoxFuture;
use crate::session::Session;
use crate::{Client, Result};

/// A call that has not started: `.await` it or call `wait`. Dropping it cancels it, though a write
/// that has been sent may still land.
#[must_use = "nothing is asked of the store until this is awaited"]
pub struct Task<T> {
    /// For a blocking caller to drive.
    pub(crate) session: Option<Arc<Session>>,
    steps: BoxFuture<Result<T>>,
}

impl<T: 'static> Task<T> {
    pub(crate) fn new<F>(client: &Client, steps: impl FnOnce(Arc<Session>) -> Result<F>) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (session, client) = (client.session(), client.clone());
        let steps = session.clone().and_then(steps);
        let steps = Box::pin(async move {
            // The session would retire between two steps if its last handle went.
            let _client = client;
            steps?.await
        });
        Self { session: session.ok(), steps }
    }
}

impl<T> Future for Task<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        if self.session.as_ref().is_some_and(|session| session.host.is_inherited()) {
            return Poll::Ready(Err(crate::session::inherited()));
        }
        self.steps.as_mut().poll(cx)
    }
}

impl<T> Drop for Task<T> {
    /// A forked child must touch none of the locks and timers that the steps share with its parent.
    fn drop(&mut self) {
        if self.session.as_ref().is_some_and(|session| session.host.is_inherited()) {
            let done = Box::pin(std::future::poll_fn(|_| Poll::Pending));
            std::mem::forget(std::mem::replace(&mut self.steps, done));
        }
    }
}
