//! How a node's chips are linked. The resource's name does not say, so its labels must.

use compact_str::format_compact;

use crate::ingest::devices::{Device, MOST_DEVICES, Shape, groups_by};
use crate::ingest::objects::Node;

/// What a group is called, and how many chips it has.
type Grouping = (&'static str, usize);

const RINGS: Grouping = ("ring", 4);
const PAIRS: Grouping = ("module", 2);
const UNLINKED: Grouping = ("", 1);

pub(super) fn chip_name(node: &Node) -> &str {
    node.meta.labels.get("node.kubernetes.io/npu.chip.name").unwrap_or("")
}

/// What the device plugin says of the chips goes before the label that an administrator sets.
fn grouping(node: &Node, resource: &str, count: usize) -> Grouping {
    let label = |key| node.meta.labels.get(key).unwrap_or("");
    let (stated, server, chip) = (label("accelerator-type"), label("servertype"), chip_name(node));
    // The first generation has a chip called 910B too, with no digit after it.
    let is_a2 = chip.split_once("910B").is_some_and(|(_, rest)| rest.starts_with(char::is_numeric));
    let is_a3 =
        server.starts_with("Ascend910A3") || node.meta.annotations.get("serverType") == Some("A3");
    match resource {
        "huawei.com/Ascend310" => ("card", 4),
        "huawei.com/Ascend310P" if label("infer-card-type") == "card-300i-duo" => ("card", 2),
        "huawei.com/Ascend310P" => UNLINKED,
        super::A5 if stated.starts_with("350-Atlas-4p") => ("mesh", 4),
        super::A5 if stated.starts_with("350-Atlas") => UNLINKED,
        super::A5 => ("mesh", 8),
        _ if stated.contains("card") => UNLINKED,
        _ if is_a3 || stated.starts_with("module-a3") => PAIRS,
        _ if is_a2 || server.starts_with("Ascend910B") || stated.starts_with("module-910b") => {
            ("mesh", 8)
        }
        _ if count > 8 => ("mesh", 8),
        _ if count <= 2 && stated.is_empty() => UNLINKED,
        _ => RINGS,
    }
}

/// The profile is named as `huawei.com/schedule_policy` names it, as in `chip8-node16`.
pub(super) fn shape(node: &Node, resource: &str, count: usize) -> Shape {
    let (kind, size) = grouping(node, resource, count);
    let count = count.next_multiple_of(size).min(MOST_DEVICES);
    let profile = match (kind, count) {
        ("ring", 8) => "module".into(),
        ("card", _) => format_compact!("card{size}-node{count}"),
        _ => format_compact!("chip{size}-node{count}"),
    };
    Shape {
        profile,
        devices: vec![Device::unshared(chip_name(node)); count],
        groups: groups_by(kind, (0..count).map(|index| (size > 1).then_some(index / size))),
        links: Vec::new(),
    }
}
