//! The bytes that a store keeps for a cell: its value, its fence, and who has written it lately.

use std::sync::Arc;

use crate::backend::Stored;
use crate::{Error, Result};

const FORMAT: u8 = 1;
/// A receipt is kept while later writes are within this many milliseconds of it.
const RECEIPT_LIFE: u64 = 60_000;
const MOST_RECEIPTS: usize = 256;

/// A writer has one write at a time on a cell, and never repeats a number.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct WriteId {
    pub writer: u64,
    pub number: u64,
}

#[derive(Clone, Copy)]
struct Receipt {
    id: WriteId,
    version: u64,
    written: u64,
}

/// A cell as one read saw it.
pub(super) struct Record {
    pub stored: Stored,
    /// The highest token that has written.
    pub fence: u64,
    /// Tells this life of the cell from those before a deletion: the guard that it was made under.
    origin: u64,
    /// The highest version whose receipt has been dropped.
    horizon: u64,
    /// Each recent writer's last write, oldest first. The last made this version.
    receipts: Vec<Receipt>,
    value_at: Option<usize>,
}

/// What became of a write that may have been carried out without a word.
#[derive(Debug, PartialEq)]
pub(super) enum Fate {
    Landed(u64),
    Missed,
    Unknown,
}

impl Record {
    pub fn new(name: &str, stored: Stored) -> Result<Self> {
        let origin = stored.stamp.guard;
        let absent =
            Self { stored, fence: 0, origin, horizon: 0, receipts: Vec::new(), value_at: None };
        match absent.stored.data.first() {
            _ if absent.stored.stamp.version == 0 => Ok(absent),
            Some(format) if *format != FORMAT => Err(Error::unsupported(format!(
                "the cell {name:?} has format {format}, but this version reads format {FORMAT}"
            ))),
            _ => absent.parsed().ok_or_else(|| {
                Error::invalid(format!("the cell {name:?} is not as dlock wrote it"))
            }),
        }
    }

    fn parsed(mut self) -> Option<Self> {
        let Stored { stamp, written, data, .. } = &self.stored;
        let ([_, has_value, count], rest) = data.split_first_chunk()?;
        let size = (5 + 4 * usize::from(*count)) * 8;
        let words: Vec<_> =
            rest.get(..size)?.as_chunks().0.iter().map(|word| u64::from_be_bytes(*word)).collect();
        let (&[fence, origin, horizon, writer, number], earlier) = words.split_first_chunk()?;
        let own = [writer, number, stamp.version, *written];
        let receipt = |&[writer, number, version, written]: &[u64; 4]| Receipt {
            id: WriteId { writer, number },
            version,
            written,
        };
        self.receipts = earlier.as_chunks().0.iter().chain([&own]).map(receipt).collect();
        (self.fence, self.origin, self.horizon) = (fence, origin, horizon);
        self.value_at = (*has_value == 1).then_some(3 + size);
        Some(self)
    }

    /// `None` if the cell is absent, or holds only its fence.
    pub fn value(&self) -> Option<&[u8]> {
        self.value_at.map(|at| &self.stored.data[at..])
    }

    /// As users see it: zero when there is no value.
    pub fn version(&self) -> u64 {
        self.value_at.map_or(0, |_| self.stored.stamp.version)
    }

    /// The bytes that take this record's place.
    pub fn successor(&self, id: WriteId, value: Option<&[u8]>, token: u64) -> Arc<[u8]> {
        let others: Vec<_> = self.receipts.iter().filter(|it| it.id.writer != id.writer).collect();
        let old = others
            .iter()
            .take_while(|it| it.written < self.stored.written.saturating_sub(RECEIPT_LIFE));
        let (dropped, kept) =
            others.split_at(old.count().max(others.len().saturating_sub(MOST_RECEIPTS - 1)));
        let horizon = dropped.last().map_or(self.horizon, |receipt| receipt.version);
        let head = [self.fence.max(token), self.origin, horizon, id.writer, id.number];
        let receipts =
            kept.iter().flat_map(|it| [it.id.writer, it.id.number, it.version, it.written]);
        let mut bytes = vec![FORMAT, u8::from(value.is_some()), kept.len() as u8];
        bytes.extend(head.into_iter().chain(receipts).flat_map(u64::to_be_bytes));
        bytes.extend_from_slice(value.unwrap_or_default());
        bytes.into()
    }

