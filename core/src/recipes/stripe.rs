//! A fixed number of locks for any number of keys.

use crate::request::check_name;
use crate::{Error, Result};

/// The name of the lock, one of `stripes`, that guards `key`: `name`, a colon, and the key's
/// CRC-32 modulo `stripes`. It is the same in every language and release.
pub fn stripe(name: &str, key: impl AsRef<[u8]>, stripes: i64) -> Result<String> {
    check_name("the lock name", name)?;
    let Ok(stripes @ 1..) = u32::try_from(stripes) else {
        return Err(Error::invalid(format!("stripes must be 1 to {}, not {stripes}", u32::MAX)));
    };
    Ok(format!("{name}:{}", crate::crc32(key.as_ref()) % stripes))
}
