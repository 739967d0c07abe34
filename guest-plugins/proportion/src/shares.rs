//! Divides each resource among the queues that want it.

use scoria_sdk::{Queue, QueueAmount, Refusal, Resource, cluster, within};
use scoria_sdk_queues::{Limits, Request};

/// Each queue's share of each resource that the cluster has.
pub struct Shares(Vec<Division>);

/// One resource, by queue row.
struct Division {
    resource: Resource,
    deserved: Vec<f64>,
    demand: Vec<f64>,
    guaranteed: Vec<bool>,
    queues_with_demand: usize,
}

/// One queue's standing in one resource.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub deserved: f64,
    pub demand: f64,
    guaranteed: bool,
    /// Another queue wants this resource too.
    contested: bool,
}

impl Share {
    /// Whether a queue that has `allocated` may pass this share when no queue can use its own.
    pub fn may_be_passed(&self, allocated: f64) -> bool {
        !within(self.deserved, allocated) || allocated == 0.0 || !self.contested
    }

    pub fn refusal(&self, request: &Request) -> Refusal {
        // A new job can raise a share that its queue's demand caps. It can also raise one that starts
        // from a guarantee, by leaving more to be handed out after the first round.
        let new_job_may_help = self.guaranteed || within(self.demand, self.deserved);
        request
            .over_share(self.deserved)
            .advice("Wait for other jobs to end, raise the queue's weight, or add nodes.")
            .until_eased(!new_job_may_help)
            // Once the queue is below its share, it may pass it as a last resort.
            .lacking(request.resource, request.taken - self.deserved.max(0.0))
    }
}

impl Shares {
    pub fn divide(limits: &Limits) -> Self {
        let usable = cluster::usable();
        let pods = Queue::column(QueueAmount::Demand, Resource::PODS);
        let active: Vec<usize> =
            limits.order.iter().copied().filter(|&row| pods[row] > 0.0).collect();
        let divide = |(resource, total): (Resource, f64)| {
            let demand = Queue::column(QueueAmount::Demand, resource);
            let claim = |&row: &usize| {
                let real_capability = limits.real_capability(row, resource, total);
                let floor = limits.guarantee(row, resource, total);
                Claim {
                    row,
                    weight: limits.spec(row).weight,
                    floor,
                    ceiling: real_capability.min(demand[row]).max(floor),
                }
            };
            let claims: Vec<Claim> = active.iter().map(claim).collect();
            let mut guaranteed = vec![false; demand.len()];
            claims.iter().for_each(|claim| guaranteed[claim.row] = claim.floor > 0.0);
            let queues_with_demand = demand.iter().filter(|&&demand| demand > 0.0).count();
            let deserved = fill(claims, usable.get(resource), demand.len());
            Division { resource, deserved, demand, guaranteed, queues_with_demand }
        };
        Self(cluster::allocatable().iter().map(divide).collect())
    }

    pub fn of(&self, queue: &Queue, resource: Resource) -> Share {
        let division = self.0.iter().find(|division| division.resource == resource);
        division.map_or_else(Share::default, |division| division.share(queue.row()))
    }

    pub fn all_of(&self, queue: &Queue) -> impl Iterator<Item = (Resource, Share)> {
        self.0.iter().map(|division| (division.resource, division.share(queue.row())))
    }
}

impl Division {
    fn share(&self, row: usize) -> Share {
        let demand = self.demand[row];
        let contested = self.queues_with_demand > usize::from(demand > 0.0);
        Share { deserved: self.deserved[row], demand, guaranteed: self.guaranteed[row], contested }
    }
}

struct Claim {
    row: usize,
    weight: f64,
    floor: f64,
    ceiling: f64,
}

/// Water-filling: each round hands out what remains by weight, and takes back what overflows a ceiling.
fn fill(mut open: Vec<Claim>, total: f64, rows: usize) -> Vec<f64> {
    let mut deserved = vec![0.0; rows];
    let mut remaining = total;
    loop {
        let per_weight = remaining / open.iter().map(|claim| claim.weight).sum::<f64>();
        let before = open.len();
        open.retain(|claim| {
            let had = deserved[claim.row];
            deserved[claim.row] =
                (had + per_weight * claim.weight).min(claim.ceiling).max(claim.floor);
            remaining -= deserved[claim.row] - had;
            deserved[claim.row] < claim.ceiling
        });
        // If no claim was filled, nothing overflowed, and only rounding error remains.
        if open.len() == before || remaining <= 0.0 {
            return deserved;
        }
    }
}
