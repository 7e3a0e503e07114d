//! The grant rule. `redis/queue.lua` has the other copy, and a property test holds the two equal.

use super::Mode;

/// Whether a claim in `mode` is compatible with the `ahead` claims before it in the queue.
///
/// Only the first waiter need ask: granted claims form the front of the queue, and share `held`.
pub(crate) fn admits(held: Mode, ahead: usize, mode: Mode) -> bool {
    match mode {
        _ if ahead == 0 => true,
        Mode::Exclusive => false,
        Mode::Shared => held == mode,
        Mode::Permit(limit) => held == mode && ahead < limit as usize,
    }
}
