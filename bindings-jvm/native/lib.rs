//! The native half of `dev.dlock:dlock`. `dlock.udl` declares what the Java half may call.

mod api;
mod exit;
#[rustfmt::skip]
mod glue;
mod handles;
mod jni;
mod operator;
mod recipes;
mod wire;
