//! Changes a cell with one effect, whatever is lost or repeated on the way.
//!
//! A write is decided from a record, and lands only on that record. So a repeat cannot land too,
//! and the receipts in a later record say whether the first did.

use std::sync::Arc;
use std::time::Duration;

use super::reading;
use super::record::{Fate, Record};
use crate::backend::{Answer, Ask, Question, Stored};
use crate::host::Instant;
use crate::session::Session;
use crate::{Error, Result};

/// For this long, the record last seen is worth writing on without a read.
const FRESH: Duration = Duration::from_secs(1);

pub(super) enum Change {
    /// A value or none, and a token that the fence must reach.
    Put(Option<Arc<[u8]>>, u64),
    /// Removes all trace of the cell.
    Erase,
    Keep,
}

impl Session {
    /// Keeps a record that was asked for at `asked`, to spare the next write its read.
    pub(super) fn remember(&self, name: &Arc<str>, asked: Instant, record: &Arc<Record>) {
        if let Ok(mut seen) = self.line(name).0.seen.try_lock() {
            *seen = Some((asked, Arc::clone(record)));
        }
    }

    /// Applies what `decide` makes of the cell. Returns the record that it was given, and the new
    /// version unless it kept the cell as it was.
    pub(super) async fn change(
        self: &Arc<Self>,
        name: &Arc<str>,
        decide: &(dyn Fn(&Record) -> Result<Change> + Sync),
    ) -> Result<(Arc<Record>, Option<u64>)> {
        let (host, started, (line, id)) = (&*self.host, self.host.now(), self.line(name));
        let mut seen = self.take_turn(name, &line).await?;
        let mut known = seen.take().filter(|(asked, _)| host.now().since(*asked) < FRESH);
        // Whether `known` shows the cell as it was at some time during this call.
        let mut is_current = known.as_ref().is_some_and(|(asked, _)| *asked > started);
        loop {
            let (asked, base) = match known.take() {
                Some(known) => known,
                None => {
                    is_current = true;
                    (host.now(), Arc::new(self.read(name, false).await?))
                }
            };
            line.moved();
            let data = match decide(&base) {
                Ok(Change::Put(value, token)) => Some(base.successor(id, value.as_deref(), token)),
                Ok(Change::Erase) if base.stored.stamp.version > 0 => None,
                _ if !is_current => continue,
                refusal => {
                    *seen = Some((asked, Arc::clone(&base)));
                    return refusal.map(|_| (base, None));
                }
            };
            let question =
                Question::new(Ask::Swap { stamp: base.stored.stamp, data: data.clone() });
            let asked = host.now();
            let now = match self.ask(name, Arc::clone(&question)).await? {
                Answer::Swapped { stamp, written } => {
                    let (data, age) = (data.unwrap_or_default(), Duration::ZERO);
                    let record = Record::new(name, Stored { stamp, written, age, data })?;
                    *seen = Some((asked, Arc::new(record)));
                    return Ok((base, Some(stamp.version)));
                }
                answer => reading::record(name, answer)?,
            };
            let is_erased = data.is_none() && now.stored.stamp.version == 0;
            match now.fate(id, &base) {
                Fate::Landed(version) => return Ok((base, Some(version))),
                Fate::Unknown if question.is_doubted() && !is_erased => return Err(in_doubt(name)),
                _ => (known, is_current) = (Some((asked, Arc::new(now))), true),
            }
        }
    }
}

fn in_doubt(name: &str) -> Error {
    Error::unavailable(format!(
        "the reply to a write of the cell {name:?} was lost, and later changes hide whether it landed"
    ))
}
