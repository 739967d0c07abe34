//! What is generated from the definitions of the commands.

use std::fs;
use std::process::Command;

use clap_markdown::{MarkdownOptions, help_markdown_command_custom};
use scoria_scheduler::cli;

use crate::support::*;

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/commands.md");
const HOW: &str = "SCORIA_REGENERATE=1 cargo test --release --test scenarios reference";

/// The generator does not know that a switch takes its value after `=`, and lists a hidden argument.
fn as_help_has_it(page: &str) -> String {
    let hidden = "###### **Arguments:**\n\n* `<ARGUMENT>`\n\n  Possible values: `2>&1`\n\n\n";
    let opening =
        "This document contains the help content for the `scoria` command-line program.\n\n";
    page.replace(" <BOOL>`", "[=<BOOL>]`").replace(hidden, "").replace(opening, "")
}

#[test]
fn the_command_reference_is_current() {
    let options = MarkdownOptions::new().show_footer(false).title("Commands".into());
    let commands = as_help_has_it(&help_markdown_command_custom(&cli::definition(), &options));
    let page = format!("{}\n\n---\n\nThis page is generated: `{HOW}`\n", commands.trim_end());
    if std::env::var_os("SCORIA_REGENERATE").is_some() {
        fs::write(REFERENCE, &page).unwrap();
    }
    assert!(fs::read_to_string(REFERENCE).unwrap() == page, "docs/commands.md is stale; run {HOW}");
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = scoria(&["completions", "bash"], &[]).success();
    let complete = |words: &str| {
        let ask = format!(
            r#"eval "$(cat "$1")"; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _scoria scoria "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
            echo "${{COMPREPLY[*]}}""#
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &script).unwrap();
        let output = Command::new("bash").args(["-c", &ask, "bash"]).arg(file.path()).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert_eq!(complete("scoria sn"), "snapshot\n");
    assert_eq!(complete("scoria compare --rep"), "--report\n");
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert_mentions(&scoria(&["completions", shell], &[]).success(), &["snapshot", "report"]);
    }
}
