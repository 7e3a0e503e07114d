//! The stored format: where a name's znodes go, and what they are called.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::backend::ask::bucket;
use crate::backend::{ClaimId, Mode};
use crate::{Error, Result};

const FORMAT: &str = "1";
/// The parent of every name that is not itself a path.
pub(super) const HOME: &str = "/dlock";
/// The data of a container that dlock made, and so may delete.
pub(super) const MARK: &[u8] = b"dlock 1";
/// Goes before the data of a claim that has been revoked.
pub(super) const REVOKED: &[u8] = b"revoked\n";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b':');

/// Follows the stem in a flag's name. With no marker or sequence, no library takes it for a claim.
const FLAG: &str = "shared";
const MUTEX: &str = "lock-";
const READ: &str = "__READ__";
const WRITE: &str = "__WRIT__";
const KAZOO_READ: &str = "__rlock__";
const KAZOO_WRITE: &str = "__lock__";

/// Whether ZooKeeper takes `text` as the path of a node other than the root.
pub(super) fn is_path(text: &str) -> bool {
    let refused = |c: char| c.is_control() || matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{fff0}'..);
    text.strip_prefix('/')
        .is_some_and(|rest| rest.split('/').all(|part| !matches!(part, "" | "." | "..")))
        && !text.contains(refused)
}

/// The parent of a name's claims, and whether that is the name itself, where other libraries look.
pub(super) fn folder(chroot: &str, name: &str) -> (String, bool) {
    // A folder that looked like a contender would block the lock above it for good.
    let as_it_is = is_path(name)
        && !matches!(name.split('/').nth(1), Some("dlock" | "zookeeper"))
        && name.split('/').all(|part| split_sequence(part).is_none());
    if as_it_is {
        (format!("{chroot}{name}"), true)
    } else {
        (format!("{chroot}{HOME}/{}", utf8_percent_encode(name, ESCAPED)), false)
    }
}

/// The name whose folder is at `path` under the chroot, if there is one.
pub(super) fn name(path: &str) -> Option<String> {
    let name = match path.strip_prefix(HOME).and_then(|rest| rest.strip_prefix('/')) {
        Some(escaped) => percent_decode_str(escaped).decode_utf8().ok()?.into_owned(),
        None => path.to_owned(),
    };
    (!name.is_empty() && folder("", &name).0 == path).then_some(name)
}

/// The parent of the buckets. No name's folder is called this, since a dot is escaped.
pub(super) fn cells(chroot: &str) -> String {
    format!("{chroot}{HOME}/.cells")
}

pub(super) fn cell(chroot: &str, name: &str) -> String {
    format!("{}/{}/{}", cells(chroot), bucket(name), utf8_percent_encode(name, ESCAPED))
}

/// The markers of a claim's nodes. The first node is the claim. Each library waits only for nodes
/// with its own markers, so the others are there to be seen by them.
pub(super) fn markers(mode: Mode, seen_by_others: bool, kazoo: bool) -> &'static [&'static str] {
    let all = match mode {
        Mode::Shared => &[READ, MUTEX, KAZOO_READ],
        _ => &[MUTEX, WRITE, KAZOO_WRITE],
    };
    &all[..if seen_by_others { 2 + usize::from(kazoo) } else { 1 }]
}

/// A node's name up to its marker. Curator's own start with `_c_` and a UUID too.
pub(super) fn stem(member: u128, claim: ClaimId, mode: Mode) -> String {
    let mode = match mode {
        Mode::Exclusive => "x".to_owned(),
        Mode::Shared => "s".to_owned(),
        Mode::Permit(limit) => limit.to_string(),
    };
    format!("_c_{member:032x}-dlock{FORMAT}.{claim}.{mode}-")
}

/// The name of the node which says that an exclusive claim has become shared.
pub(super) fn flag(member: u128, claim: ClaimId) -> String {
    stem(member, claim, Mode::Exclusive) + FLAG
}

/// The stem and the number of the claim that `name` is the flag of, if it is a flag.
pub(super) fn flagged(name: &str) -> Option<(&str, ClaimId)> {
    let stem = name.strip_suffix(FLAG)?;
    let tag = stem.strip_prefix("_c_")?.get(32..)?.strip_prefix("-dlock")?.strip_prefix(FORMAT)?;
    Some((stem, tag.strip_prefix('.')?.strip_suffix(".x-")?.parse().ok()?))
}

/// Whether `child` is the node `claim` of dlock's, one of its twins or its flag.
pub(super) fn belongs_to(child: &str, claim: &str) -> bool {
    split_sequence(claim).is_some_and(|(stem, ..)| child.starts_with(stem))
}

/// A child of a lock's folder that stands in its queue.
#[derive(Debug, PartialEq)]
pub(super) struct Node<'a> {
    pub name: &'a str,
    pub mode: Mode,
    pub sequence: i32,
    /// The claim, if dlock made the node.
    pub claim: Option<ClaimId>,
    /// Whether the node only shows its claim to other libraries.
    pub is_twin: bool,
}

impl<'a> Node<'a> {
    /// `None` for any other child, such as the folder of a deeper path.
    pub fn parse(name: &'a str) -> Result<Option<Self>> {
        let Some((stem, marker, sequence)) = split_sequence(name) else { return Ok(None) };
        let mode = if matches!(marker, READ | KAZOO_READ) { Mode::Shared } else { Mode::Exclusive };
        let foreign = Self { name, mode, sequence, claim: None, is_twin: false };
        let tag = stem.strip_prefix("_c_").and_then(|stem| stem.get(32..)?.strip_prefix("-dlock"));
        let Some((format, rest)) = tag.and_then(|tag| tag.split_once('.')) else {
            return Ok(Some(foreign));
        };
        if format != FORMAT {
            return Err(Error::unsupported(format!(
                "the znode {name:?} has dlock format {format:?}, but this version reads format {FORMAT}"
            )));
        }
        let ours = || {
            let (claim, mode) = rest.strip_suffix('-')?.split_once('.')?;
            let mode = match mode {
                "x" => Mode::Exclusive,
                "s" => Mode::Shared,
                limit => Mode::Permit(limit.parse().ok()?),
            };
            let is_twin = marker != markers(mode, false, false)[0];
            Some(Self { name, mode, sequence, claim: Some(claim.parse().ok()?), is_twin })
        };
        Ok(Some(ours().unwrap_or(foreign)))
    }
}

/// A sequence number has ten characters, or eleven once it has wrapped far enough below zero.
fn split_sequence(name: &str) -> Option<(&str, &'static str, i32)> {
    [10, 11].into_iter().find_map(|width| {
        let (rest, digits) = name.split_at_checked(name.len().checked_sub(width)?)?;
        let sequence = digits.parse().ok()?;
        [MUTEX, READ, WRITE, KAZOO_READ, KAZOO_WRITE]
            .into_iter()
            .find_map(|marker| Some((rest.strip_suffix(marker)?, marker, sequence)))
    })
}
