//! What a server's `INFO` means for its locks.

use redis::Value;

use super::values;
use crate::operator::Finding;

pub(super) fn findings(server: &impl std::fmt::Display, reply: &Value) -> Vec<Finding> {
    let Some(info) = values::text(reply) else {
        let finding = Finding::sound("permissions", format!("{server} does not allow INFO"));
        return vec![finding.warning("allow INFO, or most restarts and failovers go unseen")];
    };
    let field = |name| values::field(info, name).unwrap_or("unknown");
    let version = values::field(info, "valkey_version").unwrap_or_else(|| field("redis_version"));
    let policy = field("maxmemory_policy");
    let evicts = Finding::sound("eviction", format!("maxmemory-policy is {policy}"));
    let (logs, replicas) = (field("aof_enabled") == "1", field("connected_slaves"));
    let persistence =
        Finding::sound("persistence", format!("appendonly is {}", if logs { "on" } else { "off" }));
    let replication =
        Finding::sound("replication", format!("it is a primary with {replicas} replicas"));
    vec![
        Finding::sound("version", format!("{server} runs version {version}")),
        match (policy.starts_with("allkeys"), field("maxmemory") == "0") {
            (false, _) => evicts,
            (true, true) => evicts.fault("set maxmemory-policy to noeviction: clients refuse the server once it has a maxmemory"),
            (true, false) => evicts.fault("set maxmemory-policy to noeviction, or a held lock can be evicted"),
        },
        match logs {
            true => persistence,
            false => persistence.warning("turn appendonly on if you use cells; locks are safe without it"),
        },
        match replicas == "0" {
            true => replication,
            false => replication.warning("a failover can lose the last writes of cells, and pauses grants for one ttl"),
        },
    ]
}
