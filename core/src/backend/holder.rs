//! Who holds a claim, as text: `LANGUAGE PID HOST`, and then the label on a
//! line of its own.

use super::{Blocker, Identity};

pub(super) fn encode(identity: &Identity, label: Option<&str>) -> String {
    let Identity { host, pid, language } = identity;
    let line = format!("{language} {pid} {host}");
    label.map_or(line.clone(), |label| format!("{line}\n{label}"))
}

pub(super) fn decode(data: &[u8]) -> Option<Blocker> {
    let text = str::from_utf8(data).ok()?;
    let (line, label) =
        text.split_once('\n').map_or((text, None), |(line, label)| (line, Some(label)));
    let mut words = line.splitn(3, ' ');
    let (language, pid, host) =
        (words.next()?.into(), words.next()?.parse().ok()?, words.next()?.into());
    Some(Blocker::Holder {
        identity: Identity { host, pid, language },
        label: label.map(Into::into),
    })
}
