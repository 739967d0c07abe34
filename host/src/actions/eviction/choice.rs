//! The cheapest pods to take off one node, by arithmetic alone.

use std::cmp::Ordering;
use std::rc::Rc;

use smallvec::SmallVec;

use super::ending::latest_end;
use super::offers::{Level, Offer, Offers};
use crate::snapshot::{Amounts, NodeId, PodId, ResourceId, Snapshot, Standing};

/// What it costs to make room for one pod. The fields count in their order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cost {
    /// The highest among the victims. `None` if there are none.
    level: Option<Rc<Level>>,
    victims: f64,
    /// Seconds that the victims have run; for a hold, that they may yet run.
    work: f64,
}

impl Cost {
    pub fn add(&mut self, other: &Self) {
        self.level = self.level.take().max(other.level.clone());
        self.victims += other.victims;
        self.work += other.work;
    }

    /// Shared among the pods that it makes room for.
    fn per(self, pods: f64) -> Self {
        Self { victims: self.victims / pods, work: self.work / pods, ..self }
    }
}

impl Eq for Cost {}

impl Ord for Cost {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_amounts =
            || self.victims.total_cmp(&other.victims).then(self.work.total_cmp(&other.work));
        self.level.cmp(&other.level).then_with(by_amounts)
    }
}

impl PartialOrd for Cost {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Works out costs for one kind of pod.
pub struct Appraiser<'a> {
    pub snapshot: &'a Snapshot,
    pub offers: &'a Offers,
    /// The pods are evicted, as opposed to waited for.
    pub evicting: bool,
    /// How many more pods of this kind need room.
    pub wanted: u32,
}

type Shortage = SmallVec<(ResourceId, f64), 4>;

impl Appraiser<'_> {
    /// The cost of one pod, with its whole gang if that cannot do without it.
    pub fn cost_of(&self, offer: &Offer) -> Cost {
        let (level, now) = (Some(Rc::clone(&offer.level)), self.snapshot.now);
        if !self.evicting {
            let left = latest_end(self.snapshot, offer.pod) - now.as_duration().as_secs_f64();
            return Cost { level, victims: 1.0, work: left };
        }
        let pod = &self.snapshot.pods[offer.pod];
        let ran = pod.since.map_or(0.0, |since| now.duration_since(since).as_secs_f64());
        let gang = self.snapshot.gang_needing(offer.pod).map(|job| &self.snapshot.jobs[job]);
        // The rest of a gang frees room too, for as many pods as are wanted.
        let victims = gang.map_or(1.0, |job| {
            f64::from(job.counts.placed) / f64::from(job.counts.placed.min(self.wanted))
        });
        Cost { level, victims, work: ran * victims }
    }

    /// The pods to take off `node` so that `request` fits once those that are leaving have left,
    /// and their cost per pod that then fits. `None` if they are too few.
    pub fn choose(
        &self,
        node: NodeId,
        request: &Amounts,
        kept: &[PodId],
    ) -> Option<(Cost, Vec<Offer>)> {
        let offers = self.offers.on(self.snapshot, node).filter(|offer| !kept.contains(&offer.pod));
        let offers: SmallVec<&Offer, 16> = offers.collect();
        let pods = self.snapshot.nodes.table[node].pods.iter().map(|pod| &self.snapshot.pods[*pod]);
        let mut room: Shortage = request
            .iter()
            .map(|(resource, _)| (resource, self.snapshot.nodes.free(node, resource)))
            .collect();
        for pod in pods.filter(|pod| pod.standing == Standing::Releasing(node)) {
            room.iter_mut().for_each(|(resource, room)| *room += pod.request.get(*resource) as f64);
        }
        let for_pods = |pods: u32| {
            let short = request.iter().zip(&room).map(|((resource, value), room)| {
                (resource, f64::from(pods) * value as f64 - room.1)
            });
            let (cost, victims) =
                self.cover(&offers, short.filter(|(_, short)| *short > 0.0).collect())?;
            Some((cost.per(pods.into()), victims))
        };
        let one = for_pods(1)?;
        // One large victim may make room for several pods, where small ones make room for one each.
        let slots = request.iter().map(|(resource, value)| {
            (self.offers.within_reach(&self.snapshot.nodes, node, resource) / value as f64) as u32
        });
        let most = slots.min().unwrap_or(0).min(self.wanted);
        let several = (most > 1 && !one.1.is_empty()).then(|| for_pods(most)).flatten();
        Some(several.filter(|several| several.0 < one.0).unwrap_or(one))
    }

    /// Among the lowest levels that suffice: takes whichever pod covers the most of what is short,
    /// until nothing is, and then drops those that turn out not to be needed.
    fn cover(&self, offers: &[&Offer], short: Shortage) -> Option<(Cost, Vec<Offer>)> {
        let request =
            |offer: &Offer, resource| self.snapshot.pods[offer.pod].request.get(resource) as f64;
        let take = |left: &mut Shortage, times: f64, offer: &Offer| {
            left.iter_mut().for_each(|(resource, left)| *left -= times * request(offer, *resource));
            left.iter().all(|(_, left)| *left <= 0.0)
        };
        if short.is_empty() {
            return Some(Default::default());
        }
        let mut left = short.clone();
        let highest = &offers[offers.iter().position(|offer| take(&mut left, 1.0, offer))?].level;
        let open = offers.iter().take_while(|offer| offer.level <= *highest);
        let mut open: Vec<(&Offer, Cost)> =
            open.map(|offer| (*offer, self.cost_of(offer))).collect();
        let name = |offer: &Offer| &self.snapshot.pods[offer.pod].object.meta.name;
        open.sort_by(|a, b| a.1.cmp(&b.1).then_with(|| name(b.0).cmp(name(a.0))));
        let (mut left, mut chosen) = (short.clone(), Vec::new());
        loop {
            let worth = |(offer, cost): &(&Offer, Cost)| {
                let parts = left.iter().zip(&short).map(|((resource, left), all)| {
                    request(offer, *resource).min(left.max(0.0)) / all.1
                });
                parts.sum::<f64>() / cost.victims
            };
            let worths = open.iter().map(worth).enumerate();
            let (best, _) = worths.min_by(|a, b| b.1.total_cmp(&a.1))?;
            chosen.push(open.remove(best));
            if take(&mut left, 1.0, chosen.last()?.0) {
                break;
            }
        }
        chosen.sort_by(|a, b| b.1.cmp(&a.1));
        chosen.retain(|(offer, _)| !take(&mut left, -1.0, offer) && take(&mut left, 1.0, offer));
        let mut total = Cost::default();
        chosen.iter().for_each(|(_, cost)| total.add(cost));
        Some((total, chosen.into_iter().rev().map(|(offer, _)| offer.clone()).collect()))
    }
}
