//! Makes inputs by damaging good ones.

use std::panic::{RefUnwindSafe, catch_unwind};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const SEEDS: u64 = 1500;

#[rustfmt::skip]
const MARKS: &[&str] = &[
    "{", "}", "[", "]", "\"", "'", "\\", ":", ",", "#", "@", "/", "|", "&a ", "*a", "<<: ", "!!", "- ",
    "\n", "\r\n", "\t", "  ", "\n---\n", "\u{feff}", "\0", "é", "\\ud800", "items", "managedFields",
];

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "-1", "0.0000000001", "1e999", "1e-999", "8Ei", "2147483647", "4294967296",
    "9223372036854775807", "340282366920938463463374607431768211456", "null",
];

fn mutate(text: &mut String, random: &mut StdRng) {
    let start = text.floor_char_boundary(random.random_range(0..=text.len()));
    let end = text.floor_char_boundary(start + random.random_range(0..40));
    match random.random_range(0..6) {
        0 => text.replace_range(start..end, ""),
        1 => text.insert_str(start, &text[start..end].repeat(random.random_range(1..200))),
        2 => text.insert_str(start, MARKS.choose(random).unwrap()),
        3 => text.truncate(start),
        _ => {
            let is_digit = |character: char| character.is_ascii_digit();
            let first = text[start..].find(is_digit).map_or(start, |at| start + at);
            let length = text[first..].find(|character| !is_digit(character)).unwrap_or(0);
            text.replace_range(first..first + length, NUMBERS.choose(random).unwrap());
        }
    }
}

/// Runs `target`, which says whether it accepts a text, on the samples and on damaged copies.
pub fn fuzz(samples: &[&str], target: impl Fn(&str) -> bool + RefUnwindSafe) {
    samples.iter().for_each(|sample| assert!(target(sample), "a sample is refused: {sample}"));
    let seeds = crate::seeds::from_variable("SCORIA_FUZZ_SEEDS", SEEDS);
    let mut outcomes = [0, 0];
    for seed in seeds {
        let mut random = StdRng::seed_from_u64(seed);
        let mut text = String::from(*samples.choose(&mut random).unwrap());
        (0..random.random_range(1..=3)).for_each(|_| mutate(&mut text, &mut random));
        let accepted = catch_unwind(|| target(&text));
        outcomes[usize::from(accepted.unwrap_or_else(|_| panic!("seed {seed}: {text:?}")))] += 1;
    }
    assert!(!outcomes.contains(&0), "refused and accepted: {outcomes:?}");
}
