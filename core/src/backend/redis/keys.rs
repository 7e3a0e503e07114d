//! The names of keys, channels and claims.

use std::sync::OnceLock;

use crate::backend::{Ask, ClaimId, Member, Op};
use crate::{Error, Result};

/// What follows the prefix in the key of every records hash.
const RECORDS: &str = "dlock:records";
const CHANGES: &str = "dlock:changes:";
pub(super) const SLOTS: u16 = 16384;

pub(super) struct Keys {
    pub prefix: String,
    /// "dlock:" and 20 hex digits for the client; the scripts rely on that width.
    stem: String,
    /// Whether the server confines a script to one slot, so that each slot has its own records.
    pub sharded: bool,
    /// The slot of the marker, if the server is sharded.
    pub anchor: Option<u16>,
}

impl Keys {
    pub fn new(member: &Member) -> Self {
        Self {
            prefix: member.prefix.clone(),
            stem: format!("dlock:{:020x}", member.id >> 48),
            sharded: false,
            anchor: None,
        }
    }

    /// The slot that a batch for `name` must stay in, if there is such a limit.
    pub fn slot(&self, name: &str) -> Option<u16> {
        self.sharded.then(|| slot(format!("{}{name}", self.prefix).as_bytes()))
    }

    pub fn slot_of(&self, op: &Op) -> Option<u16> {
        self.sharded.then(|| route(&self.prefix, op))
    }

    pub fn records(&self, slot: Option<u16>) -> String {
        match slot {
            None => [&self.prefix, RECORDS].concat(),
            Some(slot) => format!("{}{RECORDS}:{{{}}}", self.prefix, tag(slot)),
        }
    }

    pub fn cells(&self, slot: Option<u16>) -> String {
        format!("{}:cells", self.records(slot))
    }

    /// The channel that names a cell when it changes. The cells of one slot share it, so a client
    /// has few subscriptions, and need never end one.
    pub fn changes(&self, name: &str) -> String {
        match self.slot(name) {
            Some(slot) => format!("{}{CHANGES}{{{}}}", self.prefix, tag(slot)),
            None => format!("{}{CHANGES}{}", self.prefix, slot(name.as_bytes())),
        }
    }

    pub fn is_for_changes(&self, channel: &[u8]) -> bool {
        channel.get(self.prefix.len()..).is_some_and(|rest| rest.starts_with(CHANGES.as_bytes()))
    }

    pub fn marker(&self) -> String {
        format!("{}:marker", self.records(self.anchor))
    }

    /// The last token, where there are no scripts and so no records.
    pub fn counter(&self) -> String {
        format!("{}:counter", self.records(None))
    }

    /// Two keys in different slots, unless the prefix has a hash tag that puts every key in one.
    pub fn probes(&self) -> [String; 2] {
        [0, 1].map(|tag| format!("{}{RECORDS}:{{{tag}}}", self.prefix))
    }

    /// On a cluster, each slot's records have a channel in that slot.
    pub fn channel(&self, slot: Option<u16>) -> String {
        let tag = slot.map(|slot| format!("{{{}}}", tag(slot))).unwrap_or_default();
        format!("{}dlock:grants:{tag}{}", self.prefix, &self.stem["dlock:".len()..])
    }

    /// A claim's id is these two parts, joined.
    pub fn claim_id<'a>(&'a self, claim: ClaimId, digits: &'a mut itoa::Buffer) -> [&'a [u8]; 2] {
        [self.stem.as_bytes(), digits.format(claim).as_bytes()]
    }

    pub fn parse_claim_id(&self, id: &str) -> Option<ClaimId> {
        id.strip_prefix(&self.stem)?.parse().ok()
    }
}

/// The slot that `op` is about. A listing names its own, unless the prefix puts every key in one.
pub(super) fn route(prefix: &str, op: &Op) -> u16 {
    match op.ask() {
        Some(Ask::List { part, .. }) if !prefix.contains('{') => *part as u16 % SLOTS,
        _ => slot(format!("{prefix}{}", op.name).as_bytes()),
    }
}

/// A lock at such a key would take the place of some client's records.
pub(super) fn check_name(name: &str) -> Result<()> {
    if name.contains(RECORDS) {
        return Err(Error::invalid(format!("on Redis, a lock name may not contain {RECORDS:?}")));
    }
    Ok(())
}

/// Redis Cluster hashes what is between the first '{' and the next '}', unless that is nothing.
pub(super) fn slot(key: &[u8]) -> u16 {
    let tag = key.iter().position(|byte| *byte == b'{').and_then(|open| {
        let rest = &key[open + 1..];
        rest.iter()
            .position(|byte| *byte == b'}')
            .filter(|close| *close > 0)
            .map(|close| &rest[..close])
    });
    static CRC: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_XMODEM);
    CRC.checksum(tag.unwrap_or(key)) % SLOTS
}

/// The smallest number that hashes to `wanted`, written in decimal.
fn tag(wanted: u16) -> u32 {
    static TAGS: OnceLock<Vec<u32>> = OnceLock::new();
    let tags = TAGS.get_or_init(|| {
        let (mut tags, mut missing) = (vec![u32::MAX; SLOTS.into()], SLOTS);
        for number in 0.. {
            let tag = &mut tags[usize::from(slot(itoa::Buffer::new().format(number).as_bytes()))];
            if *tag == u32::MAX {
                (*tag, missing) = (number, missing - 1);
            }
            if missing == 0 {
                break;
            }
        }
        tags
    });
    tags[usize::from(wanted)]
}
