//! MySQL's SQL for cells. A bucket's row is the lock, and the counter of versions, for its cells.

use std::sync::Arc;

use super::session::{Session, WRITABLE, lost};
use super::statements::{Hex, NOW, list, micros};
use crate::backend::Stamp;
use crate::backend::ask::bucket;
use crate::backend::sql::dialect::{CellTables, Found, Landed, Outcome, Swap};

/// `@dlock` is what the round's versions count on from, or 0 if the server has become read-only.
const MAY_WRITE: &str = "@dlock > 0";

/// Creations are judged before any deletion moves a counter, and the outcomes are selected while
/// the cells that are to go are still there.
fn swap_script(swaps: &[Swap]) -> Vec<String> {
    let buckets = format!("bucket IN ({})", list(swaps.iter().map(|it| bucket(it.name)), ","));
    let mut script = vec![format!(
        "SELECT GREATEST(MAX(version), {}) * ({WRITABLE}) INTO @dlock
         FROM dlock_buckets FORCE INDEX (PRIMARY) WHERE {buckets} FOR UPDATE;
         UPDATE dlock_buckets b FORCE INDEX (PRIMARY) SET version = @dlock + {}
         WHERE {buckets} AND {MAY_WRITE}",
        micros(NOW),
        swaps.len()
    )];
    let (mut counts, mut outcomes, mut deletions) = (Vec::new(), Vec::new(), Vec::new());
    for (place, swap) in swaps.iter().enumerate() {
        let (name, Stamp { version, guard }) = (Hex(swap.name.as_bytes()), swap.stamp);
        let (bucket, drawn) = (bucket(swap.name), format!("@dlock + {}", place + 1));
        let at = |version: &str| format!("name = {name} AND version = {version} AND {MAY_WRITE}");
        let unchanged = at(&version.to_string());
        let Some(data) = swap.data.map(Hex) else {
            let found = format!(
                "bucket = {bucket} AND EXISTS (SELECT 1 FROM dlock_cells WHERE {unchanged})"
            );
            counts
                .push(format!("UPDATE dlock_buckets SET deletions = deletions + 1 WHERE {found}"));
            outcomes.push(format!(
                "SELECT {place}, 0, deletions, {} DIV 1000 FROM dlock_buckets WHERE {found}",
                micros(NOW)
            ));
            deletions.push(format!("DELETE FROM dlock_cells WHERE {unchanged}"));
            continue;
        };
        script.push(match version {
            0 => format!(
                "INSERT INTO dlock_cells SELECT {name}, {drawn}, {NOW}, {data} FROM dlock_buckets
                 WHERE bucket = {bucket} AND deletions = {guard} AND {MAY_WRITE}
                 ON DUPLICATE KEY UPDATE written = written"
            ),
            _ => format!(
                "UPDATE dlock_cells SET version = {drawn}, written = {NOW}, data = {data}
                 WHERE {unchanged}"
            ),
        });
        outcomes.push(format!(
            "SELECT {place}, version, 0, {} DIV 1000 FROM dlock_cells WHERE {}",
            micros("written"),
            at(&drawn)
        ));
    }
    script.extend(counts.into_iter().chain([outcomes.join(" UNION ALL ")]).chain(deletions));
    script
}

impl CellTables for Session {
    async fn swap_cells(&mut self, swaps: &[Swap<'_>]) -> Outcome<Vec<Landed>> {
        let script = self.transaction(&swap_script(swaps));
        let outcome = self.query(&script).await;
        self.or_roll_back(outcome).await
    }

    async fn read_cells(&mut self, names: &[Arc<str>], most: usize) -> Outcome<Vec<Found>> {
        let wanted = names.iter().enumerate().map(|(place, name)| {
            format!("SELECT {place} place, {} wanted, {} own", Hex(name.as_bytes()), bucket(name))
        });
        let sql = format!(
            "SELECT IF({WRITABLE}, place, -1), IFNULL(c.version, 0), deletions,
               IFNULL({} DIV 1000, 0), IFNULL(TIMESTAMPDIFF(MICROSECOND, written, {NOW}), 0),
               IFNULL(LENGTH(data), 0), IF(LENGTH(data) <= {most}, data, '')
             FROM ({}) w STRAIGHT_JOIN dlock_buckets b ON bucket = own
             LEFT JOIN dlock_cells c FORCE INDEX (PRIMARY) ON name = wanted",
            micros("written"),
            list(wanted, " UNION ALL ")
        );
        let rows: Vec<Found> = self.query(&sql).await?;
        if rows.iter().any(|row| row.0 < 0) {
            return Err(lost(&self.database, "it has become read-only"));
        }
        Ok(rows)
    }
}
