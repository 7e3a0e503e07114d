//! `doctor`.

use dlock_core::{Client, Diagnosis, Finding, Severity};
use serde_json::{Value, json};

use crate::exit::{self, Exit, Result};
use crate::output::{self, Table};

pub fn doctor(client: &Client) -> Result<Exit> {
    let diagnosis = client.diagnose().wait()?;
    let is_sound = diagnosis.findings.iter().all(|finding| finding.severity != Severity::Fault);
    output::print(&match output::is_json() {
        true => output::json_line(&json(&diagnosis, is_sound)),
        false => text(&diagnosis),
    })?;
    Ok(if is_sound { Exit::OK } else { Exit::Code(exit::NO) })
}

fn verdict(finding: &Finding) -> &'static str {
    match finding.severity {
        Severity::Sound => "ok",
        Severity::Warning => "warning",
        Severity::Fault => "fault",
    }
}

fn risks(findings: &[Finding]) -> Vec<&'static str> {
    findings.iter().filter_map(|finding| finding.risk).collect()
}

fn text(Diagnosis { findings, guarantees, .. }: &Diagnosis) -> String {
    let checks = findings.iter().map(|it| [verdict(it), it.topic, &it.text].map(String::from));
    let holds = match &risks(findings)[..] {
        [] => "holds".to_owned(),
        risks => format!("holds unless {}", risks.join(", or ")),
    };
    let guarantees = guarantees.iter().map(|(name, why)| {
        [format!("  {name}"), why.map_or(holds.clone(), |why| format!("does not hold: {why}"))]
    });
    let mut text = Table::new(None).format(checks);
    text += "\nGuarantees\n";
    text += &Table::new(None).format(guarantees);

    let mut worst_first: Vec<_> = findings.iter().collect();
    worst_first.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let advice = |it: &Finding| Some([format!("  {}", it.topic), it.advice.clone()?]);
    let advice = Table::new(None).format(worst_first.into_iter().filter_map(advice));
    if advice.is_empty() { text } else { format!("{text}\nWhat to change\n{advice}") }
}

fn json(Diagnosis { findings, guarantees, .. }: &Diagnosis, is_sound: bool) -> Value {
    let unless = risks(findings);
    let findings = findings.iter().map(|it| {
        json!({"topic": it.topic, "severity": verdict(it), "text": it.text, "advice": it.advice})
    });
    let guarantees = guarantees
        .iter()
        .map(|(name, why)| json!({"name": name, "holds": why.is_none(), "reason": why}));
    json!({
        "sound": is_sound,
        "unless": unless,
        "findings": findings.collect::<Value>(),
        "guarantees": guarantees.collect::<Value>(),
    })
}
