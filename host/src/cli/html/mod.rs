//! `--report`: one HTML file that needs nothing else.
//!
//! Users' text reaches the page only as JSON, which `page.js` puts into text nodes. The page's
//! content security policy lets that one script run, and lets nothing be loaded.

mod chart;
mod data;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use super::Refused;
use super::offline::Recorded;
use crate::study::ChangedJob;

const SCRIPT: &str = include_str!("page.js");
const STYLE: &str = include_str!("page.css");

#[derive(clap::Args)]
pub struct ReportFlag {
    /// Also write charts, a timeline and a map to this file, which needs no other
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl ReportFlag {
    pub fn is_given(&self) -> bool {
        self.report.is_some()
    }

    /// Refuses, before a long run, a file that could not be written after it or might be an input.
    pub fn check(&self) -> Result<(), Refused> {
        let Some(file) = &self.report else { return Ok(()) };
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
        let is_taken = file.metadata().is_ok_and(|facts| facts.len() > 0);
        let why = if file.is_dir() {
            "it is a folder"
        } else if is_taken && extension != "html" && extension != "htm" {
            "it exists, and only a file that ends in .html is overwritten"
        } else if !folder.is_none_or(Path::is_dir) {
            "its folder does not exist"
        } else {
            return Ok(());
        };
        Err(Refused(format!("--report {}: {why}", file.display())))
    }

    pub fn write(
        &self,
        paths: &[PathBuf],
        runs: &[&Recorded],
        changed: &[ChangedJob],
    ) -> Result<()> {
        let Some(file) = &self.report else { return Ok(()) };
        // In JSON a `<` can only be inside a string, and with none left no tag can end the block.
        let data =
            serde_json::to_string(&data::page(paths, runs, changed)?)?.replace('<', "\\u003c");
        let hash = BASE64_STANDARD.encode(Sha256::digest(SCRIPT));
        let html = format!(
            include_str!("page.html"),
            hash = hash,
            style = STYLE,
            data = data,
            script = SCRIPT
        );
        fs::write(file, html).with_context(|| format!("cannot write {}", file.display()))
    }
}
