//! `scoria trace`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Refused;
use crate::files;
use crate::workloads::trace::{self, Row};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Turn Alibaba's GPU trace of 2023 into manifests for `simulate`, on standard output
    Import {
        /// The list of nodes, such as openb_node_list_gpu_node.csv
        nodes: PathBuf,
        /// A list of pods, such as openb_pod_list_default.csv
        pods: PathBuf,
        /// In place of the trace's times: shuffle with this seed, draw pods until they ask for 130%
        /// of the GPUs, and submit them 1 ms apart, never to end
        #[arg(long, value_name = "SEED")]
        packing: Option<u64>,
    },
}

fn read<T: Row>(path: &Path) -> Result<Vec<T>> {
    Ok(trace::rows(&files::read_whole(path)?)
        .map_err(|why| Refused(format!("{}: {why}", files::name_of(path))))?)
}

pub fn run(Command::Import { nodes, pods, packing }: &Command) -> Result<()> {
    let (nodes, mut pods) = (read(nodes)?, read(pods)?);
    if let Some(seed) = packing {
        pods = trace::packing(&nodes, &pods, *seed).map_err(Refused)?;
    }
    let mut out = BufWriter::new(io::stdout().lock());
    // Each line is a YAML document, whatever the file is then called.
    trace::manifests(&nodes, &pods).try_for_each(|manifest| writeln!(out, "---\n{manifest}"))?;
    Ok(out.flush()?)
}
