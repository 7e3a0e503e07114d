//! MySQL's SQL for an operator's questions.

use std::collections::HashMap;

use super::session::{Session, code, describe};
use super::statements::{Hex, NOW};
use crate::backend::sql::dialect::{Outcome, Survey};
use crate::backend::sql::survey::{lagging, persistence, version};
use crate::operator::Finding;

const TABLES: &str =
    "SELECT 1 FROM dlock_claims, dlock_counters, dlock_names, dlock_cells, dlock_buckets LIMIT 0";
/// Unlike `SELECT @@name`, this passes over those that a server does not have.
const SETTINGS: &str = "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'log_bin',
    'sync_binlog', 'innodb_flush_log_at_trx_commit', 'wsrep_on', 'group_replication_group_name',
    'rpl_semi_sync_master_enabled', 'rpl_semi_sync_source_enabled')";

fn findings(settings: &HashMap<String, String>) -> Vec<Finding> {
    let get = |name: &str| settings.get(name).map_or("", String::as_str);
    let is_on = |name: &str| get(name) == "ON";
    let (flush, sync) = (get("innodb_flush_log_at_trx_commit"), get("sync_binlog"));
    let mut durability = format!("innodb_flush_log_at_trx_commit is {flush}");
    if is_on("log_bin") {
        durability += &format!(", and sync_binlog is {sync}");
    }
    let cure = match flush {
        // Recovery rolls back what the binary log lacks.
        "1" | "3" => (is_on("log_bin") && sync != "1").then_some("set sync_binlog to 1"),
        _ => Some("set innodb_flush_log_at_trx_commit to 1"),
    };
    // Counting replicas takes a privilege, so this goes by whether there can be any.
    let replication = if is_on("wsrep_on") || !get("group_replication_group_name").is_empty() {
        Finding::sound("replication", "it is a node of a cluster")
            .warning("send every client to one node: the nodes do not share their row locks")
    } else if !is_on("log_bin") {
        Finding::sound("replication", "log_bin is off, so it has no replicas")
    } else if is_on("rpl_semi_sync_master_enabled") || is_on("rpl_semi_sync_source_enabled") {
        lagging(
            "commits wait for a replica, until the semi-synchronous timeout".into(),
            "keep that timeout long, and promote only a replica that has every commit",
        )
    } else {
        lagging(
            "log_bin is on, and commits wait for no replica".into(),
            "if a replica may be promoted, turn semi-synchronous replication on",
        )
    };
    vec![
        match get("version") {
            number if number.contains("MariaDB") => version("MariaDB", number, [10, 6]),
            number => version("MySQL", number, [8, 0]),
        },
        persistence(durability, cure),
        replication,
    ]
}

impl Survey for Session {
    async fn missing_table(&mut self) -> Outcome<Option<String>> {
        let answer = self.script(&self.database.tables.rename(TABLES)).await;
        match code(&answer) {
            Some(1146) => Ok(answer.as_ref().err().map(describe)),
            // A table that this user may not read is reported by whatever needs it.
            Some(1142) => Ok(None),
            _ => self.check(answer).map(|_| None),
        }
    }

    async fn names(
        &mut self,
        from: &[u8],
        until: &[u8],
        most: usize,
    ) -> Outcome<Vec<(Vec<u8>, bool)>> {
        let sql = format!(
            "SELECT name, MAX(expires) > {NOW} FROM dlock_claims FORCE INDEX (queues)
             WHERE name >= {} AND name < {} GROUP BY name ORDER BY name LIMIT {most}",
            Hex(from),
            Hex(until)
        );
        self.query(&sql).await
    }

    async fn settings(&mut self) -> Outcome<Vec<Finding>> {
        let rows: Vec<(String, Option<String>)> = self.query(SETTINGS).await?;
        Ok(findings(&rows.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()))
    }
}
