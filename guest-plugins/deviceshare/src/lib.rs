//! Chooses whole and shared GPUs, and among whole ones the set that is best connected.

mod links;

use scoria_sdk::devices::{Ask, Choice, DeviceSet, Offer, members, set_of};
use scoria_sdk::{Devices, Flag, Plugin, Pod, Reason, Resource, Setup, Weight};

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct DeviceShare {
    #[serde(rename = "deviceshare.GPUSharingEnable")]
    gpu_memory: Flag,
    #[serde(rename = "deviceshare.GPUNumberEnable")]
    gpu_number: Flag,
    #[serde(rename = "deviceshare.VGPUEnable")]
    vgpu: Flag,
    #[serde(rename = "deviceshare.NodeLockEnable")]
    lock: Flag,
    #[serde(rename = "deviceshare.SchedulePolicy")]
    policy: Policy,
    #[serde(rename = "deviceshare.ScheduleWeight")]
    weight: Option<Weight>,
    #[serde(rename = "deviceshare.LinkWeight")]
    link_weight: Option<Weight>,
    #[serde(rename = "deviceshare.AscendMindClusterVNPUEnable")]
    mind_cluster: Flag,
    #[serde(rename = "deviceshare.AscendHAMiVNPUEnable")]
    hami_npu: Flag,
    #[serde(rename = "deviceshare.KnownGeometriesCMName")]
    geometries: Option<String>,
    #[serde(rename = "deviceshare.KnownGeometriesCMNamespace")]
    geometries_namespace: Option<String>,
    #[serde(rename = "deviceshare.GPUExclusiveRules")]
    exclusive_rules: Vec<std::collections::BTreeMap<String, String>>,
}

#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Policy {
    #[default]
    #[serde(rename = "")]
    Unstated,
    Binpack,
    Spread,
}

impl Plugin for DeviceShare {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        if self.mind_cluster.0 || self.hami_npu.0 {
            setup.note("virtual NPUs are not placed, so the two Ascend arguments have no effect");
        }
        if self.geometries.is_some() || self.geometries_namespace.is_some() {
            setup.note("MIG slices are not placed, so the geometries' ConfigMap is not read");
        }
        Ok(())
    }
}

/// Whether a pod's annotations allow a model. They list parts of names, in any case.
fn allows(pod: &Pod, model: &str) -> bool {
    let model = model.to_lowercase();
    let names = |key| {
        let parts =
            pod.annotation(key).filter(|list| !list.trim().is_empty())?.split(',').map(str::trim);
        Some(parts.filter(|part| !part.is_empty()).any(|part| model.contains(&part.to_lowercase())))
    };
    names("nvidia.com/use-gputype") != Some(false)
        && names("nvidia.com/nouse-gputype") != Some(true)
}

impl DeviceShare {
    /// The devices for shares, and Volcano's score for them.
    fn shared(&self, offer: &Offer, among: DeviceSet) -> (DeviceSet, f64) {
        let size = |device: usize| offer.shape.devices[device].size;
        let used = |device: usize| size(device).memory_mib - offer.left(device).memory_mib;
        let users = |device: usize| size(device).slots - offer.left(device).slots;
        let mut devices: Vec<usize> = members(among).collect();
        match self.policy {
            Policy::Spread => devices.sort_by_key(|device| users(*device)),
            _ => devices.sort_by_key(|device| std::cmp::Reverse(used(*device))),
        }
        devices.truncate(offer.ask.count as usize);
        let score = |&device: &usize| match self.policy {
            Policy::Unstated => 0.0,
            Policy::Spread => f64::from(100 * u8::from(users(device) == 0)),
            Policy::Binpack => {
                let after = used(device) + offer.shape.devices[device].wanted.memory_mib;
                100.0 * f64::from(after) / f64::from(size(device).memory_mib.max(1))
            }
        };
        let score =
            devices.iter().map(score).sum::<f64>().round() * self.weight.map_or(0.0, |own| own.0);
        (set_of(devices), score)
    }

    fn is_exclusive(&self, pod: &Pod) -> bool {
        self.exclusive_rules
            .iter()
            .any(|rule| rule.iter().all(|(key, value)| pod.label(key) == Some(value)))
    }
}

impl Devices for DeviceShare {
    fn handles(&self, _: &Pod, resource: Resource, ask: &Ask) -> bool {
        match resource.name().as_str() {
            "cpu" => false,
            "volcano.sh/vgpu-number" => self.vgpu.0,
            "volcano.sh/gpu-number" if ask.shares => self.gpu_memory.0,
            "volcano.sh/gpu-number" => self.gpu_number.0,
            name => !name.starts_with("huawei.com/"),
        }
    }

    fn choose(&self, pod: &Pod, offer: &Offer) -> Result<Choice, Reason> {
        let devices = &offer.shape.devices;
        let allowed =
            set_of((0..devices.len()).filter(|device| allows(pod, &devices[*device].model)));
        if allowed == 0 && !devices.is_empty() {
            return Err("node(s) had no GPU of a type that the pod allows".into());
        } else if pod.annotation("volcano.sh/vgpu-mode") == Some("mig") {
            return Err("node(s) offered no MIG slice, since those are not placed".into());
        }
        let fits = |device: &usize| {
            let device = &devices[*device];
            device.wanted.memory_mib <= device.size.memory_mib
        };
        if offer.ask.shares && !devices.is_empty() && !members(allowed).any(|device| fits(&device))
        {
            return Err("node(s) had no GPU with that much memory".into());
        }
        // Which pods are on a card is not shown, so one that must keep apart takes an unused card.
        let usable = if self.is_exclusive(pod) { offer.pool.free } else { DeviceSet::MAX };
        let among = offer.pool.offered & allowed & usable;
        let first = offer.first_of(among)?;
        let mut choice = if offer.ask.shares {
            let (devices, score) = self.shared(offer, among);
            let alternatives = if self.policy == Policy::Unstated { among } else { 0 };
            Choice { alternatives, ..Choice::new(devices, score) }
        } else if let Some((devices, quality)) = links::best_set(offer, among) {
            Choice::new(
                devices,
                100.0 * (quality - 1.0) * self.link_weight.map_or(5.0, |own| own.0),
            )
        } else {
            Choice::new(first, 0.0)
        };
        choice.attributes.extend(self.lock.0.then(|| ("lock".into(), "true".into())));
        Ok(choice)
    }
}

scoria_sdk::export!(DeviceShare: Devices);

#[test]
fn volcanos_arguments_for_mig_are_accepted_with_a_note() {
    let harness = scoria_sdk::testing::Harness::<DeviceShare>::new(
        r#"{"deviceshare.KnownGeometriesCMName": "a", "deviceshare.KnownGeometriesCMNamespace": "b"}"#,
    );
    assert!(harness.notes()[0].starts_with("MIG slices are not placed"));
}
