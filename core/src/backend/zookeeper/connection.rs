//! One connection of the `zookeeper-client` crate, and every workaround that it needs.
//!
//! Left alone, the crate runs a task that reconnects unseen. Deadlines depend on knowing which
//! connection carried a request, so that task is polled here and is dropped at its first break.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{LazyLock, OnceLock};
use std::task::{Context, Poll};

use dlock_os::fork::Origin;
use tokio::runtime::Handle;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};
use zookeeper_client as zk;

use crate::host::BoxFuture;
use crate::{Error, Result};

/// Fails in a process where the crate's I/O would hang.
pub(super) fn check_process() -> Result<()> {
    static FIRST_USE: OnceLock<Origin> = OnceLock::new();
    if dlock_os::SHIMMED || !FIRST_USE.get_or_init(Origin::here).is_inherited() {
        return Ok(());
    }
    Err(Error::unsupported(
        "this build cannot use ZooKeeper in the fork of a process that has used it; \
         patch async-io and async-net as dlock's docs/zookeeper.md shows",
    ))
}

pub(super) struct Connection {
    runtime: Handle,
    task: BoxFuture<()>,
    state_change: BoxFuture<zk::SessionState>,
}

impl Connection {
    /// Makes one attempt. The text with an error is its most telling cause.
    pub async fn open(
        runtime: Handle,
        connector: zk::Connector,
        host: &str,
    ) -> std::result::Result<(Self, zk::Client), (zk::Error, String)> {
        // Detached, because a session outlives its connections, and a lease may be left to lapse.
        let mut connecting = pin!(connector.with_detached().with_fail_eagerly().connect(host));
        let (mut task, mut cause) = (None, None);
        let client = poll_fn(|cx| {
            let (catcher, _runtime) = (Catcher::default(), runtime.enter());
            let scope = spawns_core::enter(&catcher);
            let poll =
                tracing::dispatcher::with_default(&EAVESDROPPER, || connecting.as_mut().poll(cx));
            drop(scope);
            task = catcher.0.take().or(task.take());
            cause = CAUSE.take().or(cause.take());
            poll
        });
        let client = client.await.map_err(|error| {
            let cause = cause.unwrap_or_else(|| error.to_string());
            (error, cause)
        })?;
        let mut state = client.state_watcher();
        let state_change = Box::pin(async move { state.changed().await });
        Ok((Self { runtime, task: task.expect("a client has a task"), state_change }, client))
    }

    /// Moves requests and replies. After an error no reply may be looked at, since it could have
    /// come over another connection.
    pub fn poll(&mut self, cx: &mut Context<'_>) -> std::result::Result<(), &'static str> {
        let _runtime = self.runtime.enter();
        let ended = self.task.as_mut().poll(cx).is_ready();
        match self.state_change.as_mut().poll(cx) {
            Poll::Pending if !ended => Ok(()),
            Poll::Ready(zk::SessionState::Expired) => Err("the session expired or moved"),
            Poll::Ready(zk::SessionState::AuthFailed) => Err("the server requires a login"),
            _ => Err("the connection broke"),
        }
    }

    /// Keeps the connection going until `requests` have been answered.
    pub async fn serve<T>(
        &mut self,
        requests: impl Future<Output = T>,
    ) -> std::result::Result<T, &'static str> {
        let mut requests = pin!(requests);
        poll_fn(|cx| {
            self.poll(cx)?;
            requests.as_mut().poll(cx).map(Ok)
        })
        .await
    }
}

/// Takes the task that the crate spawns.
#[derive(Default)]
struct Catcher(Cell<Option<BoxFuture<()>>>);

impl spawns_core::Spawn for Catcher {
    fn spawn(&self, task: spawns_core::Task) {
        self.0.set(Some(Box::into_pin(task.future)));
    }
}

thread_local!(static CAUSE: RefCell<Option<String>> = const { RefCell::new(None) });
static EAVESDROPPER: LazyLock<Dispatch> = LazyLock::new(|| Dispatch::new(Eavesdropper));

/// While it connects, the crate tells only its log why an attempt failed, such as a certificate
/// that is not trusted. It logs the session's password too, which this keeps from any other ear.
struct Eavesdropper;

impl Subscriber for Eavesdropper {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event()
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |_: &tracing::field::Field, value: &dyn fmt::Debug| {
            let message = format!("{value:?}");
            if let Some((_, cause)) =
                message.strip_prefix("fails ").and_then(|rest| rest.split_once(" due to "))
            {
                CAUSE.set(Some(cause.to_owned()));
            }
        });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
