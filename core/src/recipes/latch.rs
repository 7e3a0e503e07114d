//! A latch: a cell that counts arrivals, and opens at a given number.

use std::sync::Arc;
use std::time::Duration;

use super::cell::checked_value;
use super::reading::{record, watch_cell};
use super::record::Record;
use super::writing::Change;
use crate::request::{check_name, check_text};
use crate::{Client, Error, Result, Task};

pub(super) const SUFFIX: &str = ":dlock-latch";
const MOST_COUNT: i64 = 1_000_000;
const MOST_KEY: usize = 256;

/// Lets callers wait until `count` others have arrived. It stays open until it is deleted.
#[derive(Clone, Debug)]
pub struct Latch {
    client: Client,
    terms: Terms,
}

#[derive(Clone, Debug)]
struct Terms {
    name: Arc<str>,
    count: i64,
}

impl Client {
    /// The latch `name`. All who use it must give the same `count`.
    pub fn latch(&self, name: impl AsRef<str>, count: i64) -> Latch {
        Latch { client: self.clone(), terms: Terms { name: name.as_ref().into(), count } }
    }
}

impl Terms {
    /// The terms, and the name of the cell.
    fn checked(&self) -> Result<(Self, Arc<str>)> {
        let Self { name, count } = self;
        check_name("the latch name", name)?;
        if !(0..=MOST_COUNT).contains(count) {
            return Err(Error::invalid(format!("count must be 0 to {MOST_COUNT}, not {count}")));
        }
        Ok((self.clone(), [name, SUFFIX].concat().into()))
    }

    /// How many have yet to arrive, and the keys of those who have, each after a NUL.
    fn read<'a>(&self, record: &'a Record) -> Result<(u64, &'a str)> {
        let Self { name, count } = self;
        let Some(value) = record.value() else { return Ok((*count as u64, "")) };
        let parse = || {
            let text = str::from_utf8(value).ok()?;
            let (head, keys) = text.split_at(text.find('\0').unwrap_or(text.len()));
            let (left, of) = head.split_once('/')?;
            let (left, of) = (left.parse::<u64>().ok()?, of.parse::<u64>().ok()?);
            (left <= of).then_some((left, of, keys))
        };
        match parse() {
            Some((left, of, keys)) if of == *count as u64 => Ok((left, keys)),
            Some((_, of, _)) => Err(Error::invalid(format!(
                "the latch {name:?} counts {of}, not {count}; all callers must agree"
            ))),
            None => Err(Error::invalid(format!("the latch {name:?} is not as dlock wrote it"))),
        }
    }

    /// The cell's value after an arrival, if it counts, and how many are then left.
    fn arrive(&self, record: &Record, key: Option<&str>) -> Result<(Change, u64)> {
        let (left, keys) = self.read(record)?;
        if left == 0 || keys.split('\0').skip(1).any(|known| Some(known) == key) {
            return Ok((Change::Keep, left));
        }
        let key = key.map(|key| format!("\0{key}")).unwrap_or_default();
        let value = format!("{}/{}{keys}{key}", left - 1, self.count);
        let value = checked_value(value.as_bytes().into()).map_err(|_| {
            Error::invalid(format!("the keys of the latch {:?} take more than 64 KiB", self.name))
        })?;
        Ok((Change::Put(Some(value), 0), left - 1))
    }
}

impl Latch {
    /// Counts one arrival, and yields how many are left. However many calls give the same `key`,
    /// they count once.
    pub fn count_down(&self, key: Option<&str>) -> Task<u64> {
        Task::new(&self.client, |session| {
            let (terms, cell) = self.terms.checked()?;
            key.map(|key| check_text("key", key, MOST_KEY)).transpose()?;
            let key = key.map(str::to_owned);
            Ok(async move {
                let arrive = |record: &Record| terms.arrive(record, key.as_deref());
                let (before, _) = session.change(&cell, &|record| Ok(arrive(record)?.0)).await?;
                Ok(arrive(&before)?.1)
            })
        })
    }

    /// How many have yet to arrive.
    pub fn remaining(&self) -> Task<u64> {
        Task::new(&self.client, |session| {
            let (terms, cell) = self.terms.checked()?;
            Ok(async move { Ok(terms.read(&session.read(&cell, false).await?)?.0) })
        })
    }

    /// Completes once all have arrived, or fails with `Timeout`.
    pub fn opened(&self, timeout: Option<Duration>) -> Task<()> {
        Task::new(&self.client, |session| {
            let (terms, cell) = self.terms.checked()?;
            Ok(async move {
                let Terms { name, count } = &terms;
                let judge = |answer| {
                    Ok(match terms.read(&record(&cell, answer)?)?.0 {
                        0 => Ok(()),
                        left => Err(Error::timeout(format!(
                            "the latch {name:?} still waits for {left} of {count}"
                        ))),
                    })
                };
                session.watch(&cell, watch_cell, timeout, judge).await
            })
        })
    }

    /// Removes the latch, so that its name starts again from `count`. A waiter that has not yet
    /// seen it open goes on waiting.
    pub fn delete(&self) -> Task<()> {
        Task::new(&self.client, |session| {
            let (_, cell) = self.terms.checked()?;
            Ok(async move { session.change(&cell, &|_| Ok(Change::Erase)).await.map(drop) })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::{Stamp, Stored};
    use crate::properties::{fuzz, mutated, word};
    use crate::recipes::record::WriteId;

    fn record(value: &[u8]) -> Record {
        let absent = Record::new("l", Stored::default()).unwrap();
        let data = absent.successor(WriteId::default(), Some(value), 0);
        let stamp = Stamp { version: 1, guard: 0 };
        Record::new("l", Stored { stamp, data, ..Stored::default() }).unwrap()
    }

    fn terms() -> Terms {
        Terms { name: "l".into(), count: 3 }
    }

    #[test]
    fn more_cannot_be_left_than_were_counted() {
        assert!(terms().read(&record(b"4/3")).is_err());
    }

    #[test]
    fn any_text_is_refused_or_counts_a_key_once() {
        fuzz((mutated(word("3/3 2/3\0a 1/3\0\0é 0/3")), word("a b é ")), |(text, key)| {
            let before = record(&text);
            let Ok((left, _)) = terms().read(&before) else { return };
            assert!(left <= 3);
            let (Change::Put(Some(text), _), now) = terms().arrive(&before, Some(key)).unwrap()
            else {
                return;
            };
            let again = terms().arrive(&record(&text), Some(key)).unwrap();
            assert!(now == left - 1 && matches!(again, (Change::Keep, same) if same == now));
        });
    }
}
