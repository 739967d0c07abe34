//! Where a component is kept.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use super::Digest;

/// A component that is too large, or too far away, to be in its plugin's own ConfigMap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    /// In chunks, under the component's digest.
    Chunks(Digest),
    /// In a registry.
    Artifact(Artifact),
}

/// An OCI artifact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    /// A host, with or without a port.
    pub registry: String,
    /// The path within it.
    pub repository: String,
    /// The digest of the manifest.
    pub digest: Digest,
}

impl FromStr for Reference {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORM: &str = "an artifact is named by digest, as REGISTRY/REPOSITORY@sha256:DIGITS";
        let text = text.trim();
        let text = text.strip_prefix("oci://").unwrap_or(text);
        if !text.contains('/') && !text.contains('@') {
            return text.parse().map(Self::Chunks);
        }
        let (name, digest) = text.split_once('@').context(FORM)?;
        let (registry, tagged) = name.split_once('/').context(FORM)?;
        let repository = tagged.split(':').next().unwrap_or_default();
        let is_host = registry.contains(['.', ':']) || registry == "localhost";
        let is_step = |step| is_word(step, "._-");
        ensure!(
            is_host && is_made_of(registry, ".-:[]") && repository.split('/').all(is_step),
            FORM
        );
        let (registry, repository) = (registry.into(), repository.into());
        Ok(Self::Artifact(Artifact { registry, repository, digest: digest.parse()? }))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chunks(digest) => digest.fmt(f),
            Self::Artifact(Artifact { registry, repository, digest }) => {
                write!(f, "{registry}/{repository}@")?;
                digest.fmt(f)
            }
        }
    }
}

/// A delivered plugin's name is the value of a label, and follows the rule for those.
pub fn check_name(name: &str) -> Result<()> {
    ensure!(
        name.len() <= 63 && is_word(name, "._-"),
        "a name has up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
    );
    Ok(())
}

fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|character| character.is_ascii_alphanumeric() || marks.contains(character))
}

fn is_word(text: &str, marks: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_alphanumeric();
    text.starts_with(is_plain) && text.ends_with(is_plain) && is_made_of(text, marks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_read_as_users_type_them() {
        let digest = Digest::of(b"");
        let plain = format!("registry.example:5000/team/mine@{digest}");
        for typed in [format!("oci://{plain}\n"), plain.replace('@', ":v1@")] {
            assert_eq!(typed.parse::<Reference>().unwrap().to_string(), plain);
        }
        let in_chunks = format!("{digest}\n").parse::<Reference>().unwrap();
        assert_eq!(in_chunks, Reference::Chunks(digest));
    }

    #[test]
    fn only_a_digest_in_a_named_registry_will_do() {
        let digest = Digest::of(b"");
        for text in [
            String::new(),
            "sha256:abc".into(),
            "registry.example/mine:v1".into(),
            format!("team/mine@{digest}"),
            format!("registry.example/../mine@{digest}"),
            format!("registry.example/mine?x@{digest}"),
        ] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }
}
