//! ResourceQuotas.

use super::{Meta, Quantities};

/// A ResourceQuota. Its amounts keep their names, such as `requests.cpu` and `count/pods`.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceQuota {
    /// Its metadata.
    pub meta: Meta,
    /// `spec.hard`, or `status.hard` if it has only that.
    pub hard: Quantities,
    /// `status.used`.
    pub used: Quantities,
    /// It applies to some pods only.
    pub has_scopes: bool,
}
