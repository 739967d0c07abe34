//! Which cluster to reach, and as whom.

use std::path::PathBuf;

use http::{HeaderValue, Uri, header};
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};

const USER_AGENT: &str = concat!("scoria/", env!("CARGO_PKG_VERSION"));

/// The flags of every command that reaches a cluster.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Access {
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<String>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The API server's address, in place of the kubeconfig's
    #[arg(long, value_name = "URL")]
    master: Option<String>,
    /// The scheduler's namespace, which has its ConfigMap [default: the pod's own, else volcano-system]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
}

/// The flags or the kubeconfig name no usable cluster.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AccessError(String);

/// Go's flags take an empty value for none.
pub(crate) fn given(flag: &Option<String>) -> Option<&str> {
    flag.as_deref().filter(|value| !value.is_empty())
}

impl Access {
    pub(crate) fn namespace(&self) -> String {
        let own = || Some(Config::incluster().ok()?.default_namespace);
        given(&self.namespace).map(Into::into).or_else(own).unwrap_or("volcano-system".into())
    }

    pub(super) async fn config(&self) -> Result<Config, AccessError> {
        let master = given(&self.master).map(|url| {
            let parsed = url.parse::<Uri>().ok().filter(|url| url.scheme().is_some());
            parsed.ok_or_else(|| AccessError(format!("--master {url:?} is not an http(s) URL")))
        });
        let master = master.transpose()?;
        let choice = KubeConfigOptions {
            context: given(&self.context).map(Into::into),
            ..Default::default()
        };
        let mut config = match given(&self.kubeconfig) {
            Some(file) => from_file(file.into(), &choice)
                .await
                .map_err(|error| AccessError(format!("--kubeconfig {file:?}: {error}")))?,
            None if choice.context.is_some() => Config::from_kubeconfig(&choice)
                .await
                .map_err(|error| AccessError(format!("--context: {error}")))?,
            None => match (Config::infer().await, &master) {
                (Ok(config), _) => config,
                (Err(_), Some(master)) => Config::new(master.clone()),
                (Err(error), None) => {
                    return Err(AccessError(format!(
                        "no cluster to reach; pass --kubeconfig or set KUBECONFIG ({error})"
                    )));
                }
            },
        };
        if let Some(master) = master {
            config.cluster_url = master;
        }
        // A retry must be checked for fit and against the Lease, so the client makes none itself.
        config.default_retry = false;
        config.headers.push((header::USER_AGENT, HeaderValue::from_static(USER_AGENT)));
        Ok(config)
    }
}

async fn from_file(
    file: PathBuf,
    choice: &KubeConfigOptions,
) -> Result<Config, kube::config::KubeconfigError> {
    Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, choice).await
}
