//! The name of some bytes.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};
use sha2::{Digest as _, Sha256};

const PREFIX: &str = "sha256:";

/// A SHA-256, written as OCI writes it. The alternate form, `{:#}`, has only the first digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digest(String);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// Enough digits to tell a plugin's versions apart.
    pub fn short(&self) -> &str {
        &self.0[..12]
    }

    /// Fails unless these are the bytes that it names.
    pub fn verify(&self, bytes: &[u8]) -> Result<()> {
        let found = Self::of(bytes);
        ensure!(found == *self, "it has been altered: its digest is {found:#}, not {self:#}");
        Ok(())
    }
}

impl FromStr for Digest {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.strip_prefix(PREFIX).unwrap_or_default();
        let is_sound = digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(is_sound, "a digest is {PREFIX} and 64 hexadecimal digits");
        Ok(Self(digits.to_ascii_lowercase()))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", if f.alternate() { self.short() } else { &self.0 })
    }
}
