//! Finds nodes for a gang by making room on them: pod by pod, wherever that costs least.

use std::cmp::Reverse;

use super::Scope;
use super::choice::Cost;
use super::market::Market;
use super::offers::{Offer, Offers};
use super::removal::Removal;
use crate::actions::bounds::Room;
use crate::actions::members::{Class, Lack, sort_hardest_first};
use crate::actions::setback::Setback;
use crate::actions::statement::Statement;
use crate::actions::trial::{Quota, Trial};
use crate::actions::{Placement, Scheduler, edit};
use crate::ingest::objects::TermKind;
use crate::policy::Protection;
use crate::sandbox::{Fault, Need, Purpose};
use crate::snapshot::{GroupId, JobId, NodeId, PodId, Totals};

/// What a search for room has come to. The snapshot is as it was before.
#[derive(Default)]
pub struct Plan {
    /// Where the asker's pods would go. Unless `complete`, these are too few.
    pub placements: Vec<Placement>,
    pub complete: bool,
    /// The pods that must be made to leave, gang by gang.
    pub victims: Vec<Vec<PodId>>,
    /// Those, and the pods in the way that are leaving anyway.
    pub awaited: Vec<PodId>,
    /// For at least so many pods, too little was offered even pod by pod.
    pub missing: u32,
    pub stopped_by: Option<Protection>,
}

impl Scheduler {
    /// With no scope the plan is for a hold, and with `in_part` even a part of one is worth finding.
    pub(in crate::actions) fn plan(
        &mut self,
        asker: JobId,
        (pods, need): (&[PodId], &Need),
        offers: &Offers,
        scope: Option<Scope>,
        in_part: bool,
    ) -> Result<Plan, Fault> {
        let lack = Lack::of(need);
        let mut classes = self.classes(pods, &lack)?;
        if !in_part
            && let missing @ 1.. = Room::WithinReach(offers).misses(&self.snapshot, &classes, &lack)
        {
            return Ok(Plan { missing, ..Plan::default() });
        }
        sort_hardest_first(&self.snapshot, &mut classes);
        let mut removal = Removal::new(asker, scope, offers);
        let mut statement = Statement::default();
        let placed = match self.layout(asker, pods, &lack) {
            Ok(None) => self.make_room(&mut removal, &classes, lack, &mut statement),
            Ok(Some(layout)) => {
                self.make_room_for_block(&mut removal, &layout, &layout.whole, &mut statement)
            }
            Err(Setback::Fault(fault)) => Err(fault),
            Err(_) => return Ok(Plan { missing: 1, ..Plan::default() }),
        };
        let mut placements = statement.undo_to(edit(&mut self.snapshot), 0);
        let complete = placed.and_then(|placed| {
            Ok(placed
                && self.satisfy_queue(&mut removal, &placements)?
                && self.settle_plan(&mut removal, (pods, need), &mut placements)?)
        });
        let units = &removal.units;
        let evicted = units.iter().filter(|unit| unit.cost.is_some());
        let victims = evicted.map(|unit| unit.pods.iter().map(|(pod, _)| *pod).collect()).collect();
        let awaited = units.iter().flat_map(|unit| &unit.pods).map(|(pod, _)| *pod).collect();
        removal.undo_to(edit(&mut self.snapshot), 0);
        Ok(Plan {
            placements,
            complete: complete?,
            victims,
            awaited,
            missing: 0,
            stopped_by: removal.stopped_by,
        })
    }

    pub(super) fn make_room(
        &mut self,
        removal: &mut Removal,
        classes: &[Class],
        mut lack: Lack,
        statement: &mut Statement,
    ) -> Result<bool, Fault> {
        let trial = Trial::new(removal.asker, Quota::Unasked);
        for class in classes {
            let mut market = None;
            for (done, &pod) in class.pods.iter().enumerate() {
                let wanted = lack.wants(class.role).min((class.pods.len() - done) as u32);
                if wanted == 0 {
                    break;
                }
                let node = match self.policy.best_node(&self.snapshot, pod)? {
                    Some(node) => Some(node),
                    None => {
                        let request = &self.snapshot.pods[pod].request;
                        let open =
                            || Market::new(&removal.offers.reaching(&class.eligible, request));
                        let market = market.get_or_insert_with(open);
                        self.clear_cheapest(removal, market, class, pod, wanted)?
                    }
                };
                let Some(node) = node else { break };
                self.place(&trial, pod, node, statement)?;
                lack.supply(class.role, 1);
            }
        }
        Ok(lack.total() == 0)
    }

