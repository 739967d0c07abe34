//! The WIT's imports, with the signatures of the generated bindings, served from a test's cluster.

mod flat;
pub(crate) mod node_groups;
pub(crate) mod nodes;
pub(crate) mod peers;
pub(crate) mod volumes;

pub(crate) use flat::{devices as hardware, topology};

/// Defines imports that each read one object, which is given by its id.
macro_rules! getters {
    ($list:ident: $($name:ident($($arg:ident: $ty:ty),*) -> $out:ty = |$world:tt, $object:ident| $body:expr;)+) => {$(
        pub(crate) fn $name(id: u32, $($arg: $ty),*) -> $out {
            serve(concat!(stringify!($list), ".", stringify!($name)), |world| {
                let ($world, $object) = (&*world, &world.$list[id as usize]);
                $body
            })
        }
    )+};
}

pub(crate) mod pods {
    use crate::bindings::imports::types::Amount;
    use crate::testing::world::{id_of, serve};
    use crate::{Budget, HostPort, NodeRequirements, PreferredNodeTerm, Toleration};

    getters! { pods:
        requests() -> Vec<Amount> = |_, pod| pod.requests().0;
        padded_requests() -> (f64, f64) = |_, pod| pod.padded_requests();
        required_nodes() -> NodeRequirements = |_, pod| pod.required_nodes();
        preferred_nodes() -> Vec<PreferredNodeTerm> = |_, pod| pod.preferred_terms.clone();
        tolerations() -> Vec<Toleration> = |_, pod| pod.tolerations.clone();
        host_ports() -> Vec<HostPort> = |_, pod| pod.host_ports.clone();
        images() -> Vec<String> = |_, pod| pod.images.clone();
        label(key: &str) -> Option<String> = |_, pod| pod.meta.labels.get(key).cloned();
        annotation(key: &str) -> Option<String> = |_, pod| pod.meta.annotations.get(key).cloned();
        name() -> String = |_, pod| pod.meta.name.clone();
        namespace() -> String = |_, pod| pod.namespace_name().into();
        created() -> f64 = |_, pod| pod.meta.created;
        priority() -> i32 = |_, pod| pod.priority;
        priority_class() -> String = |_, pod| pod.priority_class.clone();
        role() -> String = |_, pod| pod.role.clone();
        index() -> Option<u32> = |_, pod| pod.meta.name.split('-').skip(2).last()?.parse().ok();
        job() -> u32 = |world, pod| id_of(&world.jobs, pod.job_name());
        queue() -> u32 = |world, pod| {
            id_of(&world.queues, world.jobs[id_of(&world.jobs, pod.job_name()) as usize].queue_name())
        };
        node() -> Option<u32> = |world, pod| world.node_of(pod);
        started() -> Option<f64> = |_, pod| pod.node.as_ref().map(|_| pod.meta.created);
        budgets() -> Vec<Budget> = |_, pod| pod.budgets.clone();
    }
}

pub(crate) mod jobs {
    use std::collections::BTreeSet;

    use crate::bindings::imports::jobs::{JobAmount, JobSpec, RoleLayout};
    use crate::bindings::imports::types::Amount;
    use crate::testing::world::{World, id_of, ids_by_name, serve};
    use crate::testing::{TestJob, TestPod};
    use crate::{MemberCounts, Role};

    getters! { jobs:
        spec() -> JobSpec = |world, job| JobSpec {
            queue: id_of(&world.queues, job.queue_name()),
            priority: job.priority,
            min_member: job.min_member.unwrap_or(1),
        };
        created() -> f64 = |_, job| job.meta.created;
        deadline() -> Option<f64> = |_, job| job.deadline;
        name() -> String = |_, job| job.meta.name.clone();
        namespace() -> String = |world, job| world.pods_of(job).next().map_or("default", TestPod::namespace_name).into();
        label(key: &str) -> Option<String> = |_, job| job.meta.labels.get(key).cloned();
        annotation(key: &str) -> Option<String> = |_, job| job.meta.annotations.get(key).cloned();
        members() -> MemberCounts = |world, job| count(world.pods.iter().filter(|pod| pod.job_name() == job.meta.name));
        roles() -> Vec<Role> = |world, job| names(world, job).iter().map(|name| role(world, job, name)).collect();
        role_names() -> Vec<String> = |world, job| names(world, job).into_iter().collect();
        layout() -> Vec<RoleLayout> = |world, job| names(world, job).iter().map(|name| layout_of(world, job, name)).collect();
        pending_pods() -> Vec<u32> = |world, job| {
            let waits = |pod: &TestPod| pod.job_name() == job.meta.name && pod.node.is_none() && !pod.evicted;
            ids_by_name(&world.pods).into_iter().filter(|&id| waits(&world.pods[id as usize])).collect()
        };
        amounts(which: JobAmount) -> Vec<Amount> = |world, job| world.job_amount(job, which).0;
    }

    fn names(world: &World, job: &TestJob) -> BTreeSet<String> {
        world.pods_of(job).map(|pod| &pod.role).chain(job.role_minimums.keys()).cloned().collect()
    }

    fn role(world: &World, job: &TestJob, name: &str) -> Role {
        let members = count(world.pods_of(job).filter(|pod| pod.role == name));
        Role { minimum: job.role_minimums.get(name).copied().unwrap_or(0), members }
    }

