//! Gathers what the pieces give, in input order.

use std::mem;
use std::path::Path;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use rayon::prelude::*;

use super::entry::{Entry, Manifest, Wanted};
use super::error::{BadInput, Place};
use super::header::Header;
use super::parse::{Parsed, parse};
use super::sources::Source;
use super::split::{Piece, Role, Stop, split};
use super::yaml::Anchors;
use super::{Input, limits, saved};
use crate::ingest::conf::Conf;
use crate::ingest::manifest::SpecPool;
use crate::ingest::objects::Object;

/// How much text is parsed at a time. Three batches are in memory at most.
const BATCH_BYTES: usize = 2 << 20;

/// Reads the sources: one thread cuts them up, while the others parse the batch before. A
/// snapshot comes first wherever it is given, so that manifests can replace its objects.
pub fn read(sources: &[Source], wanted: Wanted) -> Result<Input, BadInput> {
    let mut collector = Collector { wanted, ..Collector::default() };
    let mut manifests = Vec::new();
    for source in sources {
        match source.snapshot() {
            Some(path) => collector.take_snapshot(path)?,
            None => manifests.push(source),
        }
    }
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(1);
        scope.spawn(move || send_batches(&manifests, &sender));
        for batch in batches {
            let batch = batch?;
            let parsed: Vec<_> = batch.par_iter().map(|piece| parse(piece, None, wanted)).collect();
            for (piece, parsed) in batch.iter().zip(parsed) {
                collector.take(piece, parsed?)?;
            }
        }
        collector.finish()
    })
}

/// A failed send means that the receiver has met an earlier error, so it is not reported.
fn send_batches(sources: &[&Source], sender: &SyncSender<Result<Vec<Piece>, BadInput>>) {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    let outcome = split(sources, &mut |piece| {
        bytes += piece.text.capacity();
        batch.push(piece);
        if bytes >= BATCH_BYTES {
            bytes = 0;
            sender.send(Ok(mem::take(&mut batch))).map_err(|_| Stop::Unwanted)?;
        }
        Ok(())
    });
    _ = sender.send(Ok(batch));
    if let Err(Stop::Refused(error)) = outcome {
        _ = sender.send(Err(*error));
    }
}

#[derive(Default)]
struct Collector {
    wanted: Wanted,
    input: Input,
    specs: SpecPool,
    anchors: Anchors,
    /// The type of the open list's items, once it is known.
    item_type: Option<Header>,
    /// Items of the open list that wait for it to give their kind.
    kindless: Vec<(Place, Vec<u8>)>,
    objects: u64,
    pods: u64,
    nodes: u64,
}

impl Collector {
    fn take_snapshot(&mut self, path: &Path) -> Result<(), BadInput> {
        let place = Place::file(path.display());
        if let Some(first) = &self.input.saved {
            return Err(place.refuse(format!("a second snapshot, after {}", first.source)));
        }
        let opened = saved::read(path, self.wanted)?;
        self.pods = opened.pods as u64;
        self.objects = (opened.objects.len() + opened.entries.len()) as u64;
        (self.input.objects, self.input.saved) = (opened.objects, Some(opened.saved));
        opened.entries.into_iter().try_for_each(|entry| self.add(entry))?;
        self.check_counts().map_err(|message| place.refuse(message))
    }

    fn finish(self) -> Result<Input, BadInput> {
        let mut input = self.input;
        if let (Some(saved), None) = (&input.saved, &input.conf)
            && self.wanted != Wanted::Objects
        {
            let conf = Conf::parse(&saved.conf).map_err(|problem| {
                let message = format!("its conf is refused: {problem}; name another with --conf");
                Place::file(&saved.source).refuse(message)
            })?;
            input.conf = Some((format!("the conf in {}", saved.source), conf));
        }
        Ok(input)
    }

    /// `parsed` is `None` for a piece that needs the anchors of those before it.
    fn take(&mut self, piece: &Piece, parsed: Option<Parsed>) -> Result<(), BadInput> {
        if matches!(piece.role, Role::Document | Role::ListStart) {
            self.anchors.forget();
        }
        let Parsed { entries, item_type } = match parsed {
            Some(parsed) => parsed,
            None => parse(piece, Some(&mut self.anchors), self.wanted)?.unwrap_or_default(),
        };
        match piece.role {
            Role::ListStart => self.item_type = item_type,
            Role::ListEnd => self.item_type = Some(item_type.unwrap_or_default()),
            Role::Document | Role::Item => {}
        }
        self.objects += entries.len().max(1) as u64;
        entries.into_iter().try_for_each(|entry| self.add(entry))?;
        if let Some(item_type) = self.item_type.clone() {
            for (place, json) in mem::take(&mut self.kindless) {
                let item = Manifest { json: &json, place: &|| place.clone() };
                self.add(item.entry(&item_type, self.wanted)?)?;
            }
        }
        self.check_counts().map_err(|message| piece.place(1).refuse(message))
    }

    fn add(&mut self, entry: Entry) -> Result<(), BadInput> {
        match entry {
            Entry::Object(mut object) => {
                self.nodes += u64::from(matches!(object, Object::Node(_)));
                if let Object::Pod(pod) = &mut object {
                    self.pods += 1;
                    pod.spec = self.specs.share(pod.spec.clone());
                }
                self.input.objects.push(object);
            }
            Entry::Job(mut job) => {
                self.pods += job.pod_count();
                for task in &mut job.tasks {
                    task.spec = self.specs.share(task.spec.clone());
                }
                self.input.jobs.push(job);
            }
            Entry::Command(command) => self.input.commands.push(*command),
            Entry::Conf(place, conf) => match &self.input.conf {
                None => self.input.conf = Some((place.to_string(), conf)),
                Some((_, first)) if *first == conf => {}
                Some((origin, _)) => {
                    return Err(place.refuse(format!("a second conf, unlike that of {origin}")));
                }
            },
            Entry::Skipped(kind) => *self.input.skipped.entry(kind).or_default() += 1,
            Entry::Kindless(place, json) => self.kindless.push((place, json)),
        }
        Ok(())
    }

    fn check_counts(&self) -> Result<(), String> {
        let counts = [
            (self.objects, limits::OBJECTS, "objects"),
            (self.pods, limits::PODS, "pods, counting Jobs' replicas"),
            (self.nodes, limits::NODES, "nodes"),
        ];
        match counts.iter().find(|(count, limit, _)| count > limit) {
            Some((_, limit, what)) => Err(format!("more than the limit of {limit} {what}")),
            None => Ok(()),
        }
    }
}
