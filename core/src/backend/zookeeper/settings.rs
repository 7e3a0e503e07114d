//! What a client can learn of its ensemble, without the four-letter words that most refuse.

use zookeeper_client as zk;

use super::book::Shared;
use super::errors::unless_refused;
use crate::operator::Finding;

impl Shared {
    pub(super) async fn settings(&self) -> Result<Vec<Finding>, zk::Error> {
        let ensemble = match unless_refused(self.client.get_config().await)? {
            Some((config, _)) => replication(&String::from_utf8_lossy(&config)),
            None => Finding::sound("replication", "/zookeeper/config cannot be read")
                .warning("allow reading it, to have the ensemble's size checked"),
        };
        let timeout = format!("the session timeout is {:?}", self.client.session_timeout());
        Ok(vec![ensemble, Finding::sound("session", timeout)])
    }
}

/// Judges `/zookeeper/config`, which is empty on a standalone server.
pub(super) fn replication(config: &str) -> Finding {
    let servers = config.lines().filter(|line| line.starts_with("server."));
    let voters =
        servers.filter(|line| !line.split(';').any(|it| it.ends_with(":observer"))).count();
    let finding = match voters {
        0 | 1 => Finding::sound("replication", "it is a standalone server"),
        _ => Finding::sound("replication", format!("the ensemble has {voters} voting servers")),
    };
    match voters {
        ..3 => finding.warning("run three or more, or locks stop whenever one server is down"),
        _ => finding,
    }
}
