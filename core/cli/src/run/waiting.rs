//! The wait for the lock, which a signal ends and a terminal sees.

use std::convert::Infallible;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::time::Duration;

use dlock_core::{AcquireOptions, Claim, Client, ErrorKind, Lease};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::signals::{self, Signals, Whom};
use crate::args::Job;
use crate::exit::{Failure, Result};
use crate::{claims, output};

/// A wait that is shorter is not worth a line.
const QUIET: Duration = Duration::from_millis(300);
const LOOK: Duration = Duration::from_secs(1);

/// `None` if the cooldown says to skip.
pub async fn acquire(client: &Client, job: &Job, signals: &Signals) -> Result<Option<Lease>> {
    tokio::select! {
        biased;
        signal = fatal(signals) => Err(Failure::signal(signal?)),
        lease = ask(client, job) => Ok(lease?),
        never = show_queue(client, job) => match never {},
    }
}

async fn ask(client: &Client, job: &Job) -> dlock_core::Result<Option<Lease>> {
    let mut options = AcquireOptions::default();
    options.timeout = if job.no_wait { Some(Duration::ZERO) } else { job.timeout };
    (options.shared, options.limit, options.label) = (job.shared, job.limit, job.label.clone());
    options.lapses_when_lost = true;
    let Some(cooldown) = job.cooldown else {
        return client.acquire(&job.name).options(options).await.map(Some);
    };
    // A try gives up at the first refused connection, which would cost every host this run.
    client.ready().await?;
    client.once(&job.name, cooldown).options(options).await
}

/// The first signal that would have ended us.
async fn fatal(signals: &Signals) -> io::Result<i32> {
    // SAFETY: the descriptor is borrowed, so it stays open for as long as this lives.
    let stream = unsafe { AsyncFd::register_with_interest(signals.as_fd(), Interest::READABLE) }?;
    loop {
        match signals.take() {
            None => stream.readable().await?.clear_ready(),
            Some(libc::SIGCHLD | libc::SIGCONT | libc::SIGWINCH) => {}
            Some(stop @ (libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU)) => {
                signals::suspend(stop, Whom::Process);
            }
            Some(signal) => return Ok(signal),
        }
    }
}

async fn show_queue(client: &Client, job: &Job) -> Infallible {
    if io::stderr().is_terminal() && job.cooldown.is_none() && !job.no_wait {
        let mut shown = None;
        tokio::time::sleep(QUIET).await;
        loop {
            let line = match client.inspect(&job.name).await {
                Ok(queue) => ahead(&queue).map(|who| format!(" behind {who}")),
                Err(error) if error.kind() == ErrorKind::Unavailable => None,
                Err(_) => break output::note(&format!("waiting for {:?}", job.name)),
            };
            if let Some(line) = line.filter(|line| Some(line) != shown.as_ref()) {
                output::note(&format!("waiting for {:?}{line}", job.name));
                shown = Some(line);
            }
            tokio::time::sleep(LOOK).await;
        }
    }
    std::future::pending().await
}

fn ahead(queue: &[Claim]) -> Option<String> {
    const NAMED: usize = 3;
    let host = gethostname::gethostname();
    let is_ours = |claim: &Claim| {
        claim.pid == Some(std::process::id()) && claim.host.as_deref() == host.to_str()
    };
    let ahead = &queue[..queue.iter().position(is_ours).unwrap_or(queue.len())];
    let named = ahead.iter().take(NAMED).map(claims::who).collect::<Vec<_>>().join(", ");
    match ahead.len() {
        0 => None,
        1..=NAMED => Some(named),
        count => Some(format!("{named} and {} more", count - NAMED)),
    }
}
