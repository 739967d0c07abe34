//! `scoria plugin push`.

use anyhow::{Context, Result};

use super::target::Target;
use crate::cli::Refused;
use crate::cluster::Parcel;
use crate::sandbox::{check_header, read_component};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// The component, or oci://REGISTRY/REPOSITORY@sha256:DIGITS for the scheduler to pull
    #[arg(value_name = "FILE.wasm")]
    source: String,
    /// Run it beside the live version, with no effect on decisions
    #[arg(long)]
    shadow: bool,
    /// A Secret of type kubernetes.io/dockerconfigjson, in the scheduler's namespace, to pull it with
    #[arg(long, value_name = "NAME")]
    pull_secret: Option<String>,
}

pub fn run(Arguments { target, source, shadow, pull_secret }: &Arguments) -> Result<()> {
    let named = || Refused(source.clone());
    let parcel = if source.starts_with("oci://") {
        Parcel::Stored(source.parse().with_context(named)?, pull_secret.clone())
    } else {
        anyhow::ensure!(pull_secret.is_none(), Refused("--pull-secret is only for oci://".into()));
        let wasm = read_component(source.as_ref()).with_context(named)?;
        check_header(&target.name, &wasm).with_context(named)?;
        Parcel::Component(wasm)
    };
    target.change(|remote, name| remote.push(name, parcel, *shadow))
}
