//! The administrator's list of the servers under each switch.

use serde::Deserialize;

use crate::ingest::objects::{HardwareRecord, Text};

/// The key `tor_info`.
#[derive(Debug, Deserialize)]
pub struct SwitchList {
    /// How many servers a switch has room for.
    pub tor_count: u32,
    /// The switches.
    pub server_list: Vec<Switch>,
}

/// A top-of-rack switch.
#[derive(Debug, Deserialize)]
pub struct Switch {
    /// Its address.
    pub tor_ip: Text,
    /// The servers under it.
    #[serde(default)]
    pub server: Vec<Server>,
}

/// A node under a switch.
#[derive(Debug, Deserialize)]
pub struct Server {
    /// The node's `InternalIP`.
    pub server_ip: Text,
    /// Its place under the switch.
    #[serde(default)]
    pub slice_id: u32,
}

impl SwitchList {
    /// The list, or what is wrong with it.
    pub fn read(map: &HardwareRecord) -> Result<Self, String> {
        super::json("tor_info", map.data.get("tor_info").ok_or("it has no key tor_info")?)
    }
}
