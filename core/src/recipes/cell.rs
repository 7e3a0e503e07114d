//! Cells: small versioned values, with optimistic and fenced writes.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::reading::{record, watch_cell};
use super::record::Record;
use super::writing::Change;
use super::{latch, once};
use crate::request::{check_name, check_token};
use crate::{Client, Error, ErrorKind, Result, Task};

const MOST_BYTES: usize = 64 * 1024;

/// A small value in the store, which is only as durable as the store is.
#[derive(Clone, Debug)]
pub struct Cell {
    client: Client,
    name: Arc<str>,
}

/// A cell's value at one version.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Up to 64 KiB.
    pub value: Vec<u8>,
    /// Positive, below 2^53, and above all the cell's earlier versions, even across a delete.
    pub version: u64,
    /// When it was written, on the store's clock.
    pub written: SystemTime,
}

impl Record {
    fn entry(&self) -> Option<Entry> {
        let written = SystemTime::UNIX_EPOCH + Duration::from_millis(self.stored.written);
        self.value().map(|value| Entry { value: value.to_vec(), version: self.version(), written })
    }
}

impl Client {
    /// The cell `name`. Cells and locks have separate names.
    pub fn cell(&self, name: impl AsRef<str>) -> Cell {
        Cell { client: self.clone(), name: name.as_ref().into() }
    }
}

impl Cell {
    fn checked_name(&self) -> Result<Arc<str>> {
        let stem = [once::SUFFIX, latch::SUFFIX].iter().find_map(|it| self.name.strip_suffix(it));
        check_name("the cell name", stem.unwrap_or(&self.name)).map(|()| Arc::clone(&self.name))
    }

    /// Reads the cell. `None` means that it has no value.
    pub fn get(&self) -> Task<Option<Entry>> {
        Task::new(&self.client, |session| {
            let name = self.checked_name()?;
            Ok(async move {
                let (asked, record) = (session.host.now(), session.read(&name, false).await?);
                let entry = record.entry();
                session.remember(&name, asked, &Arc::new(record));
                Ok(entry)
            })
        })
    }

    /// Writes `value`, and yields the new version.
    pub fn set(&self, value: impl AsRef<[u8]>) -> Write {
        Write {
            cell: self.clone(),
            value: Some(value.as_ref().into()),
            if_version: None,
            token: None,
        }
    }

    /// Removes the value, and yields zero. A cell without a value is no conflict. With a token the
    /// cell keeps its fence; without one, nothing is left of it.
    pub fn delete(&self) -> Write {
        Write { cell: self.clone(), value: None, if_version: None, token: None }
    }

    /// Waits until the cell's version is not `version`, where zero stands for no value. Versions
    /// that come and go quickly may be missed.
    pub fn changed(&self, version: u64, timeout: Option<Duration>) -> Task<Option<Entry>> {
        Task::new(&self.client, |session| {
            let name = self.checked_name()?;
            Ok(async move {
                let judge = |answer| {
                    let record = record(&name, answer)?;
                    let same = || Error::timeout(format!("the cell {name:?} has not changed"));
                    Ok((record.version() != version).then(|| record.entry()).ok_or_else(same))
                };
                session.watch(&name, watch_cell, timeout, judge).await
            })
        })
    }

    /// Replaces the value with what `function` makes of it, and calls it again whenever another
    /// writer came first. Returns the new version.
    pub async fn update<V: AsRef<[u8]>>(
        &self,
        mut function: impl FnMut(Option<&[u8]>) -> V,
    ) -> Result<u64> {
        let mut step = Err(self.get().await?);
        loop {
            match step {
                Ok(version) => return Ok(version),
                Err(seen) => step = self.offer_from(seen, &mut function).await?,
            }
        }
    }

    /// `update`, on the calling thread.
    #[cfg(not(target_family = "wasm"))]
    pub fn update_blocking<V: AsRef<[u8]>>(
        &self,
        mut function: impl FnMut(Option<&[u8]>) -> V,
    ) -> Result<u64> {
        let mut step = Err(self.get().wait()?);
        loop {
            match step {
                Ok(version) => return Ok(version),
                Err(seen) => step = self.offer_from(seen, &mut function).wait()?,
            }
        }
    }

