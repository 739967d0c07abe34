//! `scoria topology`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::Refused;
use crate::files;
use crate::ingest::devices::smi;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Turn the output of `nvidia-smi topo -m` into the node annotation scoria.sh/device-pools
    Import {
        /// The output, for one node; - for standard input
        #[arg(default_value = "-")]
        file: PathBuf,
        /// The GPUs' model, such as H100
        #[arg(long, default_value = "", hide_default_value = true)]
        model: String,
    },
}

pub fn run(Command::Import { file, model }: &Command) -> Result<()> {
    let text = files::read_whole(file)?;
    let mut pool =
        smi::read(&text).map_err(|why| Refused(format!("{}: {why}", files::name_of(file))))?;
    pool.model = model.into();
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&[pool])?)?)
}
