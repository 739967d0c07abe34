//! `hccl.json`: which chip has which rank.

use std::collections::BTreeSet;

use compact_str::ToCompactString;
use serde::Serialize;
use serde_json::Value;

use super::config_map::{compact, digest};
use crate::ingest::devices::ascend::{A5, ChipAddress, Configuration, RANK};
use crate::ingest::objects::{Node, Pod, Text, TextMap};

/// The whole of `hccl.json` until the chips are known.
pub const INITIALIZING: &str = r#"{"status":"initializing"}"#;
/// The most bytes of `hccl.json` in one ConfigMap.
const PART_BYTES: usize = 800 << 10;
/// More than a part takes besides its two lists.
const FRAME_BYTES: usize = 256;
/// The networks between super-pods, with their levels, in order of preference.
const SCALE_OUT: [(&str, u64); 3] = [("ROCE", 3), ("UBOE", 2), ("UBG", 2)];

/// A pod with its chips.
#[derive(PartialEq)]
pub struct Seat {
    pod_name: Text,
    rank_index: Option<u32>,
    node: Text,
    serial_number: Text,
    configuration: Configuration,
    container_ids: TextMap,
    shared_switch: Option<Text>,
    is_v2: bool,
}

impl Seat {
    pub fn of(pod: &Pod, node: Option<&Node>) -> Option<Self> {
        let annotation = |key| pod.meta.annotations.get(key);
        let serial_number =
            node.and_then(|node| node.meta.annotations.get("product-serial-number"));
        let is_shared = annotation("isSharedTor") == Some("1");
        Some(Self {
            node: pod.node.clone()?,
            configuration: Configuration::of(pod, node).filter(|own| !own.devices.is_empty())?,
            pod_name: pod.meta.name.clone(),
            rank_index: annotation(RANK).and_then(|text| text.parse().ok()),
            serial_number: serial_number.unwrap_or_default().into(),
            container_ids: pod.details.iter().flat_map(|own| own.container_ids.iter()).collect(),
            shared_switch: annotation("sharedTorIp").filter(|_| is_shared).map(Into::into),
            is_v2: is_v2(pod),
        })
    }

    /// Puts `w-2` before `w-10`.
    fn name_order(&self) -> (&str, usize, &str) {
        let stem = self.pod_name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        (stem, self.pod_name.len(), &self.pod_name)
    }
}

/// Whether a pod asks for chips whose table has `rank_list`.
pub fn is_v2(pod: &Pod) -> bool {
    pod.spec.requests.iter().any(|(name, _)| name == A5)
}

/// A complete rank table.
pub struct RankTable {
    /// Each is a JSON document.
    pub parts: Vec<String>,
    /// The address of the server with rank 0.
    pub first_host: Text,
    /// A JSON array of addresses, or empty.
    pub shared_switches: String,
}

#[derive(Serialize)]
struct Server<'a> {
    device: Vec<Device<'a>>,
    server_id: &'a str,
    host_ip: &'a str,
    super_pod_id: i64,
    server_name: &'a str,
    server_sn: &'a str,
    pod_name: &'a str,
    container_ids: &'a TextMap,
}

#[derive(Serialize)]
struct Device<'a> {
    device_id: &'a str,
    device_ip: &'a str,
    rank_id: Text,
    #[serde(skip_serializing_if = "str::is_empty")]
    super_device_id: &'a str,
}

#[derive(Serialize)]
struct Rank<'a> {
    rank_id: usize,
    local_id: u32,
    device_id: u32,
    level_list: Vec<&'a Value>,
}

/// The items of a part's two lists, as JSON.
#[derive(Default)]
struct Lists {
    servers: Vec<String>,
    ranks: Vec<String>,
    bytes: usize,
}

