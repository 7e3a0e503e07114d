//! A lock's claims as rows of a table, as JSON, or in a few words.

use std::time::Duration;

use dlock_core::Claim;
use serde_json::{Value, json};

use crate::output::Table;

pub fn table() -> Table<10> {
    Table::new(Some([
        "NAME", "STATE", "MODE", "TOKEN", "AGE", "LEFT", "HOST", "PID", "LANGUAGE", "LABEL",
    ]))
}

pub fn rows<'a>(name: &'a str, claims: &'a [Claim]) -> impl Iterator<Item = [String; 10]> + 'a {
    fn known(value: Option<impl ToString>) -> String {
        value.map_or_else(|| "-".into(), |value| value.to_string())
    }
    claims.iter().map(move |claim| {
        let state = match claim {
            Claim { revoked: true, .. } => "revoked",
            Claim { granted: true, .. } => "holds",
            _ => "waits",
        };
        let mode = match claim.limit {
            Some(limit) => format!("1-of-{limit}"),
            None if claim.shared => "shared".into(),
            None => "exclusive".into(),
        };
        let foreign = claim.foreign.as_ref().map(|what| format!("foreign: {what}"));
        [
            name.into(),
            state.into(),
            mode,
            known(claim.token),
            known(claim.age.map(brief)),
            known(claim.remaining.map(brief)),
            known(claim.host.as_ref()),
            known(claim.pid),
            known(claim.language.as_ref()),
            known(foreign.as_ref().or(claim.label.as_ref())),
        ]
    })
}

pub fn json(name: &str, claims: &[Claim]) -> Value {
    let seconds = |time: Option<Duration>| time.map(|time| time.as_millis() as f64 / 1000.0);
    let one = |claim: &Claim| {
        json!({
            "granted": claim.granted,
            "shared": claim.shared,
            "limit": claim.limit,
            "token": claim.token,
            "revoked": claim.revoked,
            "foreign": claim.foreign,
            "host": claim.host,
            "pid": claim.pid,
            "language": claim.language,
            "label": claim.label,
            "age": seconds(claim.age),
            "remaining": seconds(claim.remaining),
        })
    };
    json!({"name": name, "claims": claims.iter().map(one).collect::<Value>()})
}

pub fn who(claim: &Claim) -> String {
    let Claim { host: Some(host), pid: Some(pid), language: Some(language), label, .. } = claim
    else {
        return claim.foreign.clone().unwrap_or_else(|| "an unknown client".into());
    };
    let label = label.as_ref().map(|label| format!(", {label:?}")).unwrap_or_default();
    format!("pid {pid} on {host} ({language}{label})")
}

pub fn brief(time: Duration) -> String {
    match time.as_secs() {
        0..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ 3600..86_400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}
