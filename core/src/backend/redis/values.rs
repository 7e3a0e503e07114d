//! Text and numbers out of replies.
//!
//! The `redis` crate's conversions copy, and their messages would add the printing of floats to
//! the WebAssembly module.

use std::str::FromStr;

use redis::Value;

pub(super) fn text(value: &Value) -> Option<&str> {
    match value {
        Value::Nil => Some(""),
        Value::BulkString(bytes) => str::from_utf8(bytes).ok(),
        Value::SimpleString(text) | Value::VerbatimString { text, .. } => Some(text),
        _ => None,
    }
}

pub(super) fn number<T: FromStr + TryFrom<i64>>(value: &Value) -> Option<T> {
    match value {
        Value::Int(number) => T::try_from(*number).ok(),
        _ => text(value)?.parse().ok(),
    }
}

/// The reply to `TIME`, in milliseconds. It is small enough to add to, or count in microseconds.
pub(super) fn time(value: &Value) -> Option<u64> {
    let [seconds, micros] = value.as_sequence()? else { return None };
    let millis = number::<u64>(seconds)?.saturating_mul(1000);
    Some(millis.saturating_add(number::<u64>(micros)? / 1000)).filter(|now| *now < 1 << 52)
}

/// A field of the reply to `INFO`.
pub(super) fn field<'a>(info: &'a str, name: &str) -> Option<&'a str> {
    info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
}
