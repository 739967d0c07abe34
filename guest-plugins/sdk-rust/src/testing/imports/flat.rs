//! A test's cluster describes no devices and no network. Call `Devices::choose` with an `Offer` of
//! your own, and try `Domains` with `scoria simulate`.

pub(crate) mod devices {
    use crate::hardware::Demand;

    pub(crate) fn profiles(_resource: u32) -> Vec<String> {
        Vec::new()
    }

    pub(crate) fn accelerators(_pod: u32) -> f64 {
        0.0
    }

    pub(crate) fn mix_revision() -> u64 {
        0
    }

    pub(crate) fn mix() -> Vec<Demand> {
        Vec::new()
    }
}

pub(crate) mod topology {
    use crate::bindings::imports::topology::{DomainTree, Limit, Member, SubGroup};

    pub(crate) fn revision() -> u64 {
        0
    }

    pub(crate) fn tree(_name: &str) -> Option<DomainTree> {
        None
    }

    pub(crate) fn job_limit(_job: u32, _pod: u32) -> Option<Limit> {
        None
    }

    pub(crate) fn sub_groups(_job: u32) -> Vec<SubGroup> {
        Vec::new()
    }

    pub(crate) fn placed(_job: u32) -> Vec<u32> {
        Vec::new()
    }

    pub(crate) fn ranks(_job: u32, _resource: u32) -> Vec<Member> {
        Vec::new()
    }

    pub(crate) fn crossed(_tree: &str, _job: u32, _resource: u32) -> Vec<u32> {
        Vec::new()
    }
}
