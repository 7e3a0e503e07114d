//! The names of keys, channels and claims.

use std::sync::OnceLock;

use crate::backend::{ClaimId, Member};

/// What follows the prefix in the key of every records hash.
pub(super) const RECORDS: &str = "dlock:records";
const SLOTS: u16 = 16384;

pub(super) struct Keys {
    pub prefix: String,
    /// "dlock:" and 20 hex digits for the client; the scripts rely on that width.
    stem: String,
    /// Whether the server confines a script to one slot, so that each slot has its own records.
    pub sharded: bool,
}

impl Keys {
    pub fn new(member: &Member) -> Self {
        Self {
            prefix: member.prefix.clone(),
            stem: format!("dlock:{:020x}", member.id >> 48),
            sharded: false,
        }
    }

    /// The slot that a batch for `name` must stay in, if there is such a limit.
    pub fn slot(&self, name: &str) -> Option<u16> {
        self.sharded.then(|| slot(format!("{}{name}", self.prefix).as_bytes()))
    }

    pub fn records(&self, slot: Option<u16>) -> String {
        match slot {
            None => [&self.prefix, RECORDS].concat(),
            Some(slot) => format!("{}{RECORDS}:{{{}}}", self.prefix, tag(slot)),
        }
    }

    /// Two keys in different slots, unless the prefix has a hash tag that puts every key in one.
    pub fn probes(&self) -> [String; 2] {
        [0, 1].map(|tag| format!("{}{RECORDS}:{{{tag}}}", self.prefix))
    }

    pub fn channel(&self) -> String {
        format!("{}dlock:grants:{}", self.prefix, &self.stem["dlock:".len()..])
    }

    /// A claim's id is these two parts, joined.
    pub fn claim_id<'a>(&'a self, claim: ClaimId, digits: &'a mut itoa::Buffer) -> [&'a [u8]; 2] {
        [self.stem.as_bytes(), digits.format(claim).as_bytes()]
    }

    pub fn parse_claim_id(&self, id: &str) -> Option<ClaimId> {
        id.strip_prefix(&self.stem)?.parse().ok()
    }
}

/// Redis Cluster hashes what is between the first '{' and the next '}', unless that is nothing.
fn slot(key: &[u8]) -> u16 {
    let tag = key.iter().position(|byte| *byte == b'{').and_then(|open| {
        let rest = &key[open + 1..];
        rest.iter()
            .position(|byte| *byte == b'}')
            .filter(|close| *close > 0)
            .map(|close| &rest[..close])
    });
    crc16::State::<crc16::XMODEM>::calculate(tag.unwrap_or(key)) % SLOTS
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
