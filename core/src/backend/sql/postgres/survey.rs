//! PostgreSQL's SQL for an operator's questions.

use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::session::{Answer, Parameter, Session, describe};
use crate::backend::sql::dialect::{Outcome, Survey};
use crate::backend::sql::survey::{lagging, persistence, version};
use crate::operator::Finding;

const TABLES: &str = "SELECT FROM dlock_claims, dlock_names, dlock_cells, dlock_buckets LIMIT 0";
const NAMES: &str = "SELECT name, max(expires) > now() FROM dlock_claims
  WHERE name >= $1 AND name < $2 GROUP BY name ORDER BY name LIMIT $3";
/// Any user sees a row for each standby, though not its details.
const SETTINGS: &str = "SELECT current_setting('server_version'), current_setting('fsync'),
  current_setting('synchronous_commit'), current_setting('synchronous_standby_names'),
  (SELECT count(*) FROM pg_stat_replication)";

fn findings(row: &Row) -> Answer<[Finding; 3]> {
    let (fsync, commit): (&str, &str) = (row.try_get(1)?, row.try_get(2)?);
    let (awaited, standbys): (&str, i64) = (row.try_get(3)?, row.try_get(4)?);
    let primary = format!("it is a primary with {standbys} standbys");
    let level = if commit == "off" { "off, which dlock overrides" } else { commit };
    Ok([
        version("PostgreSQL", row.try_get(0)?, [12, 0]),
        persistence(
            format!("fsync is {fsync}, and synchronous_commit is {level}"),
            (fsync != "on").then_some("turn fsync on"),
        ),
        if !awaited.is_empty() && commit != "local" {
            let text = format!("{primary}; a failover is safe to one that commits wait for");
            Finding::sound("replication", format!("{text}: {awaited}"))
        } else if standbys > 0 {
            lagging(
                format!("{primary}, and commits wait for none"),
                "set synchronous_standby_names, with synchronous_commit on",
            )
        } else {
            Finding::sound("replication", primary)
        },
    ])
}

impl Survey for Session {
    async fn missing_table(&mut self) -> Outcome<Option<String>> {
        let error = self.script(&self.database.tables.rename(TABLES)).await?.err();
        let error = error.filter(|error| error.code() == Some(&SqlState::UNDEFINED_TABLE));
        Ok(error.as_ref().map(describe))
    }

    async fn names(
        &mut self,
        from: &[u8],
        until: &[u8],
        most: usize,
    ) -> Outcome<Vec<(Vec<u8>, bool)>> {
        let most = most as i64;
        let with: [Parameter; _] =
            [(&from, Type::BYTEA), (&until, Type::BYTEA), (&most, Type::INT8)];
        // With stale statistics, the planner would sort the whole range for each page.
        let statements: [(&str, &[Parameter]); _] =
            [("BEGIN", &[]), ("SET LOCAL enable_sort = off", &[]), (NAMES, &with), ("COMMIT", &[])];
        let answers = self.pipeline(&statements).await?;
        let rows = self.check(answers.into_iter().collect::<Answer<Vec<_>>>())?;
        let name = |row: &Row| Ok((row.try_get(0)?, row.try_get(1)?));
        self.check(rows.iter().flatten().map(name).collect())
    }

    async fn settings(&mut self) -> Outcome<Vec<Finding>> {
        let mut found = Vec::new();
        for row in self.query(SETTINGS, &[]).await? {
            found.extend(self.check(findings(&row))?);
        }
        if !self.is_direct {
            found.push(Finding::sound("pooler", "the connection is through one, so waiters poll"));
        }
        Ok(found)
    }
}
