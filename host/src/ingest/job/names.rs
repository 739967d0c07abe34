//! Kubernetes' rules for names.

/// The longest label value or host name. A Job's name and its pods' names serve as both.
pub(super) const MAX_LABEL: usize = 63;
const MAX_SUBDOMAIN: usize = 253;

/// Whether `name` is a DNS label, as a task's name must be.
pub(super) fn is_label(name: &str) -> bool {
    name.len() <= MAX_LABEL && is_segment(name)
}

/// Whether `name` is a DNS subdomain, as most objects' names must be.
pub(crate) fn is_subdomain(name: &str) -> bool {
    name.len() <= MAX_SUBDOMAIN && name.split('.').all(is_segment)
}

fn is_segment(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !text.is_empty() && !text.starts_with('-') && !text.ends_with('-') && text.bytes().all(allowed)
}
