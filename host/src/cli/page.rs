//! Text for people.

use std::io::{self, BufWriter, Write};

use indicatif::HumanCount;
use jiff::SignedDuration;

use crate::ingest::manifest::Printable;

/// Lines for standard output. Any of them may hold users' text, so all are escaped.
#[derive(Default)]
pub struct Page(Vec<String>);

impl Page {
    pub fn line(&mut self, text: impl Into<String>) {
        self.0.push(text.into());
    }

    /// A line with a blank one above it.
    pub fn heading(&mut self, text: impl Into<String>) {
        self.0.extend([String::new(), text.into()]);
    }

    /// Rows in aligned columns, each indented by so many spaces.
    pub fn table<const N: usize>(
        &mut self,
        indent: usize,
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let rows: Vec<_> = rows.into_iter().collect();
        let widths: [usize; N] = std::array::from_fn(|at| {
            rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0)
        });
        for row in rows {
            let pad = |(cell, width): (&String, usize)| {
                cell.clone() + &" ".repeat(width - cell.chars().count())
            };
            let cells: Vec<_> = row.iter().zip(widths).map(pad).collect();
            self.line(" ".repeat(indent) + cells.join("  ").trim_end());
        }
    }

    pub fn print(&self) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        self.0.iter().try_for_each(|line| writeln!(out, "{}", Printable(line)))?;
        out.flush()
    }
}

/// Such as `1h 30m`.
pub fn span(time: SignedDuration) -> String {
    format!("{time:#}")
}

/// Such as `1 pod` or `2,000 pods`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count as u64), if count == 1 { "" } else { "s" })
}

/// Such as `gpu-1 +2`: the first of some sorted names, and how many others there are.
pub fn some_of(names: &[&str]) -> Option<String> {
    let first = names.first()?;
    Some(match names.chunk_by(|a, b| a == b).count() - 1 {
        0 => first.to_string(),
        others => format!("{first} +{others}"),
    })
}

/// The text, unless it is empty.
pub fn or(text: String, otherwise: &str) -> String {
    if text.is_empty() { otherwise.into() } else { text }
}

/// Such as `3 Running, 1 Pending`: the most common first.
pub fn tally<'a>(words: impl Iterator<Item = &'a str>) -> String {
    listing(crate::study::counts(words))
}

/// [`tally`], for words that are already counted. A long list is cut short.
pub fn listing<'a>(counts: impl IntoIterator<Item = (&'a str, usize)>) -> String {
    const MOST: usize = 10;
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(word, count)| (std::cmp::Reverse(count), word));
    let others = counts.iter().skip(MOST).map(|(_, count)| count).sum();
    counts.truncate(MOST);
    counts.extend((others > 0).then_some(("others", others)));
    let entries =
        counts.iter().map(|(word, count)| format!("{} {word}", HumanCount(*count as u64)));
    entries.collect::<Vec<_>>().join(", ")
}
