//! Inspects, lists and revokes claims.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;

use crate::backend::{Answer, Ask, Blocker, Claimant, Identity, Mode, Question, bad_cursor};
use crate::request::{MAX_NAME, check_name, check_text, check_token};
use crate::session::Session;
use crate::{Client, Error, Result, Task};

const MOST_CLAIMS: usize = 1000;
/// How many parts of a store are asked at once. A cluster has one for each slot, most of them empty.
const PARTS_AT_ONCE: u32 = 256;

/// One holder or waiter, as the store has it. What a store does not know is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claim {
    /// Whether it holds the lock. Otherwise it waits.
    pub granted: bool,
    /// Whether it is a reader's.
    pub shared: bool,
    /// The semaphore's limit, if it is for a permit.
    pub limit: Option<u32>,
    /// A dlock holder's token.
    pub token: Option<u64>,
    /// Whether it has been revoked, and is only waiting for its holder to be told.
    pub revoked: bool,
    /// What it is, if it is not dlock's.
    pub foreign: Option<String>,
    /// Its machine's name.
    pub host: Option<String>,
    /// Its process.
    pub pid: Option<u32>,
    /// Its binding's language.
    pub language: Option<String>,
    /// The label that it was given.
    pub label: Option<String>,
    /// The time since it joined the queue.
    pub age: Option<Duration>,
    /// How long the store keeps it if it is not renewed.
    pub remaining: Option<Duration>,
}

impl From<Claimant> for Claim {
    fn from(Claimant { who, mode, granted, token, revoked, age, remaining }: Claimant) -> Self {
        let (shared, limit) = match mode {
            Mode::Permit(limit) => (false, Some(limit)),
            mode => (mode == Mode::Shared, None),
        };
        let claim =
            Self { granted, shared, limit, token, revoked, age, remaining, ..Self::default() };
        match who {
            Blocker::Foreign(what) => Self { foreign: Some(what), ..claim },
            Blocker::Holder { identity: Identity { host, pid, language }, label } => {
                let label = label.as_deref().map(String::from);
                Self { host: Some(host), pid: Some(pid), language: Some(language), label, ..claim }
            }
        }
    }
}

/// Some of the names that have claims.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page {
    /// In no order. One that comes or goes during the listing may be missed, or be given twice.
    pub names: Vec<String>,
    /// The cursor for the next page, unless this is the last.
    pub next: Option<String>,
}

impl Session {
    pub(crate) async fn inspect(
        self: &Arc<Self>,
        name: &Arc<str>,
        most: usize,
    ) -> Result<Vec<Claimant>> {
        self.ask(name, Question::new(Ask::Inspect { most, watch: false })).await.map(claims)
    }
}

pub(crate) fn claims(answer: Answer) -> Vec<Claimant> {
    let Answer::Claims { claims, .. } = answer else { unreachable!("claims were asked for") };
    claims
}

impl Client {
    /// The first 1,000 claims on the lock `name`: holders, and then waiters in their order.
    pub fn inspect(&self, name: impl AsRef<str>) -> Task<Vec<Claim>> {
        let name = Arc::<str>::from(name.as_ref());
        Task::new(self, |session| {
            check_name("the lock name", &name)?;
            Ok(async move {
                Ok(session
                    .inspect(&name, MOST_CLAIMS)
                    .await?
                    .into_iter()
                    .map(Claim::from)
                    .collect())
            })
        })
    }

    /// A page of the locks in use whose names start with `prefix`. Start with no `cursor`.
    pub fn list(&self, prefix: impl AsRef<str>, cursor: Option<&str>) -> Task<Page> {
        let prefix = Arc::<str>::from(prefix.as_ref());
        Task::new(self, |session| {
            check_text("the prefix", &prefix, MAX_NAME)?;
            let (part, within) = cursor.unwrap_or("0:").split_once(':').unzip();
            let part = part.and_then(|part| part.parse::<u16>().ok());
            let part = part.ok_or_else(bad_cursor)?;
            let within = within.filter(|within| !within.is_empty()).map(Arc::from);
            Ok(list(session, prefix, part.into(), within))
        })
    }

    /// Takes the lock `name` from the holder with `token`; false if there is none. Its renewals are
    /// refused, and the next in line is granted once it has been told or its lease has run out.
    ///
    /// With `now` the next is granted at once, while the old holder may still believe that it holds.
    pub fn revoke(&self, name: impl AsRef<str>, token: u64, now: bool) -> Task<bool> {
        let name = Arc::<str>::from(name.as_ref());
        Task::new(self, |session| {
            check_name("the lock name", &name)?;
            check_token(token)?;
            Ok(async move {
                let question = Question::new(Ask::Revoke { token, now });
                match session.ask(&name, Arc::clone(&question)).await? {
                    Answer::Revoked(false) if question.is_doubted() => {
                        Err(Error::unavailable(format!(
                            "{name:?} has no holder with token {token} now, but a reply was lost, \
                         so this call may have revoked it"
                        )))
                    }
                    Answer::Revoked(found) => Ok(found),
                    _ => unreachable!("a revocation was asked for"),
                }
            })
        })
    }
}

/// Reads on from a place in a part, until it has some names or has passed the last part.
async fn list(
    session: Arc<Session>,
    prefix: Arc<str>,
    mut part: u32,
    mut cursor: Option<Arc<str>>,
) -> Result<Page> {
    let (mut page, mut parts) = (Page::default(), part + 1);
    while page.names.is_empty() && part < parts {
        let asks = (part..parts.min(part + PARTS_AT_ONCE)).map(|part| {
            session.ask(&prefix, Question::new(Ask::List { part, cursor: cursor.take() }))
        });
        for answer in try_join_all(asks).await? {
            let Answer::Names { names, next, parts: all } = answer else {
                unreachable!("names were asked for")
            };
            page.names.extend(names);
            (cursor, parts) = (next.map(Arc::from), all);
            if cursor.is_some() {
                break;
            }
            part += 1;
        }
    }
    page.next = (part < parts).then(|| format!("{part}:{}", cursor.as_deref().unwrap_or("")));
    Ok(page)
}
