//! Finds the brackets and line breaks of JSON, 64 bytes at a time. One thread does all the cutting,
//! so its speed bounds that of reading.

use wide::u8x16;

/// How many bytes a mask covers.
pub(super) const BLOCK: usize = 64;

/// One bit for each byte of a block, the first byte in the lowest bit.
pub(super) struct Marks {
    /// Line breaks, and brackets outside strings.
    pub stops: u64,
    pub in_string: u64,
}

/// What carries over from one block to the next.
#[derive(Default)]
pub(super) struct Marker {
    in_string: bool,
    escaped: bool,
}

impl Marker {
    /// Marks the next 1 to [`BLOCK`] bytes.
    #[inline]
    pub fn mark(&mut self, bytes: &[u8]) -> Marks {
        let mut padded = [0; BLOCK];
        let block = bytes.first_chunk().unwrap_or_else(|| {
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded
        });
        let escaped = self.escaped_bytes(mask(block, 0, b'\\'), bytes.len());
        // Each bit becomes the parity of the quotes up to it.
        let quotes = mask(block, 0, b'"') & !escaped;
        let parity = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, shift| bits ^ (bits << shift));
        let in_string = if self.in_string { !parity } else { parity };
        self.in_string = in_string >> (BLOCK - 1) == 1;
        // A square bracket differs from a curly one in this bit alone.
        let curly = b'{' ^ b'[';
        let brackets = mask(block, curly, b'{') | mask(block, curly, b'}');
        Marks { stops: (brackets & !in_string) | mask(block, 0, b'\n'), in_string }
    }

    #[inline]
    fn escaped_bytes(&mut self, backslashes: u64, length: usize) -> u64 {
        let mut escaped = u128::from(self.escaped);
        for at in positions(backslashes) {
            escaped |= (!escaped & (1 << at)) << 1;
        }
        self.escaped = escaped >> length == 1;
        escaped as u64
    }
}

/// The bytes that equal `wanted` once the bits of `set` are set in them.
#[inline]
fn mask(block: &[u8; BLOCK], set: u8, wanted: u8) -> u64 {
    block.as_chunks().0.iter().rev().fold(0, |mask, lane| {
        let equal = (u8x16::from_array(*lane) | u8x16::splat(set)).simd_eq(u8x16::splat(wanted));
        (mask << 16) | u64::from(equal.to_bitmask())
    })
}

/// The positions of the bits that are set, lowest first.
#[inline]
pub(super) fn positions(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_hide_brackets_wherever_a_block_ends() {
        let text = r#"{"a\\":["]\"}\\\"[",{}],"\\\\":"{"}"#.repeat(5);
        for size in 1..=BLOCK {
            let mut marker = Marker::default();
            let found = text.as_bytes().chunks(size).flat_map(|block| {
                positions(marker.mark(block).stops).map(|at| char::from(block[at]))
            });
            assert_eq!(found.collect::<String>(), "{[{}]}".repeat(5), "blocks of {size}");
        }
    }
}