    fn layout_of(world: &World, job: &TestJob, role: &str) -> RoleLayout {
        let pods = || world.pods_of(job).filter(|pod| pod.role == role);
        let first = pods().min_by_key(|pod| &pod.meta.name);
        let mut nodes: Vec<u32> = pods().filter_map(|pod| world.node_of(pod)).collect();
        nodes.sort_by_key(|&node| &world.nodes[node as usize].meta.name);
        RoleLayout { request: first.map(TestPod::requests).unwrap_or_default().0, nodes }
    }

    fn count<'a>(pods: impl Iterator<Item = &'a TestPod>) -> MemberCounts {
        let mut counts = MemberCounts { ready: 0, pipelined: 0, pending: 0, leaving: 0 };
        for pod in pods {
            match pod.node {
                None if pod.evicted => counts.leaving += 1,
                None => counts.pending += 1,
                Some(_) if pod.pipelined => counts.pipelined += 1,
                Some(_) => counts.ready += 1,
            }
        }
        counts
    }
}

pub(crate) mod queues {
    use crate::bindings::imports::queues::{QueueRevision, QueueSpec};
    use crate::bindings::imports::types::Amount;
    use crate::testing::world::{find, ids_by_name, serve};
    use crate::{QueueAmount, Resource};

    getters! { queues:
        spec() -> QueueSpec = |world, queue| QueueSpec {
            priority: queue.priority,
            weight: queue.weight.unwrap_or(1),
            created: queue.meta.created,
            open: !queue.closed,
            reclaimable: !queue.unreclaimable,
            parent: find(&world.queues, queue.parent.as_deref().unwrap_or("root"))
                .filter(|_| queue.meta.name != "root")
                .map(|parent| parent as u32),
        };
        name() -> String = |_, queue| queue.meta.name.clone();
        parent_name() -> String = |_, queue| queue.parent.clone().filter(|name| name != "root").unwrap_or_default();
        label(key: &str) -> Option<String> = |_, queue| queue.meta.labels.get(key).cloned();
        annotation(key: &str) -> Option<String> = |_, queue| queue.meta.annotations.get(key).cloned();
        amounts(which: QueueAmount) -> Vec<Amount> = |world, queue| world.queue_amount(queue, which).0;
    }

    pub(crate) fn revision() -> QueueRevision {
        serve("queues.revision", |world| QueueRevision {
            specs: world.queue_revision,
            demand: world.demand_revision,
        })
    }

    pub(crate) fn all() -> Vec<u32> {
        serve("queues.all", |world| ids_by_name(&world.queues))
    }

    pub(crate) fn column(which: QueueAmount, resource: u32) -> Vec<f64> {
        serve("queues.column", |world| {
            world
                .queues
                .iter()
                .map(|queue| world.queue_amount(queue, which).get(Resource(resource)))
                .collect()
        })
    }
}

pub(crate) mod quotas {
    use crate::QuotaLimit;
    use crate::testing::world::serve;

    pub(crate) fn limits(job: u32) -> Vec<QuotaLimit> {
        serve("quotas.limits", |world| world.jobs[job as usize].quota_limits.clone())
    }
}

pub(crate) mod cluster {
    use std::cell::RefCell;

    use crate::QueueAmount;
    use crate::bindings::imports::cluster::ClusterAmount;
    use crate::bindings::imports::types::Amount;
    use crate::testing::TestNode;
    use crate::testing::world::{serve, sum};

    thread_local! {
        static RESOURCE_NAMES: RefCell<Vec<String>> = RefCell::new(["cpu", "memory", "pods"].map(String::from).into());
    }

    pub(super) fn resource_count() -> u32 {
        RESOURCE_NAMES.with_borrow(Vec::len) as u32
    }

    pub(crate) fn resource_by_name(name: &str) -> u32 {
        RESOURCE_NAMES.with_borrow_mut(|names| {
            names.iter().position(|known| known == name).unwrap_or_else(|| {
                names.push(name.into());
                names.len() - 1
            }) as u32
        })
    }

    pub(crate) fn resource_name(resource: u32) -> String {
        RESOURCE_NAMES.with_borrow(|names| names[resource as usize].clone())
    }

    pub(crate) fn amounts(which: ClusterAmount) -> Vec<Amount> {
        let amounts = serve("cluster.amounts", |world| {
            let nodes = world.nodes.iter();
            match which {
                ClusterAmount::Allocatable => sum(nodes.map(TestNode::size)),
                ClusterAmount::Usable => sum(nodes
                    .map(|node| if node.cordoned { world.requested(node) } else { node.size() })),
                ClusterAmount::Requested => sum(nodes.map(|node| world.requested(node))),
                ClusterAmount::Held => sum(world
                    .queues
                    .iter()
                    .map(|queue| world.queue_amount(queue, QueueAmount::Held))),
            }
        });
        amounts.0
    }

    pub(crate) fn now() -> f64 {
        serve("cluster.now", |world| world.now)
    }

    pub(crate) fn has_reached(moment: f64) -> bool {
        serve("cluster.has_reached", |world| world.now >= moment)
    }
}

pub(crate) mod candidates {
    use std::collections::BTreeSet;

    use crate::testing::world::serve;

    pub(crate) fn domain_count(key: Option<&str>, having: &[String]) -> u32 {
        serve("candidates.domain_count", |world| {
            let candidates = world.candidates.iter().map(|&id| &world.nodes[id as usize].meta);
            let labelled =
                candidates.filter(|node| having.iter().all(|key| node.labels.contains_key(key)));
            let domains = labelled
                .filter_map(|node| key.map_or(Some(&node.name), |key| node.labels.get(key)));
            domains.collect::<BTreeSet<_>>().len() as u32
        })
    }
}
