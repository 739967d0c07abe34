//! Starts the parts of `scoria run`, and stops them in order.

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::runtime::{Handle, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{oneshot, watch};

use super::access::Access;
use super::api::{Api, Fence, Permit};
use super::conf::{self, Confs};
use super::controllers::Watched;
use super::election::{Election, Elector};
use super::engine::{Engine, Input, Readiness};
use super::mirror::NodeFilter;
use super::outbox::{Channel, Limits, Outbox};
use super::pace::Pace;
use super::plugins::{Desk, Folder, Shelf, Supplies};
use super::reports::{Feed, ReportOptions, Reporter};
use super::server::{self, Address};
use super::sources::{CONF_MAP, RESOURCES, Source, Topic};
use super::watch::{Reader, Watcher};
use crate::ingest::objects::Kind;
use crate::sandbox::{Compiler, Library};
use crate::snapshot::Settings;

/// Plugins run on the stack of the thread that calls them.
pub(super) const PLUGIN_STACK: usize = 8 << 20;

const EVENTS_NAP: Duration = Duration::from_millis(15);

/// How to run in a cluster.
#[derive(Clone, Debug)]
pub struct RunOptions {
    /// The cluster.
    pub access: Access,
    /// Which pods are this scheduler's.
    pub settings: Settings,
    /// With none, the conf comes from the ConfigMap.
    pub conf_file: Option<PathBuf>,
    /// Whether the default conf serves until there is a ConfigMap.
    pub default_conf: bool,
    /// Compiles the plugins that arrive while it runs.
    pub compiler: Compiler,
    /// A folder of plugins to follow.
    pub plugins_folder: Option<Folder>,
    /// If there are any, only nodes that match one of them are used.
    pub node_filters: Vec<NodeFilter>,
    /// Whether PriorityClasses are read.
    pub priority_classes: bool,
    /// The bounds on writes.
    pub limits: Limits,
    /// With none, this replica leads at once.
    pub election: Option<Election>,
    /// Where to serve `/healthz` and `/readyz`.
    pub health_address: Option<Address>,
    /// Where to serve `/metrics`.
    pub metrics_address: Option<Address>,
    /// Whether to do the work of Volcano's controllers too.
    pub controllers: bool,
    /// With none, no job reports are published.
    pub reports: Option<ReportOptions>,
    /// Write nothing, not even the Lease, and log each decision.
    pub dry_run: bool,
}

/// Schedules until SIGTERM or SIGINT. To lose the Lease is an error.
pub fn run(options: RunOptions, library: Library) -> Result<()> {
    let pace = Pace::default();
    let runtime = io_runtime(pace.clone())?;
    let outcome = runtime.block_on(supervise(options, library, pace));
    runtime.shutdown_background();
    outcome
}

/// One thread is enough for all I/O, and spares the cost of handing work between threads.
pub(super) fn io_runtime(pace: Pace) -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .on_thread_park(move || pace.nap())
        .build()
}

fn events_channel(config: kube::Config, fence: Fence) -> Result<Channel> {
    let runtime = io_runtime(Pace::steady(EVENTS_NAP))?;
    let handle = runtime.handle().clone();
    // A client starts a task on the runtime that it is made in.
    let _entered = handle.enter();
    let channel = Channel { api: Api::new(config, fence)?, runtime: handle.clone() };
    let serve = move || runtime.block_on(std::future::pending::<()>());
    thread::Builder::new().name("events".into()).spawn(serve)?;
    Ok(channel)
}

async fn supervise(options: RunOptions, library: Library, pace: Pace) -> Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let config = options.access.config().await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), server = %config.cluster_url, "starting");
    let election = options.election.clone().filter(|_| !options.dry_run);
    let is_free = election.is_none() && !options.dry_run;
    let fence = Fence::new(if is_free { Permit::Always } else { Permit::Never });
    let api = Api::new(config.clone(), fence.clone())?;
    let for_events = events_channel(config.clone(), fence.clone())?;
    let lease_api =
        election.map(|election| (Api::new(config, Fence::new(Permit::Always)), election));
    let mut elector = match lease_api {
        Some((api, election)) => Some(Elector::new(api?, election, fence.clone())),
        None => None,
    };

    let standing = elector.as_ref().map(|elector| elector.standing.subscribe());
    let mut parts = Parts::start(options, library, (api, for_events), pace, standing).await?;
    let Parts { engine, followers, readiness, ended } = &mut parts;
    let has_finished = {
        let mut lead = std::pin::pin!(lead(elector.as_mut(), engine, followers, readiness.clone()));
        loop {
            tokio::select! {
                cause = &mut lead => bail!("lost the Lease: {cause}"),
                ended = &mut *ended => break ended.context("the scheduler's thread has failed")??,
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            tracing::info!("stopping");
            _ = engine.send(Input::Stop);
        }
    };
    fence.set(Permit::Never);
    // While a bind may still land, the next leader had better wait for the Lease to run out.
    if let Some(elector) = elector.as_mut().filter(|_| has_finished)
        && let Err(failure) = elector.release().await
    {
        tracing::warn!("cannot release the Lease: {failure}");
    }
    Ok(())
}

