//! A component as one gzip stream, cut into pieces that each fit in a ConfigMap.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};

use super::Digest;
use crate::sandbox::limits::COMPONENT_BYTES;

/// A ConfigMap holds 1 MiB.
const CHUNK_BYTES: usize = 960 << 10;
/// Enough for the largest component, even if it does not compress.
pub const MOST_CHUNKS: usize = COMPONENT_BYTES as usize / CHUNK_BYTES + 2;

/// The chunks of a component.
pub fn pack(wasm: &[u8]) -> Vec<Vec<u8>> {
    let mut packed = Vec::new();
    GzEncoder::new(wasm, Compression::default())
        .read_to_end(&mut packed)
        .expect("memory can be read");
    packed.chunks(CHUNK_BYTES).map(Vec::from).collect()
}

/// The component with this digest, from its chunks joined in order.
pub fn unpack(packed: &[u8], digest: &Digest) -> Result<Vec<u8>> {
    let mut wasm = Vec::new();
    let read = GzDecoder::new(packed).take(COMPONENT_BYTES + 1).read_to_end(&mut wasm);
    read.context("a chunk has been altered")?;
    let most = COMPONENT_BYTES;
    ensure!(wasm.len() as u64 <= most, "it decompresses to more than {} MiB", most >> 20);
    digest.verify(&wasm)?;
    Ok(wasm)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_compress_is_cut_up_and_comes_back_whole() {
        let mut wasm = vec![0_u8; 2 * CHUNK_BYTES];
        rand::fill(&mut wasm[..]);
        let chunks = pack(&wasm);
        assert_eq!(chunks.len(), 3);
        assert!(unpack(&chunks.concat(), &Digest::of(&wasm)).unwrap() == wasm);
    }

    #[test]
    fn another_component_does_not_pass_for_the_one_that_is_named() {
        let error = unpack(&pack(b"other").concat(), &Digest::of(b"named")).unwrap_err();
        assert!(error.to_string().contains("altered"), "{error}");
    }
}
