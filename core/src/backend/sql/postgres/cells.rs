//! PostgreSQL's SQL for cells.
//!
//! A round of swaps is one statement, so the server has all its data before it takes a lock. Its
//! snapshot is older than the locks, but `FOR UPDATE`, `UPDATE`, `DELETE` and `ON CONFLICT` all judge
//! a row's latest state. Above `READ COMMITTED` they fail instead, and the round is made again.

use std::sync::Arc;

use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use super::session::{Answer, Parameter, Session};
use crate::backend::ask::bucket;
use crate::backend::sql::dialect::{CellTables, Found, Landed, Outcome, Swap};

/// Every write draws on `swaps`, which has no row until all the buckets are locked.
const SWAP: &str = "WITH locked AS MATERIALIZED (
  SELECT * FROM dlock_buckets WHERE bucket = ANY ($2) ORDER BY bucket FOR UPDATE
), swaps AS MATERIALIZED (
  SELECT * FROM unnest($1, $2, $3, $4, $5) WITH ORDINALITY
    AS s (name, bucket, version, guard, data, place)
  JOIN locked USING (bucket) WHERE (SELECT count(*) FROM locked) > 0
), created AS (
  INSERT INTO dlock_cells (name, written, data) SELECT name, clock_timestamp(), data FROM swaps
  WHERE version = 0 AND guard = deletions AND data IS NOT NULL
  ON CONFLICT DO NOTHING RETURNING name, version, written
), updated AS (
  UPDATE dlock_cells c SET version = DEFAULT, written = clock_timestamp(), data = s.data
  FROM swaps s
  WHERE c.name = ANY ($1) AND c.name = s.name AND c.version = s.version AND s.data IS NOT NULL
  RETURNING s.place, c.version, c.written
), deleted AS (
  DELETE FROM dlock_cells c USING swaps s
  WHERE c.name = ANY ($1) AND c.name = s.name AND c.version = s.version AND s.data IS NULL
  RETURNING s.place, s.bucket
), counted AS (
  UPDATE dlock_buckets SET deletions = deletions + 1
  WHERE bucket = ANY (array(SELECT bucket FROM deleted)) RETURNING bucket, deletions
)
SELECT place - 1, version, deletions, floor(extract(epoch FROM written) * 1000)::bigint,
  set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)
FROM (
  SELECT place, c.version, 0::bigint AS deletions, written FROM created c JOIN swaps USING (name)
  UNION ALL SELECT place, version, 0, written FROM updated
  UNION ALL SELECT place, 0, deletions, clock_timestamp() FROM deleted JOIN counted USING (bucket)
) AS landed";

const READ: &str = "SELECT place - 1, coalesce(version, 0), deletions,
  coalesce(floor(extract(epoch FROM written) * 1000), 0)::bigint,
  coalesce(extract(epoch FROM clock_timestamp() - written) * 1000000, 0)::bigint,
  coalesce(octet_length(data), 0)::bigint, CASE WHEN octet_length(data) <= $3 THEN data ELSE '' END
FROM unnest($1, $2) WITH ORDINALITY AS w (wanted, bucket, place) JOIN dlock_buckets USING (bucket)
LEFT JOIN LATERAL (SELECT * FROM dlock_cells WHERE name = wanted LIMIT 1) AS c ON true";

fn swap_parameters(values: [&(dyn ToSql + Sync); 5]) -> [Parameter<'_>; 5] {
    let [names, buckets, versions, guards, data] = values;
    [
        (names, Type::BYTEA_ARRAY),
        (buckets, Type::INT4_ARRAY),
        (versions, Type::INT8_ARRAY),
        (guards, Type::INT8_ARRAY),
        (data, Type::BYTEA_ARRAY),
    ]
}

fn landed(row: &Row) -> Answer<Landed> {
    Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?))
}

fn found(row: &Row) -> Answer<Found> {
    let (place, version, deletions, written) = landed(row)?;
    Ok((place, version, deletions, written, row.try_get(4)?, row.try_get(5)?, row.try_get(6)?))
}

impl CellTables for Session {
    async fn swap_cells(&mut self, swaps: &[Swap<'_>]) -> Outcome<Vec<Landed>> {
        let names: Vec<_> = swaps.iter().map(|swap| swap.name.as_bytes()).collect();
        let buckets: Vec<_> = swaps.iter().map(|swap| bucket(swap.name) as i32).collect();
        let versions: Vec<_> = swaps.iter().map(|swap| swap.stamp.version as i64).collect();
        let guards: Vec<_> = swaps.iter().map(|swap| swap.stamp.guard as i64).collect();
        let data: Vec<_> = swaps.iter().map(|swap| swap.data).collect();
        let with = swap_parameters([&names, &buckets, &versions, &guards, &data]);
        let rows = self.query(SWAP, &with).await?;
        self.check(rows.iter().map(landed).collect())
    }

    async fn read_cells(&mut self, names: &[Arc<str>], most: usize) -> Outcome<Vec<Found>> {
        let buckets: Vec<_> = names.iter().map(|name| bucket(name) as i32).collect();
        let (names, most) = (Vec::from_iter(names.iter().map(|it| it.as_bytes())), most as i64);
        let with: [Parameter; _] =
            [(&names, Type::BYTEA_ARRAY), (&buckets, Type::INT4_ARRAY), (&most, Type::INT8)];
        // The first write follows a read, and is spared a round trip. Only the types matter here.
        self.prepare(&[(READ, &with), (SWAP, &swap_parameters([&0; 5]))]).await?;
        let rows = self.query(READ, &with).await?;
        self.check(rows.iter().map(found).collect())
    }
}
