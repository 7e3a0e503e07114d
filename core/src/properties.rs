//! What the property tests share: a seeded runner, and inputs that are nearly valid.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs the same cases each time, unless `PROPTEST_RNG_SEED` or `PROPTEST_CASES` is set.
pub fn check<S: Strategy>(values: S, test: impl Fn(S::Value)) {
    run(1, values, test);
}

/// For parsers, whose cases are cheap and whose faults are rare.
pub fn fuzz<S: Strategy>(values: S, test: impl Fn(S::Value)) {
    run(8, values, test);
}

fn run<S: Strategy>(times: u32, values: S, test: impl Fn(S::Value)) {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    config.cases *= times;
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let outcome = TestRunner::new(config).run(&values, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap();
}

/// Mostly small, or next to the limit of some type.
pub fn number() -> impl Strategy<Value = u64> + Clone {
    let limit = (select(&[8, 14, 16, 31, 32, 53, 54, 63, 64][..]), 0..3_u128);
    let limit = limit.prop_map(|(bits, step)| ((1 << bits) + step - 2) as u64);
    prop_oneof![0..6_u64, limit, (any::<u64>(), 0..64).prop_map(|(bits, shift)| bits >> shift)]
}

/// One of the words, which have spaces between.
pub fn word(words: &'static str) -> impl Strategy<Value = &'static str> + Clone {
    select(words.split(' ').collect::<Vec<_>>())
}

/// `valid` after up to three edits, each of which puts something awkward in the place of a span.
pub fn mutated(valid: impl Strategy<Value: Into<Vec<u8>>>) -> impl Strategy<Value = Vec<u8>> {
    let patch = prop_oneof![
        vec(any::<u8>(), 0..2),
        word("\0 \n \r\n / : , . - + % %00 %ff @ ? & = [ ] { } é 🔒").prop_map(Vec::from),
        number().prop_map(|number| number.to_string().into()),
        number().prop_map(|number| number.to_be_bytes().into()),
    ];
    let span = select(&[0, 0, 1, 1, 2, 8, usize::MAX][..]);
    (valid, vec((any::<Index>(), span, patch), 0..4)).prop_map(|(valid, edits)| {
        let mut bytes: Vec<u8> = valid.into();
        for (at, span, patch) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..at.saturating_add(span).min(bytes.len()), patch);
        }
        bytes
    })
}

pub fn mutated_text(valid: impl Strategy<Value: Into<Vec<u8>>>) -> impl Strategy<Value = String> {
    mutated(valid).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}
