//! Writes notices as the records that `lib/core.ts` describes.

use std::collections::VecDeque;
use std::sync::Arc;

use dlock_core::bridge::{self, Inbox, Level, Notice};

use crate::Leases;

const DONE: f64 = 0.0;
const GRANTED: f64 = 1.0;
const FAILED: f64 = 2.0;
const LOG: f64 = 3.0;

#[derive(Default)]
pub struct News {
    /// What did not fit in the last array.
    notices: VecDeque<Notice>,
    texts: VecDeque<String>,
}

impl News {
    pub fn write(&mut self, inbox: &Inbox, leases: &mut Leases, records: &mut [f64]) -> u32 {
        self.notices.extend(inbox.drain());
        let mut count = 0;
        for record in records.chunks_exact_mut(4) {
            let Some(notice) = self.notices.pop_front() else { break };
            record.copy_from_slice(&self.record(notice, leases));
            count += 1;
        }
        count
    }

    fn record(&mut self, notice: Notice, leases: &mut Leases) -> [f64; 4] {
        match notice {
            Notice::Done(tag, Ok(None)) | Notice::Ended(tag, None) => [DONE, tag as f64, 0.0, 0.0],
            Notice::Done(tag, Ok(Some(lease))) => {
                let (token, owner) = (lease.token(), bridge::owner_number(lease.owner()));
                leases.insert(tag as i64, Arc::new(lease));
                [GRANTED, tag as f64, token as f64, owner as f64]
            }
            Notice::Done(tag, Err(error)) | Notice::Ended(tag, Some(error)) => {
                self.texts.extend([format!("{:?}", error.kind()), error.to_string()]);
                [FAILED, tag as f64, 0.0, 0.0]
            }
            Notice::Log(level, text) => {
                let level = if level == Level::TRACE { Level::DEBUG } else { level };
                self.texts.extend([level.as_str().to_lowercase(), text]);
                [LOG, 0.0, 0.0, 0.0]
            }
        }
    }

    pub fn take_text(&mut self) -> String {
        self.texts.pop_front().unwrap_or_default()
    }
}