/// Has the engine lead as soon as it may. Returns only if the Lease is lost, with the cause.
async fn lead(
    elector: Option<&mut Elector>,
    engine: &Sender<Input>,
    followers: &Followers,
    readiness: watch::Receiver<Readiness>,
) -> String {
    let Some(elector) = elector else {
        _ = engine.send(Input::Lead);
        return std::future::pending().await;
    };
    if elector.acquire(readiness).await {
        // The watches may not yet have shown the last leader's last binds.
        followers.topics.iter().for_each(|topic| _ = engine.send(Input::Current(*topic, false)));
        followers.catch_up.send_replace(());
    }
    _ = engine.send(Input::Lead);
    elector.hold().await
}

/// The running watches.
struct Followers {
    topics: Vec<Topic>,
    catch_up: watch::Sender<()>,
}

/// The handles of everything that runs in the background.
struct Parts {
    engine: Sender<Input>,
    followers: Followers,
    readiness: watch::Receiver<Readiness>,
    /// Whether, when the engine stopped, none of its binds could still land.
    ended: oneshot::Receiver<Result<bool>>,
}

impl Parts {
    async fn start(
        options: RunOptions,
        library: Library,
        (api, for_events): (Api, Channel),
        pace: Pace,
        standing: Option<watch::Receiver<Readiness>>,
    ) -> Result<Self> {
        let (engine, inputs) = mpsc::channel();
        let (report, readiness) = watch::channel(Err("the first lists are not complete".into()));
        let parts = [readiness.clone()].into_iter().chain(standing).collect();
        let probes = options.health_address.as_ref().map(|at| (at, server::probes(parts)));
        let metrics =
            options.metrics_address.as_ref().map(|at| (at, server::metrics(engine.clone())));
        for (what, served) in [("probes", probes), ("metrics", metrics)] {
            if let Some((address, routes)) = served {
                server::serve(what, address, routes).await?;
            }
        }

        let wanted =
            RESOURCES.iter().filter(|r| options.priority_classes || r.kind != Kind::PriorityClass);
        let mut sources: Vec<Source> = wanted.map(|resource| resource.source()).collect();
        let namespace = options.access.namespace();
        sources.push(Source::plugins(&namespace));
        sources.extend(Watched::sources().into_iter().filter(|_| options.controllers));
        let origin = if let Some(file) = options.conf_file.clone() {
            let (origin, engine) = (file.display().to_string(), engine.clone());
            thread::Builder::new().name("conf".into()).spawn(|| conf::follow_file(file, engine))?;
            origin
        } else {
            sources.push(Source::conf(&namespace));
            format!("ConfigMap {namespace}/{CONF_MAP}")
        };
        let reports = options.reports.as_ref().filter(|_| !options.dry_run);
        let reporter = reports.map(Reporter::start).transpose()?;
        let lagging = sources.iter().map(|source| source.topic).collect();
        sources.extend(Feed::sources(options.controllers).filter(|_| reporter.is_some()));
        let topics: Vec<Topic> = sources.iter().map(|source| source.topic).collect();
        let catch_up = watch::Sender::new(());
        for source in sources {
            tokio::spawn(
                Watcher::new(
                    api.clone(),
                    source,
                    engine.clone(),
                    Reader::new(options.controllers, reporter.is_some()),
                )
                .run(catch_up.subscribe()),
            );
        }

        if let Some(folder) = options.plugins_folder.clone() {
            let engine = engine.clone();
            thread::Builder::new().name("folder".into()).spawn(move || folder.follow(&engine))?;
        }
        let supplies = Supplies {
            shelf: Shelf { api: api.clone(), io: Handle::current(), namespace },
            compiler: options.compiler.clone(),
            library: library.clone(),
            engine: engine.clone(),
            is_dry_run: options.dry_run,
        };
        let desk = Desk::new(supplies, options.plugins_folder.as_ref());
        let outbox = Outbox::new(
            [Channel { api, runtime: Handle::current() }, for_events],
            engine.clone(),
            options.limits,
            pace,
        );
        let confs = Confs::new(library, origin);
        let (end, ended) = oneshot::channel();
        thread::Builder::new().name("engine".into()).stack_size(PLUGIN_STACK).spawn(move || {
            let engine = Engine::new(options, confs, desk, reporter, lagging, outbox, report);
            _ = end.send(engine.map(|engine| engine.run(&inputs)).map_err(Into::into));
        })?;
        Ok(Self { engine, followers: Followers { topics, catch_up }, readiness, ended })
    }
}
