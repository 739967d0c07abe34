//! `ssh`: the pods can log in to each other without a password.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Map, Value, json};

use super::{Additions, host, hosts};
use crate::ingest::job::{Job, Ssh};
use crate::jobs::manifests::owned;

const ROOTS_FOLDER: &str = "/root/.ssh";
/// Images and scripts expect these names. OpenSSH tells a key's type by its content.
const FILES: [&str; 4] = ["id_rsa", "id_rsa.pub", "authorized_keys", "config"];
const KEY_TYPE: &str = "ssh-ed25519";

fn secret_name(job: &Job) -> String {
    format!("{}-ssh", job.meta.name)
}

impl Additions {
    pub(super) fn ssh(&mut self, job: &Job, flags: &Ssh) {
        let (name, folder) = (secret_name(job), flags.folder.as_deref().unwrap_or(ROOTS_FOLDER));
        // The files belong to root, so another user needs the right to read them.
        let mode = if folder == ROOTS_FOLDER { 0o600 } else { 0o644 };
        // Anyone may write to the top folder of a Secret's volume, which sshd does not accept.
        let items = FILES.map(|file| json!({"key": file, "path": format!(".ssh/{file}")}));
        let source = json!({"secretName": name, "items": items, "defaultMode": mode});
        self.volumes.push(json!({"name": name, "secret": source}));
        self.mounts.push(json!({"name": name, "mountPath": folder, "subPath": ".ssh"}));
    }
}

/// The Secret with the keys and the client's settings. Unless the Job brings its own keys, they
/// follow from `seed`, which must be random.
pub fn secret(job: &Job, flags: &Ssh, seed: &[u8; 32]) -> Value {
    let own =
        flags.keys.as_ref().map(|keys| keys.each_ref().map(|key| format!("{}\n", key.trim())));
    let [private, public] = own.unwrap_or_else(|| key_pair(seed));
    let mut config = "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n".to_owned();
    for slot in (0..job.tasks.len()).flat_map(|task| hosts(job, task)) {
        let ([name, domain], port) = (host(job, slot), flags.port);
        config +=
            &format!("Host {name} {name}.{domain}\n  HostName {name}.{domain}\n  Port {port}\n");
    }
    let contents = [&private, &public, &public, &config].map(|text| BASE64_STANDARD.encode(text));
    let data: Map<_, _> = FILES.map(Into::into).into_iter().zip(contents.map(Into::into)).collect();
    let metadata = owned(job, &secret_name(job));
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
}

/// A private and a public Ed25519 key, laid out as OpenSSH's PROTOCOL.key has it.
fn key_pair(seed: &[u8; 32]) -> [String; 2] {
    let pair = Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a seed");
    let point = pair.public_key().as_ref();
    let public = fields(&[KEY_TYPE.as_bytes(), point]);
    // Two equal check numbers, the key, an empty comment, and padding that counts up.
    let mut private = [&[0; 8][..], &public, &fields(&[&[seed, point].concat(), b""])].concat();
    private.extend((1..).take(private.len().next_multiple_of(8) - private.len()));
    // No cipher, no key derivation, and one key.
    let header = [&b"openssh-key-v1\0"[..], &fields(&[b"none", b"none", b""]), &[0, 0, 0, 1]];
    let file = [header.concat(), fields(&[&public, &private])].concat();
    let lines: Vec<String> = file.chunks(48).map(|line| BASE64_STANDARD.encode(line)).collect();
    let label = "OPENSSH PRIVATE KEY";
    [
        format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n")),
        format!("{KEY_TYPE} {}\n", BASE64_STANDARD.encode(public)),
    ]
}

/// Each part behind its length.
fn fields(parts: &[&[u8]]) -> Vec<u8> {
    parts.iter().flat_map(|part| [&(part.len() as u32).to_be_bytes()[..], part].concat()).collect()
}