    /// Makes `pod` pass on the cheapest node where that can be done.
    fn clear_cheapest(
        &mut self,
        removal: &mut Removal,
        market: &mut Market,
        class: &Class,
        pod: PodId,
        wanted: u32,
    ) -> Result<Option<NodeId>, Fault> {
        let mut repriced = Vec::new();
        while let Some((quoted, node)) = self.take_cheapest(market, removal, pod, wanted) {
            let mark = removal.units.len();
            let Some(cost) = self.clear_devices(removal, node, pod, wanted)? else { continue };
            // Earlier victims, or what the plugins allow, may have changed the price.
            let is_beaten = cost > quoted && market.has_cheaper(&cost) && !repriced.contains(&node);
            // If it is taken, it may have room for another pod.
            market.push(&self.snapshot.nodes, node, cost);
            if is_beaten {
                removal.undo_to(edit(&mut self.snapshot), mark);
                repriced.push(node);
                continue;
            }
            // A gang that went whole has left room elsewhere.
            let freed = removal.units[mark..]
                .iter()
                .flat_map(|unit| &unit.pods)
                .filter_map(|(_, standing)| standing.node());
            let elsewhere = freed.filter(|other| *other != node && class.eligible.contains(*other));
            elsewhere.for_each(|other| self.price(market, removal, other, pod, wanted));
            return Ok(Some(node));
        }
        Ok(None)
    }