impl RankTable {
    /// Ranks count up from 0, pod by pod. `scale_out` is the network that the job asks for, or empty.
    pub fn new(seats: Vec<&Seat>, scale_out: &str) -> Self {
        let seats = in_rank_order(seats);
        let nodes = seats.iter().map(|seat| &seat.node).collect::<BTreeSet<_>>().len();
        let is_v2 = seats.iter().any(|seat| seat.is_v2);
        let network = scale_out_network(&seats, scale_out);
        let (mut parts, mut count) = (vec![Lists::default()], 0);
        for seat in &seats {
            let server = compact(&server(seat, count, nodes < seats.len()));
            let ranks = if is_v2 { ranks(seat, count, network) } else { Vec::new() };
            let bytes: usize = ranks.iter().chain([&server]).map(|item| item.len() + 1).sum();
            count += seat.configuration.devices.len();
            let is_full = |last: &Lists| last.bytes + bytes + FRAME_BYTES > PART_BYTES;
            if parts.last().is_some_and(|last| last.bytes > 0 && is_full(last)) {
                parts.push(Lists::default());
            }
            let last = parts.last_mut().expect("there is a first part");
            last.servers.push(server);
            last.ranks.extend(ranks);
            last.bytes += bytes;
        }
        let total = parts.len();
        let document = |Lists { servers, ranks, .. }: Lists| {
            let (servers, ranks) = (servers.join(","), ranks.join(","));
            let version = match is_v2 {
                true => format!(r#""2.0","rank_list":[{ranks}],"rank_count":{count}"#),
                false => r#""1.0""#.into(),
            };
            let counts = format!(r#""server_count":"{nodes}","total":{total}"#);
            format!(r#"{COMPLETE},"server_list":[{servers}],{counts},"version":{version}}}"#)
        };
        let switches: BTreeSet<_> = seats.iter().flat_map(|seat| &seat.shared_switch).collect();
        let first_host = seats.first().map(|seat| seat.configuration.host_ip.as_str());
        Self {
            parts: parts.into_iter().map(document).collect(),
            first_host: first_host.unwrap_or_default().into(),
            shared_switches: if switches.is_empty() { String::new() } else { compact(&switches) },
        }
    }

    /// Tells the parts of this table from those of any other.
    pub fn id(&self) -> Text {
        digest(self.parts.iter().map(String::as_str))
    }
}

/// How a part starts once it may be used.
pub const COMPLETE: &str = r#"{"status":"complete""#;
/// How it starts before that.
const STAGED: &str = r#"{"status":"initializing""#;

/// A part's text after its status.
pub fn content(part: &str) -> &str {
    part.strip_prefix(COMPLETE).or_else(|| part.strip_prefix(STAGED)).unwrap_or(part)
}

/// The same part, with the status `initializing`.
pub fn staged(part: &str) -> String {
    [STAGED, content(part)].concat()
}

/// By `hccl/rankIndex`. Pods that have none take the free numbers, in order of name.
fn in_rank_order(mut seats: Vec<&Seat>) -> Vec<&Seat> {
    seats.sort_unstable_by_key(|seat| seat.name_order());
    let taken: BTreeSet<u32> = seats.iter().filter_map(|seat| seat.rank_index).collect();
    let mut free = (0..).filter(|index| !taken.contains(index));
    let mut index = |seat: &Seat| seat.rank_index.or_else(|| free.next());
    let mut numbered: Vec<_> = seats.into_iter().map(|seat| (index(seat), seat)).collect();
    numbered.sort_by_key(|(index, _)| *index);
    numbered.into_iter().map(|(_, seat)| seat).collect()
}

fn server(seat: &Seat, first_rank: usize, shares_nodes: bool) -> Server<'_> {
    let configuration = &seat.configuration;
    let devices = configuration.devices.iter().zip(first_rank..).map(|(device, rank)| Device {
        device_id: &device.device_id,
        device_ip: &device.device_ip,
        rank_id: rank.to_compact_string(),
        super_device_id: &device.super_device_id,
    });
    // A simulated pod has no UID, and a simulated node may have no address.
    let (id, stand_in) = match shares_nodes {
        true => (configuration.server_id.as_str(), &seat.pod_name),
        false => (configuration.host_ip.as_str(), &seat.node),
    };
    Server {
        device: devices.collect(),
        server_id: if id.is_empty() { stand_in } else { id },
        host_ip: &configuration.host_ip,
        super_pod_id: configuration.super_pod_id,
        server_name: &seat.node,
        server_sn: &seat.serial_number,
        pod_name: &seat.pod_name,
        container_ids: &seat.container_ids,
    }
}

/// A chip's addresses at one level, by the kind of network.
fn networks(chip: &ChipAddress, level: u64) -> Option<&serde_json::Map<String, Value>> {
    let levels = chip.level_list.as_ref()?.as_array()?;
    levels.iter().find(|own| own["level"] == level)?["info"].as_object()
}

/// The one network between super-pods that all ranks use.
fn scale_out_network(seats: &[&Seat], asked: &str) -> Option<(&'static str, u64)> {
    let devices = || seats.iter().flat_map(|seat| &seat.configuration.devices);
    SCALE_OUT.into_iter().find(|(name, level)| {
        let has_it = |chip| networks(chip, *level).is_some_and(|own| own.contains_key(*name));
        (asked.is_empty() || asked.eq_ignore_ascii_case(name)) && devices().any(has_it)
    })
}

fn ranks(seat: &Seat, first_rank: usize, network: Option<(&str, u64)>) -> Vec<String> {
    let devices = seat.configuration.devices.iter().zip(first_rank..);
    let ranks = devices.map(|(device, rank_id)| {
        let id = device.device_id.parse().unwrap_or_default();
        let inner = [0, 1].into_iter().filter_map(|level| networks(device, level)?.values().next());
        let outer = network.and_then(|(name, level)| networks(device, level)?.get(name));
        let level_list = inner.chain(outer).collect();
        compact(&Rank { rank_id, local_id: id, device_id: id, level_list })
    });
    ranks.collect()
}
