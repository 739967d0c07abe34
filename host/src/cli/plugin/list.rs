//! `scoria plugin list`.

use anyhow::{Context, Result};

use crate::cli::page::Page;
use crate::cluster::{Access, Remote, Row};
use crate::delivery::Digest;

pub fn run(access: &Access) -> Result<()> {
    let rows = Remote::connect(access)?.list().context("cannot list the plugins")?;
    let mut page = Page::default();
    if rows.is_empty() {
        page.line("No plugin has been delivered to this namespace.");
        return Ok(page.print()?);
    }
    let short = |digest: Option<Digest>| digest.as_ref().map_or("-", Digest::short).to_owned();
    let lines = rows.into_iter().flat_map(|Row { plugin, good, previous, status }| {
        // One part of the status to a line.
        let mut first = [plugin, short(good), short(previous)];
        let parts = status.split("; ").map(|part| {
            let [plugin, good, previous] = std::mem::take(&mut first);
            [plugin, good, previous, part.into()]
        });
        parts.collect::<Vec<_>>()
    });
    page.table(
        0,
        [["NAME", "GOOD", "PREVIOUS", "STATUS"].map(String::from)].into_iter().chain(lines),
    );
    Ok(page.print()?)
}
