//! Cells: persistent nodes, under buckets whose data versions count their deletions.
//!
//! A write cannot be made to depend on an `mzxid`. It depends on the cell's data version, which
//! starts again when the cell is made anew, and on the bucket's, which has moved by then.

use std::time::Duration;

use zookeeper_client::{self as zk, Acls, CreateMode, MultiReadResult, MultiWriteResult, Stat};

use super::asking::Outcome;
use super::book::Shared;
use super::errors::unless_refused;
use super::layout;
use crate::backend::{Answer, Stamp, Stored};

type Result<T> = std::result::Result<T, zk::Error>;

/// As a condition this matches every version, yet a node's own reaches it by wrapping.
const ANY: i32 = -1;

/// The bucket's version is the low half, so an absent cell's guard is just that.
fn guard(bucket: i32, cell: i32) -> u64 {
    u64::from(cell as u32) << 32 | u64::from(bucket as u32)
}

fn bucket_of(cell: &str) -> &str {
    cell.rsplit_once('/').expect("a cell is in a bucket").0
}

impl Shared {
    /// Reads a cell with its bucket. A server applies no write in the middle of a request.
    pub(super) async fn read_cell(&self, path: &str, watched: bool) -> Outcome<Answer> {
        let mut multi = self.client.new_multi_reader();
        multi.add_get_data(bucket_of(path))?;
        multi.add_get_data(path)?;
        let mut results = multi.commit().await?.into_iter();
        let mut next = || match results.next() {
            Some(MultiReadResult::Data { data, stat }) => Ok(Some((data, stat))),
            Some(MultiReadResult::Error { err: zk::Error::NoNode }) => Ok(None),
            Some(MultiReadResult::Error { err }) => Err(err),
            _ => Err(zk::Error::RuntimeInconsistent),
        };
        let bucket = next()?;
        if bucket.is_none() {
            self.book().missing.insert(bucket_of(path).into());
        }
        let deletions = bucket.map_or(0, |(_, stat)| stat.version);
        let cell = match next()? {
            Some((data, stat)) => Stored {
                stamp: self.stamp(deletions, &stat)?,
                written: stat.mtime as u64,
                age: Duration::ZERO,
                data: data.into(),
            },
            None => Stored { stamp: absent(deletions), ..Stored::default() },
        };
        Ok(Answer::Cell { cell, watched })
    }

    /// The leader's clock, in milliseconds since 1970. Zero if no cell has ever been written.
    pub(super) async fn read_clock(&self) -> Result<u64> {
        match self.client.set_data(&layout::cells(&self.address.chroot), b"", None).await {
            Err(zk::Error::NoNode) => Ok(0),
            written => written.map(|stat| stat.mtime as u64),
        }
    }

    pub(super) async fn swap(
        &self,
        path: &str,
        stamp: Stamp,
        data: Option<&[u8]>,
    ) -> Outcome<Answer> {
        let (bucket, deletions) = (bucket_of(path), stamp.guard as i32);
        if deletions == ANY {
            // A deletion too many only makes writers look again.
            self.client.set_data(bucket, b"", None).await?;
            return self.read_cell(path, false).await;
        }
        let is_missing = self.book().missing.remove(bucket);
        let options = CreateMode::Persistent.with_acls(Acls::new(&self.address.acl));
        let making = is_missing.then(|| self.client.create(bucket, b"", &options));
        let mut written = self.write_cell(path, stamp, data).await;
        if let Some(making) = making {
            unless_refused(making.await)?;
        }
        if stamp == absent(0) && matches!(written, Err(zk::Error::NoNode)) {
            self.make_folders(bucket, true).await?;
            written = self.write_cell(path, stamp, data).await;
        }
        let results = match written {
            // The refusal came through the quorum, so this server has seen its cause.
            Err(zk::Error::BadVersion | zk::Error::NoNode | zk::Error::NodeExists) => {
                return self.read_cell(path, false).await;
            }
            written => written?,
        };
        let (stamp, stat) = match &results[..] {
            [MultiWriteResult::SetData { stat }, .., MultiWriteResult::Delete] => {
                (absent(stat.version), stat)
            }
            [first, .., MultiWriteResult::SetData { stat }] => {
                let deletions = match first {
                    MultiWriteResult::SetData { stat } => stat.version,
                    _ => deletions,
                };
                (self.stamp(deletions, stat)?, stat)
            }
            _ => return Err(zk::Error::RuntimeInconsistent.into()),
        };
        Ok(Answer::Swapped { stamp, written: stat.mtime as u64 })
    }

    async fn write_cell(
        &self,
        path: &str,
        stamp: Stamp,
        data: Option<&[u8]>,
    ) -> Result<Vec<MultiWriteResult>> {
        let (deletions, version) = (stamp.guard as i32, (stamp.guard >> 32) as i32);
        let mut multi = self.client.new_multi_writer();
        // Writers whom the cell's version cannot tell apart race for the bucket's instead.
        if data.is_none() || version == ANY {
            multi.add_set_data(bucket_of(path), b"", Some(deletions))?;
        } else {
            multi.add_check_version(bucket_of(path), deletions)?;
        }
        if stamp.version == 0 {
            // Empty, because before 3.8.2 only the write that follows returns a stat.
            let options = CreateMode::Persistent.with_acls(Acls::new(&self.address.acl));
            multi.add_create(path, b"", &options)?;
        }
        match data {
            Some(data) => multi.add_set_data(path, data, Some(version))?,
            None => multi.add_delete(path, Some(version))?,
        }
        Ok(multi.commit().await?)
    }

    fn stamp(&self, deletions: i32, cell: &Stat) -> Outcome<Stamp> {
        Ok(Stamp { version: self.number(cell.mzxid)?, guard: guard(deletions, cell.version) })
    }
}

fn absent(deletions: i32) -> Stamp {
    Stamp { version: 0, guard: guard(deletions, 0) }
}
