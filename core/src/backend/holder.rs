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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::properties::{fuzz, mutated};

    #[test]
    fn a_holder_is_read_as_it_was_written() {
        fuzz(
            ("[a .é]{0,4}", any::<u32>(), prop::option::of("[a \né]{0,4}")),
            |(host, pid, label)| {
                let identity = Identity { host, pid, language: "rust".into() };
                let text = encode(&identity, label.as_deref());
                let holder = Blocker::Holder { identity, label: label.map(Into::into) };
                assert_eq!(decode(text.as_bytes()), Some(holder));
            },
        );
    }

    #[test]
    fn any_holder_is_shown_on_one_line() {
        fuzz(mutated(Just("rust 12 host\nlabel")), |data| {
            assert!(decode(&data).is_none_or(|it| !it.to_string().contains(char::is_control)));
        });
    }
}
