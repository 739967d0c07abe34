//! Lists a live cluster for a snapshot. Nothing is written to it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use http::StatusCode;
use rayon::prelude::*;
use serde_json::Value;
use serde_json::value::RawValue;

use super::access::Access;
use super::api::{Api, Fence, Permit};
use super::change::{CONF_KEY, Header, room_of};
use super::mirror::NodeFilter;
use super::pace::Pace;
use super::process::io_runtime;
use super::sources::{CONF_MAP, JOBS, Names, Presence, RESOURCES, Source, Topic};
use super::watch::pages;
use crate::files::saved::{Item, Writer};
use crate::ingest::manifest::FieldError;
use crate::ingest::objects::Object;

/// A cluster's objects and conf.
#[derive(Default)]
pub struct Stocktaking {
    /// The objects.
    pub writer: Writer,
    /// How many there are of each kind.
    pub counts: BTreeMap<&'static str, usize>,
    /// The text of the conf, if the scheduler's ConfigMap exists.
    pub conf: Option<String>,
    /// They are stored last, when it is known which of them are `unmeasured`.
    nodes: Vec<Item>,
    /// The nodes of running pods whose size is unknown.
    unmeasured: BTreeSet<String>,
}

/// Lists all that scheduling reads, and the Volcano Jobs. Nodes must pass `filters`.
pub fn take_stock(access: &Access, filters: &[NodeFilter]) -> Result<Stocktaking> {
    let (mut stock, namespace) = (Stocktaking::default(), access.namespace());
    let kinds = RESOURCES.iter().map(|kind| (**kind, kind.source()));
    // Only a watch needs the topic.
    let jobs = (JOBS, JOBS.source(Topic::Conf, Presence::Optional));
    io_runtime(Pace::default())?.block_on(async {
        let api = Api::new(access.config().await?, Fence::new(Permit::Never))?;
        let mut maps = Vec::new();
        pages(&api, &Source::conf(&namespace), |page| {
            maps.extend(page.iter().map(|map| serde_json::from_str::<Value>(map.get())));
        })
        .await
        .context("cannot list configmaps")?;
        if let Some(map) = maps.pop().transpose()? {
            let missing = || format!("ConfigMap {namespace}/{CONF_MAP} has no key {CONF_KEY}");
            stock.conf = Some(map["data"][CONF_KEY].as_str().with_context(missing)?.into());
        }
        for (Names { api_version, name: kind, .. }, source) in kinds.chain([jobs]) {
            let mut stored = Ok(());
            let take = |page: &[&RawValue]| {
                if stored.is_ok() {
                    stored = stock.take(api_version, kind, page);
                }
            };
            match pages(&api, &source, take).await {
                // A scheduler does without them, so its account may have no right to them.
                Err(failure) if kind == "Job" && failure.is(StatusCode::FORBIDDEN) => {
                    tracing::warn!("Volcano Jobs are left out, but not their pods: {failure}");
                }
                listed => _ = listed.with_context(|| format!("cannot list {}", source.name))?,
            }
            stored.with_context(|| format!("cannot store {}", source.name))?;
        }
        anyhow::Ok(())
    })?;
    for item in std::mem::take(&mut stock.nodes) {
        if let Some(Object::Node(node)) = item.object()
            && NodeFilter::admit(filters, node)
            && !stock.unmeasured.contains(node.meta.name.as_str())
        {
            stock.store("Node", item).context("cannot store nodes")?;
        }
    }
    Ok(stock)
}

impl Stocktaking {
    fn take(
        &mut self,
        api_version: &str,
        kind: &'static str,
        page: &[&RawValue],
    ) -> Result<(), FieldError> {
        let item = |json: &[u8]| Item::new(api_version, kind, json);
        let items: Vec<_> = page.par_iter().map(|json| item(json.get().as_bytes())).collect();
        for (json, read) in page.iter().map(|json| json.get().as_bytes()).zip(items) {
            let error = match read {
                Ok(node) if kind == "Node" => {
                    self.nodes.push(node);
                    continue;
                }
                Ok(other) => {
                    self.store(kind, other)?;
                    continue;
                }
                Err(error) => error,
            };
            tracing::warn!(kind, name = %Header::of(json).key(), "it is left out: {error}");
            // As in a running scheduler, the room that a pod takes up is not left out.
            if let Some((node, reduced)) = (kind == "Pod").then(|| room_of(json)).flatten() {
                match item(reduced.as_bytes()) {
                    Ok(like) => self.store(kind, like)?,
                    Err(_) => _ = self.unmeasured.insert(node),
                }
            }
        }
        Ok(())
    }

    fn store(&mut self, kind: &'static str, item: Item) -> Result<(), FieldError> {
        *self.counts.entry(kind).or_default() += 1;
        self.writer.add(item)
    }
}
