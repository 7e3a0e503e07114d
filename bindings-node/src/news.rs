//! Writes notices as the records that `lib/core.ts` describes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use dlock_core::bridge::{self, Inbox, Level, Notice, Outcome};

use crate::addon::Leases;
use crate::json;

const DONE: f64 = 0.0;
const GRANTED: f64 = 1.0;
const FAILED: f64 = 2.0;
const LOG: f64 = 3.0;
const NUMBER: f64 = 4.0;
const ENTRY: f64 = 5.0;
const LEADER: f64 = 6.0;
const JSON: f64 = 7.0;

#[derive(Default)]
pub struct News {
    /// What did not fit in the last array.
    notices: VecDeque<Notice>,
    texts: VecDeque<String>,
    values: VecDeque<Vec<u8>>,
}

impl News {
    pub fn write(&mut self, inbox: &Inbox, leases: &mut Leases, records: &mut [f64]) -> u32 {
        self.notices.extend(inbox.drain());
        let mut count = 0;
        for record in records.as_chunks_mut().0 {
            let Some(notice) = self.notices.pop_front() else { break };
            *record = self.record(notice, leases);
            count += 1;
        }
        count
    }

    fn record(&mut self, notice: Notice, leases: &mut Leases) -> [f64; 4] {
        match notice {
            Notice::Done(tag, Ok(Outcome::Nothing)) | Notice::Ended(tag, None) => {
                [DONE, tag as f64, 0.0, 0.0]
            }
            Notice::Done(tag, Ok(Outcome::Lease(lease))) => {
                let (token, owner) = (lease.token(), bridge::owner_number(lease.owner()));
                leases.insert(tag, Arc::new(lease));
                [GRANTED, tag as f64, token as f64, owner as f64]
            }
            Notice::Done(tag, Ok(Outcome::Number(number))) => {
                [NUMBER, tag as f64, number as f64, 0.0]
            }
            Notice::Done(tag, Ok(Outcome::Entry(entry))) => {
                let written = entry.written.duration_since(UNIX_EPOCH).unwrap_or_default();
                self.values.push_back(entry.value);
                [ENTRY, tag as f64, entry.version as f64, written.as_millis() as f64]
            }
            Notice::Done(tag, Ok(Outcome::Leader(leader))) => {
                self.texts.push_back(leader.value);
                [LEADER, tag as f64, leader.token as f64, 0.0]
            }
            Notice::Done(tag, Ok(Outcome::Claims(claims))) => {
                self.texts.push_back(json::claims(&claims));
                [JSON, tag as f64, 0.0, 0.0]
            }
            Notice::Done(tag, Ok(Outcome::Page(page))) => {
                self.texts.push_back(json::page(&page));
                [JSON, tag as f64, 0.0, 0.0]
            }
            Notice::Done(tag, Err(error)) | Notice::Ended(tag, Some(error)) => {
                self.texts.extend([format!("{:?}", error.kind()), error.to_string()]);
                [FAILED, tag as f64, 0.0, 0.0]
            }
            Notice::Log(level, text) => {
                let level = if level == Level::TRACE { Level::DEBUG } else { level };
                self.texts.extend([level.as_str().to_ascii_lowercase(), text]);
                [LOG, 0.0, 0.0, 0.0]
            }
        }
    }

    pub fn take_text(&mut self) -> String {
        self.texts.pop_front().unwrap_or_default()
    }

    pub fn take_bytes(&mut self) -> Vec<u8> {
        self.values.pop_front().unwrap_or_default()
    }
}
