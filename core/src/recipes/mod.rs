//! What people build on a lock, each written once over claims and cells.
//! `docs/recipes.md` describes them.

mod cell;
pub(crate) mod election;
mod latch;
pub(crate) mod multi;
pub(crate) mod once;
mod reading;
mod record;
mod stripe;
mod turns;
mod writing;

pub use self::cell::{Cell, Entry, Write};
pub use self::election::{Election, Leader};
pub use self::latch::Latch;
pub use self::stripe::stripe;
pub(crate) use self::turns::Turns;
