//! Delivering plugins, as an operator would.

use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::components::component;
pub use super::components::patched;
use super::{ControlPlane, Manifest, SYSTEM, object, scoria, wait_for};

/// The label of the nodes that [`maintenance`] and every scaffold refuse.
pub const MAINTENANCE: &str = "example.com/maintenance";

/// A conf in which the plugin `mine` alone tells nodes apart.
pub const CONF_WITH_MINE: &str =
    "actions: enqueue, allocate\ntiers: [{plugins: [{name: gang}, {name: mine}]}]";

/// The example that refuses nodes under maintenance.
pub fn maintenance() -> Vec<u8> {
    std::fs::read(component("example-maintenance")).unwrap()
}

/// The same code under another digest: `content` is added as a custom section.
pub fn padded(mut wasm: Vec<u8>, content: &[u8]) -> Vec<u8> {
    let size = content.len() + 2;
    let size = [0, 7, 14, 21].map(|shift| (size >> shift) as u8 & 0x7f | u8::from(shift < 21) << 7);
    wasm.extend([&[0], &size[..], b"\x01x", content].concat());
    wasm
}

/// The ConfigMap that supplies a plugin, with no version in it yet.
pub fn plugin_map(name: &str) -> Value {
    object("ConfigMap", name).set("/metadata/namespace", SYSTEM).label("scoria.sh/plugin", name)
}

/// A ConfigMap with these bytes under a key.
pub fn with_bytes(map: Value, key: &str, bytes: &[u8]) -> Value {
    map.set(&format!("/binaryData/{key}"), BASE64_STANDARD.encode(bytes))
}

impl ControlPlane {
    /// `scoria plugin` with these arguments, as admin.
    pub fn plugin_command(&self, arguments: &[&str]) -> Command {
        let mut command = scoria();
        command.arg("plugin").args(arguments).env("KUBECONFIG", self.admin_kubeconfig());
        command
    }

    /// Runs `scoria plugin`, checks its exit status, and returns all that it printed.
    #[track_caller]
    pub fn plugin(&self, arguments: &[&str], code: i32) -> String {
        let output = self.plugin_command(arguments).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments:?}: {printed}");
        printed
    }

    /// Pushes a component as the plugin `mine`.
    #[track_caller]
    pub fn push(&self, wasm: &[u8], flags: &[&str], code: i32) -> String {
        let file = self.new_file("pushed.wasm", wasm);
        self.plugin(&[&["push", "mine", file.to_str().unwrap()], flags].concat(), code)
    }

    /// Waits until a plugin's status starts with `state` and has all of `words`, and returns it.
    #[track_caller]
    pub fn wait_for_status(&self, name: &str, state: &str, words: &[&str]) -> String {
        wait_for(&format!("{name} is {state}, with {words:?}"), || {
            let map = self.get("ConfigMap", &format!("{SYSTEM}/{name}"));
            let status = map["metadata"]["annotations"]["scoria.sh/status"].as_str()?;
            let fits = status.starts_with(state) && words.iter().all(|word| status.contains(word));
            fits.then(|| status.to_owned())
        })
    }
}
