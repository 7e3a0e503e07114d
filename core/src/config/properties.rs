//! Addresses and options from a grammar. Nothing here connects.

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::ErrorKind::{InvalidArgument, Unsupported};
use crate::properties::{fuzz, mutated_text, number, word};

const SECRET: &str = "hunter2";

/// Valid addresses, with a `*` where a login goes.
const ADDRESSES: &str = "redis://*a redis://*a:1/2 rediss://*[::1]:1 valkey://*a?db=1 \
    redis+unix://*/run/a.sock unix://*localhost/a.sock redis+sentinel://*a,b:1/main \
    rediss+sentinel://*a/main/1?db=2 redis+cluster://*a,[::1]:2 redlock://*a,b,c \
    redlock+tls://*a,b,c/1 zk://*a zookeeper://*a:1,b/app postgres://*a/app postgres://*/app \
    jdbc:postgresql://*a,b:1 postgresql+psycopg://*a/app?host=/tmp mysql://*a/app \
    mariadb://*a:1?dbname=app mysql://*a/app?socket=/a.sock sqlite://*a/locks.db sqlite:locks.db \
    memory: memory://*tests";
const OPTIONS: &str = "ttl connect_timeout prefix username user db holdoff compat scripts \
    allow_eviction sentinel_username ssl_cert_reqs ssl_check_hostname auth acl host port socket \
    dbname schema options mode pool_size table_prefix sslmode ssl channel_binding TTL tll";
const VALUES: &str = " 0 1 -1 1e400 NaN 2s 1.5m on off none row sasl kazoo redisson require \
    verify-full a,b:1 a,,b /tmp [::1] a%2Cb a%252Cb,c world:anyone:r digest:u::cdrwa %00 é";

fn text() -> impl Strategy<Value = String> {
    let span = (number(), word(" . .5 .999999999"), word(" ns us ms s m h d w M y"));
    let span = span.prop_map(|(number, fraction, unit)| format!("{number}{fraction}{unit}"));
    prop_oneof![word(VALUES).prop_map(String::from), vec(span, 1..3).prop_map(|it| it.concat())]
}

fn with_option(address: &str, name: &str, value: &str) -> String {
    format!("{address}{}{name}={value}", if address.contains('?') { '&' } else { '?' })
}

fn address() -> impl Strategy<Value = String> {
    (word(ADDRESSES), vec((word(OPTIONS), text()), 0..2)).prop_map(|(address, query)| {
        query.iter().fold(address.to_owned(), |all, (name, value)| with_option(&all, name, value))
    })
}

fn options() -> impl Strategy<Value = Options> {
    let parts = (word(OPTIONS), 0..4, mutated_text(text()), number(), prop::num::f64::ANY);
    parts.prop_map(|(name, form, text, whole, number)| {
        let value = match form {
            0 => Value::Text(text),
            1 => Value::Duration(Duration::new(whole, 999_999_999)),
            2 => Value::Number(number),
            _ => Value::Flag(whole % 2 == 0),
        };
        Options::new().set(name, value)
    })
}

/// All that a user can come to see of an address.
fn shown(address: &str, options: Options) -> String {
    match Config::new(Some(address), options) {
        Ok(config) => format!("{} {:?}", config.store, config.store.schema()),
        Err(error) => {
            assert!(matches!(error.kind(), InvalidArgument | Unsupported), "{error:?}");
            format!("{error} {error:?}")
        }
    }
}

#[test]
fn the_grammar_starts_from_valid_addresses() {
    for address in ADDRESSES.split(' ') {
        Config::new(Some(&address.replace('*', "")), Options::new()).expect(address);
    }
}

#[test]
fn any_address_is_accepted_or_refused() {
    let address = (address(), word(" u:p@")).prop_map(|(it, login)| it.replace('*', login));
    fuzz(mutated_text(address), |address| drop(shown(&address, Options::new())));
}

#[test]
fn any_option_is_accepted_or_refused() {
    fuzz((address(), options()), |(address, options)| {
        shown(&address.replace('*', ""), options);
    });
}

#[test]
fn no_password_is_shown_even_if_it_is_not_escaped() {
    let noise = || vec(word("/ ? @ : , & = # % [ ] \\ \t 1 x"), 0..3).prop_map(|it| it.concat());
    let place = word("u: u: u: : password PASS %20password sentinel_password sslpassword pwd");
    fuzz((address(), place, noise(), noise()), |(address, place, before, after)| {
        let password = [&before, SECRET, &after].concat();
        let (bare, mut options) = (address.replace('*', ""), Options::new());
        let address = if place.ends_with(':') {
            address.replace('*', &format!("{place}{password}@"))
        } else {
            options = options.password(&password);
            with_option(&bare, place, &password)
        };
        let shown = format!("{options:?} {}", shown(&address, options.clone()));
        assert!(!shown.contains(SECRET), "{address}: {shown}");
    });
}
