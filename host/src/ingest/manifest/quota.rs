//! ResourceQuotas.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Manifest;
use super::error::FieldError;
use super::fields::List;
use super::quantity::ResourceList;
use crate::ingest::objects::ResourceQuota;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct QuotaSpec {
    hard: ResourceList,
    scopes: List<IgnoredAny>,
    scope_selector: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct QuotaStatus {
    hard: ResourceList,
    used: ResourceList,
}

impl Manifest<QuotaSpec, QuotaStatus> {
    pub(super) fn into_quota(self) -> Result<ResourceQuota, FieldError> {
        let (spec, status) = (self.spec.0, self.status.0);
        Ok(ResourceQuota {
            meta: self.metadata.0.into_meta(true)?,
            hard: if spec.hard.is_empty() { &status.hard } else { &spec.hard }.for_quota(),
            used: status.used.for_quota(),
            has_scopes: !spec.scopes.is_empty() || spec.scope_selector.is_some(),
        })
    }
}