    fn offer_from<V: AsRef<[u8]>>(
        &self,
        seen: Option<Entry>,
        function: &mut impl FnMut(Option<&[u8]>) -> V,
    ) -> Task<Offered> {
        let value = function(seen.as_ref().map(|entry| &entry.value[..]));
        self.offer(seen.map_or(0, |entry| entry.version), value.as_ref())
    }

    /// One attempt of an update, whose function must run outside any task.
    pub(crate) fn offer(&self, version: u64, value: &[u8]) -> Task<Offered> {
        Task::new(&self.client, |session| {
            let (name, value) = (self.checked_name()?, checked_value(value.into())?);
            Ok(async move {
                let decide = |record: &Record| match record.version() == version {
                    true => Ok(Change::Put(Some(Arc::clone(&value)), 0)),
                    false => Ok(Change::Keep),
                };
                let (record, written) = session.change(&name, &decide).await?;
                Ok(written.ok_or_else(|| record.entry()))
            })
        })
    }
}

/// The new version, or what the cell held in place of the version that was expected.
pub(crate) type Offered = std::result::Result<u64, Option<Entry>>;

pub(super) fn checked_value(value: Arc<[u8]>) -> Result<Arc<[u8]>> {
    match value.len() {
        ..=MOST_BYTES => Ok(value),
        size => {
            Err(Error::invalid(format!("the value has {size} bytes; the limit is {MOST_BYTES}")))
        }
    }
}

/// A write that has not started. Set its conditions, then `.await` it or call `wait`.
///
/// It fails with `Conflict` if a condition does not hold. After `Unavailable` it may have landed, once.
#[must_use = "nothing is asked of the store until this is awaited"]
pub struct Write {
    cell: Cell,
    value: Option<Arc<[u8]>>,
    if_version: Option<u64>,
    token: Option<u64>,
}

impl Write {
    /// Writes only if the cell has this version. Zero stands for no value.
    pub fn if_version(mut self, version: impl Into<Option<u64>>) -> Self {
        self.if_version = version.into();
        self
    }

    /// Writes only if no higher token has. Give the tokens of one lock's exclusive leases.
    pub fn token(mut self, token: impl Into<Option<u64>>) -> Self {
        self.token = token.into();
        self
    }

    fn decide(&self, record: &Record) -> Result<Change> {
        let (name, fence, version) = (&self.cell.name, record.fence, record.version());
        let conflict =
            |why| Err(Error::new(ErrorKind::Conflict, format!("the cell {name:?} {why}")));
        match (self.token, self.if_version, &self.value) {
            (Some(token), ..) if token < fence => {
                conflict(format!("refused the stale token {token}: it has seen {fence}"))
            }
            (_, Some(wanted), Some(_)) if wanted != version && version == 0 => {
                conflict(format!("has no value, not version {wanted}"))
            }
            (_, Some(wanted), _) if wanted != version && version != 0 => {
                conflict(format!("has version {version}, not {wanted}"))
            }
            (None, Some(1..), None) if version == 0 => Ok(Change::Keep),
            (None, _, None) => Ok(Change::Erase),
            (token, _, value) => Ok(Change::Put(value.clone(), token.unwrap_or(0))),
        }
    }
}

impl IntoFuture for Write {
    type Output = Result<u64>;
    type IntoFuture = Task<u64>;

    fn into_future(self) -> Task<u64> {
        Task::new(&self.cell.client.clone(), |session| {
            let name = self.cell.checked_name()?;
            self.value.clone().map(checked_value).transpose()?;
            self.token.map(check_token).transpose()?;
            Ok(async move {
                let (_, version) = session.change(&name, &|record| self.decide(record)).await?;
                Ok(version.filter(|_| self.value.is_some()).unwrap_or(0))
            })
        })
    }
}
