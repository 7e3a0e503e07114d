//! Observing elections. A campaign is an acquire.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use dlock_core::bridge::Outcome;

use crate::boundary::{enter, into_handle, required, timeout, unsigned};
use crate::callbacks::c_text;
use crate::cancel::{Trigger, dlock_cancel};
use crate::client::{dlock_client, named};
use crate::events::run;
use crate::status::dlock_status;

/// Who led an election when the store was asked. NULL stands for nobody.
pub struct dlock_leader {
    value: CString,
    token: u64,
}

impl dlock_leader {
    fn hand_out(outcome: Outcome) -> *mut Self {
        let Outcome::Leader(leader) = outcome else { return null_mut() };
        into_handle(Self { value: c_text(&leader.value), token: leader.token })
    }
}

/// Reads who leads the election `name`. The leader is yours to free, and is NULL if nobody leads.
/// One that has died is reported until its lease lapses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_election_leader(
    client: Option<&dlock_client>,
    name: *const c_char,
    cancel: Option<&dlock_cancel>,
    leader_out: Option<&mut MaybeUninit<*mut dlock_leader>>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        let out = required("leader_out", leader_out)?;
        let leader = || client.election(name).leader();
        out.write(dlock_leader::hand_out(run(cancel.map(Trigger::of), leader)?));
        Ok(())
    })
}

/// Waits until the leader's token is not `token`, where 0 stands for nobody, and gives what
/// `dlock_election_leader` would. Short terms may be missed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_election_changed(
    client: Option<&dlock_client>,
    name: *const c_char,
    token: u64,
    timeout_ms: i64,
    cancel: Option<&dlock_cancel>,
    leader_out: Option<&mut MaybeUninit<*mut dlock_leader>>,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, it is NULL or a C string.
        let (client, name) = unsafe { named(client, name) }?;
        let (token, timeout) = (unsigned("token", token)?, timeout(timeout_ms)?);
        let out = required("leader_out", leader_out)?;
        let changed = || client.election(name).changed(token, timeout);
        out.write(dlock_leader::hand_out(run(cancel.map(Trigger::of), changed)?));
        Ok(())
    })
}

/// What the leader campaigned with. It lasts as long as `leader`. NULL for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_leader_value(leader: Option<&dlock_leader>) -> *const c_char {
    leader.map_or(null(), |leader| leader.value.as_ptr())
}

/// The token of the leader's lease, which is above every earlier leader's. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_leader_token(leader: Option<&dlock_leader>) -> u64 {
    leader.map_or(0, |leader| leader.token)
}

/// Frees the handle. The election is not affected.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_leader_free(leader: Option<Box<dlock_leader>>) {
    drop(leader);
}