    /// The fate of the write `id`, which could land only on `base`, now that this has followed it.
    pub fn fate(&self, id: WriteId, base: &Self) -> Fate {
        match self.receipts.iter().find(|receipt| receipt.id == id) {
            Some(receipt) => Fate::Landed(receipt.version),
            None if self.origin == base.origin
                && self.horizon <= base.stored.stamp.version
                && self.stored.stamp.version >= base.stored.stamp.version =>
            {
                Fate::Missed
            }
            None => Fate::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ErrorKind::{InvalidArgument, Unsupported};
    use crate::backend::Stamp;
    use crate::properties::{fuzz, mutated, number};

    fn absent(guard: u64) -> Record {
        let stamp = Stamp { version: 0, guard };
        Record::new("c", Stored { stamp, ..Stored::default() }).unwrap()
    }

    fn id(writer: u64) -> WriteId {
        WriteId { writer, number: 1 }
    }

    fn write(base: &Record, writer: u64, written: u64) -> Record {
        let stamp = Stamp { version: base.stored.stamp.version + 1, guard: 0 };
        let data = base.successor(id(writer), Some(b"value"), 7);
        Record::new("c", Stored { stamp, written, data, ..Stored::default() }).unwrap()
    }

    #[test]
    fn format_1_is_fixed() {
        let words = [7_u64, 3, 0, 9, 1, 8, 1, 1, 50].map(u64::to_be_bytes);
        let record = write(&write(&absent(3), 8, 50), 9, 60);
        assert_eq!(*record.stored.data, [&[1, 1, 1], words.as_flattened(), b"value"].concat());
        assert_eq!((record.value(), record.fence), (Some(&b"value"[..]), 7));
    }

    #[test]
    fn a_write_is_called_missed_only_while_its_receipt_would_be_there() {
        let base = absent(3);
        let mut record = write(&base, 1, 0);
        for writer in 2..=MOST_RECEIPTS as u64 {
            record = write(&record, writer, 0);
        }
        assert_eq!(record.fate(id(1), &base), Fate::Landed(1));
        assert_eq!(record.fate(id(999), &base), Fate::Missed);
        assert_eq!(write(&record, 1000, 0).fate(id(1), &base), Fate::Unknown);

        let later = write(&write(&record, 1000, RECEIPT_LIFE + 1), 1001, RECEIPT_LIFE + 1);
        assert_eq!(later.receipts.len(), 2);
        assert_eq!(later.fate(id(2), &base), Fate::Unknown);
        assert_eq!(later.fate(id(999), &record), Fate::Missed);
    }

    #[test]
    fn a_deletion_hides_what_went_before() {
        let base = write(&absent(3), 1, 0);
        for now in [absent(4), write(&absent(4), 3, 0)] {
            assert_eq!(now.fate(id(2), &base), Fate::Unknown);
            assert_eq!(now.fate(id(2), &absent(3)), Fate::Unknown);
        }
    }

    #[test]
    fn a_write_time_at_the_end_of_its_range_drops_no_receipt() {
        assert_eq!(write(&write(&absent(3), 1, u64::MAX), 2, 0).receipts.len(), 2);
    }

    #[test]
    fn any_record_is_refused_or_can_be_written_over() {
        let valid = (1..4_u64).prop_map(|writers| {
            (0..writers).fold(absent(3), |base, it| write(&base, it, it)).stored.data.to_vec()
        });
        fuzz((mutated(valid), 0..3_u64, number()), |(data, version, written)| {
            let (stamp, data) = (Stamp { version, guard: 0 }, data.into());
            let base = match Record::new("c", Stored { stamp, written, data, ..Stored::default() })
            {
                Ok(base) => base,
                Err(error) => {
                    return assert!(matches!(error.kind(), InvalidArgument | Unsupported));
                }
            };
            let next = write(&base, 9, 0);
            assert_eq!((next.value(), next.fence), (Some(&b"value"[..]), base.fence.max(7)));
            assert_eq!(next.fate(id(9), &base), Fate::Landed(next.version()));
            assert!(base.value().is_none_or(|value| base.stored.data.ends_with(value)));
        });
    }
}
