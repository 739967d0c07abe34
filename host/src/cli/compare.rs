//! `scoria compare`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::Refused;
use super::figures::{Section, change_row, measure, sections};
use super::offline::{Course, Recorded, RunFlags, load};
use super::output::{Format, OutputFlags, print_json};
use super::page::{Page, counted, listing};
use super::plugins::PluginFlags;
use super::summary::skipped;
use crate::simulator::report::WallTime;
use crate::study::{ChangedJob, Measures, changed_jobs, counts};

const MOST_ROWS: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "\
A --conf, or a plugin's --plugin or --plugin-data, that is given twice is run A's and then run B's. \
All else holds for both. If nothing is given twice, A is the input as it is, and B has the flags.")]
pub struct Arguments {
    /// YAML or JSON files, folders, a snapshot, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// A conf, bare or in its ConfigMap [default: one among the inputs, else Scoria's]
    #[arg(long, value_name = "FILE")]
    conf: Vec<PathBuf>,
    #[command(flatten)]
    plugins: PluginFlags,
    #[command(flatten)]
    course: Course,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    arguments.output.report.check()?;
    let [a, b] = arguments.sides()?;
    let given = (a.given()?, b.given()?);
    let input = load(&arguments.paths, a.conf.is_none())?;
    let staged = (a.stage_on(given.0, input.clone())?, b.stage_on(given.1, input)?);
    let mut named = b.plugins.plugins.iter().chain(&b.plugins.data).map(|(name, _)| name);
    if let Some(name) = named.clone().next().filter(|_| a.conf == b.conf)
        && !named.any(|name| staged.1.runs_plugin(name))
    {
        let why = format!(
            "A and B are the same, as no tier of the conf names {name}; add a --conf that does"
        );
        return Err(Refused(why).into());
    }
    // One after the other, or each would slow the other's plugins.
    let runs = [&staged.0.record(), &staged.1.record()];
    let changed = changed_jobs(&runs[0].run.report, &runs[1].run.report);
    arguments.output.report.write(&arguments.paths, &runs, &changed)?;
    let measures = measure(&runs);
    match arguments.output.format {
        Format::Text => text(runs, sections(&measures), &changed).print()?,
        Format::Json => {
            let [a, b] = [0, 1].map(|side| Side {
                policy: &runs[side].policy,
                measures: &measures[side],
                stats: runs[side].run.wall_time,
            });
            print_json(&Json { a, b, changed_jobs: &changed, skipped: &runs[0].run.skipped })?;
        }
    }
    Ok(())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Json<'a> {
    a: Side<'a>,
    b: Side<'a>,
    changed_jobs: &'a [ChangedJob<'a>],
    skipped: &'a BTreeMap<String, usize>,
}

#[derive(Serialize)]
struct Side<'a> {
    policy: &'a str,
    #[serde(flatten)]
    measures: &'a Measures<'a>,
    stats: WallTime,
}

impl Arguments {
    fn sides(&self) -> Result<[RunFlags; 2], Refused> {
        let confs: Vec<_> = self.conf.iter().map(|file| (String::new(), file.clone())).collect();
        let given = [&confs, &self.plugins.plugins, &self.plugins.data];
        let turn = |list: &[(String, PathBuf)], name: &str| {
            list.iter().filter(|(own, _)| own == name).count()
        };
        let times = given.iter().flat_map(|list| list.iter().map(|(name, _)| turn(list, name)));
        let most = match times.max() {
            Some(most @ (1 | 2)) => most,
            Some(_) => {
                return Err(Refused(
                    "there are two runs, so give --conf, and each plugin, at most twice".into(),
                ));
            }
            None => return Err(Refused(
                "say what to compare: --conf A --conf B, or --plugin NAME=OLD --plugin NAME=NEW"
                    .into(),
            )),
        };
        Ok([0, 1].map(|side| {
            let [confs, plugins, data] = given.map(|list| {
                let own =
                    list.iter().enumerate().filter(|(at, (name, _))| match turn(list, name) {
                        1 => most == 2 || side == 1,
                        _ => turn(&list[..*at], name) == side,
                    });
                own.map(|(_, entry)| entry.clone()).collect::<Vec<_>>()
            });
            let conf = confs.into_iter().next().map(|(_, file)| file);
            RunFlags { conf, plugins: PluginFlags { plugins, data }, course: self.course.clone() }
        }))
    }
}

fn text(runs: [&Recorded; 2], sections: Vec<Section>, changed: &[ChangedJob]) -> Page {
    let mut page = Page::default();
    page.line(format!("A: {}", runs[0].policy));
    page.line(format!("B: {}", runs[1].policy));
    skipped(&runs[0].run).into_iter().for_each(|line| page.line(line));
    let mut rows = Vec::new();
    for Section { title, rows: own } in sections {
        rows.extend([Default::default(), [title.into(), "A".into(), "B".into()]]);
        let rest = own.len().saturating_sub(MOST_ROWS);
        let own = own.into_iter().take(MOST_ROWS);
        rows.extend(
            own.map(|(label, cells)| [format!("  {label}"), cells[0].clone(), cells[1].clone()]),
        );
        rows.extend((rest > 0).then(|| [format!("  ... and {rest} more"), "".into(), "".into()]));
    }
    page.table(0, rows);
    for (side, run) in ["A", "B"].into_iter().zip(runs) {
        if let Some(fault) = run.run.report.faults.first() {
            let (plugin, hook, message) = (&fault.plugin, fault.hook, &fault.message);
            page.heading(format!("The first fault in {side}: {plugin}, in {hook}: {message}"));
        }
    }
    if changed.is_empty() {
        page.heading("Every job has the same outcome in both.");
        return page;
    }
    let kinds = listing(counts(changed.iter().map(|job| job.change.words())));
    page.heading(format!("{} changed in B: {kinds}.", counted(changed.len(), "job")));
    let rows = changed.iter().take(MOST_ROWS).map(change_row);
    page.table(2, [["JOB", "CHANGE", "A", "B"].map(String::from)].into_iter().chain(rows));
    if changed.len() > MOST_ROWS {
        let rest = counted(changed.len() - MOST_ROWS, "more job");
        page.line(format!("  ... and {rest}, which `-o json` and `--report` show"));
    }
    page
}
