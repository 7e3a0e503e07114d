//! What needs an operating system: threads, descriptors, forks and exit.

mod exit;
mod rings;
mod waiting;

pub use self::exit::at_exit;
pub(crate) use self::exit::register;
pub use self::rings::{Bell, Chime};
use super::guard;
pub use crate::host::fork::PerProcess;
use crate::{Client, Options, Result};

/// Makes a client whose holders are shown as written in `language`.
pub fn client(
    address: Option<&str>,
    mut options: Options,
    language: &'static str,
) -> Result<Client> {
    options.language = language;
    guard(|| Client::new(address, options))?
}
