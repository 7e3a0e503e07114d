//! Whether a deployment is sound for locks.

use std::sync::Arc;
use std::time::Duration;

use crate::backend::{Answer, Ask, Lacks, Question};
use crate::request::Request;
use crate::session::{Sender, Session};
use crate::{AcquireOptions, Client, Error, ErrorKind, Result, Task};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// As it should be.
    Sound,
    /// The guarantees hold, but an operator should know.
    Warning,
    /// Locks do not work, or not as they were asked to.
    Fault,
}

/// One thing that was checked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// What was checked, in a word or two.
    pub topic: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// What was found.
    pub text: String,
    /// What to change.
    pub advice: Option<String>,
    /// An event that would break the guarantees, because of what was found.
    pub risk: Option<&'static str>,
}

impl Finding {
    pub(crate) fn sound(topic: &'static str, text: impl Into<String>) -> Self {
        Self { topic, severity: Severity::Sound, text: text.into(), advice: None, risk: None }
    }

    pub(crate) fn warning(self, advice: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, advice: Some(advice.into()), ..self }
    }

    pub(crate) fn fault(self, advice: impl Into<String>) -> Self {
        Self { severity: Severity::Fault, ..self.warning(advice) }
    }

    fn failure(topic: &'static str, error: &Error) -> Self {
        Self::sound(topic, error.to_string()).fault(match error.kind() {
            ErrorKind::Denied => "check the login, and grant the permissions that the manual lists",
            ErrorKind::Unavailable => "point the address at a primary that is up and takes writes",
            _ => "change the setting or the schema that the finding names",
        })
    }
}

/// What was found, and what follows from it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnosis {
    /// In the order in which they were made.
    pub findings: Vec<Finding>,
    /// Each guarantee, with why it does not hold here, if it does not.
    pub guarantees: Vec<(&'static str, Option<&'static str>)>,
}

impl Client {
    /// Checks the store's settings, and takes and releases a lock and a cell of its own.
    pub fn diagnose(&self) -> Task<Diagnosis> {
        let client = self.clone();
        Task::new(self, |session| {
            Ok(async move {
                let findings = match client.ready().await {
                    Ok(()) => examine(&session, &client).await?,
                    Err(error) => vec![Finding::failure("connection", &error)],
                };
                let is_broken =
                    findings.iter().any(|it| it.topic != "ttl" && it.severity == Severity::Fault);
                let Lacks { order, warning, .. } = client.lacks();
                let guarantees = [
                    ("exclusion", warning),
                    ("fencing", None),
                    ("told first", warning),
                    ("arrival order", order),
                ];
                let broken = is_broken.then_some("a check has failed");
                let guarantees = guarantees.map(|(name, why)| (name, broken.or(why))).into();
                Ok(Diagnosis { findings, guarantees })
            })
        })
    }
}

async fn examine(session: &Arc<Session>, client: &Client) -> Result<Vec<Finding>> {
    let (host, lacks) = (&session.host, client.lacks());
    let name = Arc::<str>::from(format!("dlock-doctor:{:032x}", host.random()));
    let mut findings =
        vec![Finding::sound("connection", format!("connected to {}", client.store()))];
    match session.ask(&name, Question::new(Ask::Settings)).await {
        Ok(Answer::Findings(found)) => findings.extend(found),
        Ok(_) => unreachable!("settings were asked for"),
        Err(error) => findings.push(Finding::failure("settings", &error)),
    }

    let ttl = session.act(Sender::Either, |engine, _| engine.timing().ttl)?;
    let finding = Finding::sound("ttl", format!("claims outlive their last renewal by {ttl:?}"));
    findings.push(match client.ttl() {
        asked if ttl >= asked => finding,
        asked => Finding::sound(
            "ttl",
            format!("the server limits a session to {ttl:?}, below the ttl of {asked:?}"),
        )
        .fault("raise maxSessionTimeout on every server, or lower ttl"),
    });

    let mut trips = Vec::new();
    let cycles = async {
        for _ in 0..5 {
            let options = AcquireOptions { timeout: Some(Duration::ZERO), ..Default::default() };
            let started = host.now();
            let lease = session.acquire(Request::new(Arc::clone(&name), options)?).await?;
            trips.push(host.now().since(started));
            lease.release().await?;
        }
        Ok(())
    };
    let judge = |topic, outcome: Result<()>, text: &str| {
        outcome
            .map_or_else(|error| Finding::failure(topic, &error), |()| Finding::sound(topic, text))
    };
    findings.push(judge("locks", cycles.await, "a lock can be taken and released"));
    if lacks.cells.is_none() {
        let cell = client.cell(&name);
        let cycle = async { cell.set("").await.and(cell.delete().await).map(drop) };
        findings.push(judge("cells", cycle.await, "a cell can be written and deleted"));
    }
    trips.sort_unstable();
    findings.extend(trips.get(trips.len() / 2).map(|trip| {
        let finding = Finding::sound("round trip", format!("a grant takes {trip:.1?}"));
        match *trip > ttl / 20 {
            true => {
                finding.warning("raise ttl to at least twenty round trips, or leases will be lost")
            }
            false => finding,
        }
    }));
    Ok(findings)
}
