//! The bytes of a snapshot. Nothing else names bincode.
//!
//! Every later release must open format 1, so its types never change, not even in their order.
//! Another layout gets another number and types of its own.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use bincode::{BorrowDecode, Encode, config};

use crate::files::limits::SNAPSHOT_BYTES;

/// The first byte starts no UTF-8 text.
pub const MAGIC: &[u8; 8] = b"\x89SCORIA\n";
const VERSION: u32 = 1;
const CUT: &str = "this snapshot is cut short; copy or save it again";

/// The resources of [`Variant::size`].
pub const SIZED: [&str; 2] = ["cpu", "memory"];

/// All that follows the header.
#[derive(Encode, BorrowDecode)]
pub struct Contents<'a> {
    pub conf: &'a str,
    pub scheduler_names: Vec<&'a str>,
    pub default_queue: &'a str,
    pub plugins: Vec<(&'a str, &'a [u8])>,
    /// As JSON, each with its `apiVersion` and `kind`.
    pub manifests: Vec<&'a str>,
    /// Manifests of pods, as JSON, without what a [`Variant`] or a [`PodRow`] has.
    pub shapes: Vec<&'a str>,
    pub variants: Vec<Variant>,
    pub texts: Vec<&'a str>,
    pub pods: Vec<PodRow>,
}

/// What the pods of one job have in common. Jobs differ most often in their cpu and memory alone.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Encode, BorrowDecode)]
pub struct Variant {
    /// A place in `shapes`.
    pub shape: u32,
    /// In place of the shape's: the sums of cpu and of memory requested, and the same as scores count them.
    pub size: Option<[[i64; 2]; 2]>,
}

/// What sets a pod apart from the others of its job. Each `u32` is a place in `texts`.
#[derive(Encode, BorrowDecode)]
pub struct PodRow {
    /// A place in `variants`.
    pub variant: u32,
    pub namespace: u32,
    pub name: u32,
    pub uid: u32,
    pub labels: Vec<[u32; 2]>,
    pub annotations: Vec<[u32; 2]>,
    /// The controller's `apiVersion`, `kind`, `name` and `uid`.
    pub owner: Option<[u32; 4]>,
    pub node: Option<u32>,
    /// In Unix seconds.
    pub created: Option<i64>,
    pub started: Option<i64>,
}

fn encoding() -> impl config::Config {
    config::standard().with_limit::<SNAPSHOT_BYTES>()
}

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

/// Whether this is a plain file that starts as a snapshot does, however soon it ends.
pub fn is_snapshot(path: &Path) -> bool {
    let mut start = Vec::new();
    // A look into a pipe would take its bytes away.
    if path.is_file() {
        _ = File::open(path).and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start));
    }
    !start.is_empty() && MAGIC.starts_with(&start)
}

pub fn write(contents: &Contents, out: &mut impl Write) -> io::Result<()> {
    let body = bincode::encode_to_vec(contents, encoding()).map_err(io::Error::other)?;
    // The limit counts numbers at their size in memory, so only a reading shows that it is kept.
    decode(&body).map_err(io::Error::other)?;
    out.write_all(MAGIC)?;
    out.write_all(&VERSION.to_le_bytes())?;
    out.write_all(&(body.len() as u64).to_le_bytes())?;
    out.write_all(&crc32(&body).to_le_bytes())?;
    out.write_all(&body)
}

/// The bytes that follow the header, once they have been checked against it.
pub fn read_body(path: &Path) -> io::Result<Vec<u8>> {
    fn field<const N: usize>(file: &mut File) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        file.read_exact(&mut bytes).map(|()| bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other(CUT),
            _ => error,
        })
    }
    let file = &mut File::open(path)?;
    field::<{ MAGIC.len() }>(file)?;
    let version = u32::from_le_bytes(field(file)?);
    if version != VERSION {
        return Err(io::Error::other(format!(
            "this snapshot has format {version}, and this Scoria reads format {VERSION}; \
             a newer Scoria saved it, or it has been altered"
        )));
    }
    let (length, checksum) = (u64::from_le_bytes(field(file)?), u32::from_le_bytes(field(file)?));
    if length.max(file.metadata()?.len()) > SNAPSHOT_BYTES as u64 {
        return Err(io::Error::other(too_large()));
    }
    let mut body = Vec::new();
    file.read_to_end(&mut body)?;
    if (body.len() as u64) < length {
        return Err(io::Error::other(CUT));
    }
    if body.len() as u64 > length || crc32(&body) != checksum {
        return Err(io::Error::other(altered("its checksum does not match")));
    }
    Ok(body)
}

pub fn decode(body: &[u8]) -> Result<Contents<'_>, String> {
    match bincode::borrow_decode_from_slice(body, encoding()) {
        Ok((contents, length)) if length == body.len() => Ok(contents),
        Err(bincode::error::DecodeError::LimitExceeded) => Err(too_large()),
        _ => Err(altered("it cannot be decoded")),
    }
}

pub fn altered(sign: &str) -> String {
    format!("this snapshot has been altered: {sign}")
}

pub fn too_large() -> String {
    format!("this snapshot is larger than the limit of {} GiB", SNAPSHOT_BYTES >> 30)
}