    /// Lifts pods until `pod` passes on `node`, and returns their cost. With `None`, it lifts none.
    pub(super) fn clear(
        &mut self,
        removal: &mut Removal,
        node: NodeId,
        pod: PodId,
        wanted: u32,
    ) -> Result<Option<Cost>, Fault> {
        let offered = removal.offers.on(&self.snapshot, node).map(|offer| offer.pod);
        let mut kept =
            Vec::from_iter(offered.filter(|pod| removal.is_refused(&self.snapshot, *pod)));
        let mark = removal.units.len();
        let mut cost = 'choosing: loop {
            let request = &self.snapshot.pods[pod].request;
            let choice = removal.appraiser(&self.snapshot, wanted).choose(node, request, &kept);
            let Some((cost, victims)) = choice else { return Ok(None) };
            for victim in victims {
                if !self.remove(removal, &victim)? {
                    removal.undo_to(edit(&mut self.snapshot), mark);
                    kept.push(victim.pod);
                    continue 'choosing;
                }
            }
            break cost;
        };
        removal.lift_leaving(edit(&mut self.snapshot), node);
        if self.passes(pod, node)? {
            return Ok(Some(cost));
        }
        // It has room, so a port, a rule between pods or some plugin refuses it.
        let for_room = removal.units.len();
        let mut passes = false;
        for other in self.conflicting_nodes(pod, node) {
            removal.lift_leaving(edit(&mut self.snapshot), other);
        }
        let mut suspects = self.suspects(removal, pod, node).into_iter();
        while !passes {
            passes = self.passes(pod, node)?;
            match suspects.next().filter(|_| !passes) {
                Some(suspect) => _ = self.remove(removal, &suspect)?,
                None => break,
            }
        }
        if !passes {
            removal.undo_to(edit(&mut self.snapshot), mark);
            return Ok(None);
        }
        for at in (for_room..removal.units.len()).rev() {
            if !self.spare(removal, at, |scheduler| scheduler.passes(pod, node))? {
                removal.units[at].cost.iter().for_each(|own| cost.add(own));
            }
        }
        Ok(Some(cost))
    }

    /// The groups of pods whose presence can keep `pod` away, each with its topology key.
    fn repelling_groups(&self, pod: PodId) -> impl Iterator<Item = (GroupId, &str)> {
        let (entry, repels) =
            (&self.snapshot.pods[pod], |kind| kind == TermKind::RequiredAntiAffinity);
        let own = entry.affinity_terms().filter(move |(term, _)| repels(term.kind));
        let others = self.snapshot.terms_selecting(pod).filter(move |(_, term)| repels(term.kind));
        let spread = entry.spread_constraints().filter(|(constraint, _)| constraint.required);
        (own.map(|(term, group)| (group, term.topology_key.as_str())))
            .chain(others.map(|(group, term)| (group, term.topology_key.as_str())))
            .chain(spread.map(|(constraint, group)| (group, constraint.topology_key.as_str())))
    }

    /// The other nodes in `node`'s domains that hold members of those groups, in order of name.
    fn conflicting_nodes(&self, pod: PodId, node: NodeId) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        for (group, key) in self.repelling_groups(pod) {
            let rows = &self.snapshot.nodes.label(key).rows;
            let holders = self.snapshot.peers.groups[group].nodes.iter().copied().map(NodeId);
            nodes.extend(holders.filter(|other| {
                *other != node
                    && rows[other.index()] != 0
                    && rows[other.index()] == rows[node.index()]
            }));
        }
        nodes.sort_unstable_by_key(|node| self.snapshot.nodes.name_order().ranks[node.index()]);
        nodes.dedup();
        nodes
    }

    /// The offers that may be what keeps `pod` off `node`, cheapest first.
    fn suspects(&self, removal: &Removal, pod: PodId, node: NodeId) -> Vec<Offer> {
        let snapshot = &*self.snapshot;
        let repels = |offer: &&Offer| {
            self.repelling_groups(pod)
                .any(|(group, _)| snapshot.pods[offer.pod].groups.contains(&group))
        };
        let nearby = self
            .conflicting_nodes(pod, node)
            .into_iter()
            .flat_map(|other| removal.offers.on(snapshot, other));
        self.cheapest_first(removal, nearby.filter(repels).chain(removal.offers.on(snapshot, node)))
    }

    pub(super) fn cheapest_first<'a>(
        &self,
        removal: &Removal,
        offers: impl Iterator<Item = &'a Offer>,
    ) -> Vec<Offer> {
        let (appraiser, mut offers) =
            (removal.appraiser(&self.snapshot, 1), Vec::from_iter(offers.cloned()));
        offers.sort_by_cached_key(|offer| {
            (appraiser.cost_of(offer), Reverse(&self.snapshot.pods[offer.pod].object.meta.name))
        });
        offers
    }

    /// Whether the asker's queue may take the placements. Preemption lifts more pods until it may.
    fn satisfy_queue(
        &mut self,
        removal: &mut Removal,
        placements: &[Placement],
    ) -> Result<bool, Fault> {
        let ask: Totals =
            self.snapshot.total_request(placements.iter().map(|placement| placement.pod));
        let mut rest: Option<Vec<Offer>> = None;
        loop {
            let objection =
                match self.ask_queue(&mut Trial::new(removal.asker, Quota::BeyondShare), &ask) {
                    Ok(()) => return Ok(true),
                    Err(Setback::Fault(fault)) => return Err(fault),
                    Err(Setback::Refused(_, objection)) => objection,
                    Err(_) => return Ok(false),
                };
            let rest = rest.get_or_insert_with(|| {
                let helps = removal.scope.is_some_and(|scope| scope.purpose == Purpose::Preempt);
                let nodes = self.snapshot.nodes.present.iter().take_while(|_| helps);
                let mut rest = self.cheapest_first(
                    removal,
                    nodes.flat_map(|node| removal.offers.on(&self.snapshot, node)),
                );
                rest.reverse();
                rest
            });
            let lacking = objection.refusal.lacks.map(|(resource, _)| resource);
            loop {
                let helps = |offer: &Offer| {
                    lacking.is_none_or(|resource| {
                        self.snapshot.pods[offer.pod].request.get(resource) > 0
                    })
                };
                let Some(next) = rest.iter().rposition(helps) else {
                    let cause = Protection {
                        plugin: Some(objection.plugin),
                        cause: objection.refusal.message,
                    };
                    removal.stopped_by.get_or_insert(cause);
                    return Ok(false);
                };
                if self.remove(removal, &rest.remove(next))? {
                    break;
                }
            }
        }
    }
}
