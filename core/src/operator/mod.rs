//! What an operator needs: who holds and who waits, a way to break a lock, and a client's figures.

mod claims;
mod diagnosis;
mod metrics;

pub(crate) use self::claims::claims;
pub use self::claims::{Claim, Page};
pub use self::diagnosis::{Diagnosis, Finding, Severity};
pub use self::metrics::{Histogram, Metrics};
