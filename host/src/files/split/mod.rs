//! Cuts a stream into documents and list items without parsing it. The pieces can then be parsed
//! on every core, and a large file is never held whole.

mod json;
mod marks;
mod yaml;

use std::io::{self, Read};
use std::sync::Arc;

use super::error::{BadInput, Place};
use super::sources::Source;
use super::{limits, saved};

/// Large enough to make reads cheap, and small enough to stay in the processor's cache.
const READ_BYTES: usize = 128 << 10;

/// Text that can be parsed alone, but for YAML aliases.
pub struct Piece {
    pub file: Arc<str>,
    pub syntax: Syntax,
    pub role: Role,
    pub text: Vec<u8>,
    /// The file's line that the text starts on.
    first_line: usize,
    /// Where the text goes on after a cut: its own line, and the file's.
    resumed: Option<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    Yaml,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Document,
    /// What a list says before its items.
    ListStart,
    Item,
    /// The whole list without its items. It follows them.
    ListEnd,
}

impl Piece {
    /// Where a line of the text, counted from 1, is in the file.
    pub fn place(&self, line: usize) -> Place {
        let resumed = self.resumed.filter(|&(own, _)| line >= own);
        let (own, in_file) = resumed.unwrap_or((1, self.first_line));
        Place::line(&self.file, in_file + line.saturating_sub(own))
    }

    /// The text, which must be UTF-8.
    pub fn utf8(&self) -> Result<&str, BadInput> {
        str::from_utf8(&self.text).map_err(|error| {
            let line = lines(&self.text[..error.valid_up_to()]);
            self.place(line).refuse("this is neither UTF-8, nor UTF-16 with a byte order mark")
        })
    }

    /// The start of the list that this piece has reached the items of, ended by `closing`.
    fn list_start(&self, closing: &[u8]) -> Self {
        let text = [&self.text, closing].concat();
        Self { file: Arc::clone(&self.file), role: Role::ListStart, text, ..*self }
    }

    /// Makes this the end of a list, whose text goes on at the file's `line`.
    fn resume(&mut self, line: usize) {
        self.role = Role::ListEnd;
        self.resumed = Some((lines(&self.text), line));
    }

    #[inline]
    fn append(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        if self.text.len() + bytes.len() > limits::PIECE_BYTES {
            return Err(self.too_large());
        }
        self.text.extend_from_slice(bytes);
        Ok(())
    }

    #[cold]
    fn too_large(&self) -> Stop {
        self.place(1).refuse(limits::too_large()).into()
    }
}

fn lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count() + 1
}

/// Why splitting ends early.
pub enum Stop {
    Refused(Box<BadInput>),
    /// Nobody takes the pieces any more.
    Unwanted,
}

impl From<BadInput> for Stop {
    fn from(error: BadInput) -> Self {
        Self::Refused(Box::new(error))
    }
}

/// Takes each piece as it is cut.
pub type Emit<'a> = &'a mut dyn FnMut(Piece) -> Result<(), Stop>;

/// Cuts up each source in turn.
pub fn split(sources: &[&Source], emit: Emit) -> Result<(), Stop> {
    let mut buffer = vec![0; READ_BYTES];
    let mut bytes_read = 0;
    for source in sources {
        let file: Arc<str> = source.name().into();
        let reader = &mut source.open().map_err(|error| Place::file(&file).refuse(error))?;
        let (buffer, bytes_read) = (&mut buffer[..], &mut bytes_read);
        let mut stream =
            Stream { file, reader, buffer, start: 0, end: 0, ended: false, line: 1, bytes_read };
        if stream.ahead(saved::MAGIC.len())?.starts_with(saved::MAGIC) {
            let why = "this is a snapshot, which must be given as a file, not through a pipe";
            return Err(Place::file(&stream.file).refuse(why).into());
        }
        while !stream.ahead(1)?.is_empty() {
            match yaml::preamble(&mut stream)? {
                Some(piece) => yaml::document(&mut stream, piece, emit)?,
                None => json::document(&mut stream, emit)?,
            }
        }
    }
    Ok(())
}

/// A source, with lookahead.
struct Stream<'a> {
    file: Arc<str>,
    reader: &'a mut dyn Read,
    buffer: &'a mut [u8],
    /// `buffer[start..end]` is read and not yet consumed.
    start: usize,
    end: usize,
    ended: bool,
    /// The line that `start` is on.
    line: usize,
    /// Over all sources.
    bytes_read: &'a mut u64,
}

impl Stream<'_> {
    /// The next bytes: at least `least` of them, unless the source ends first.
    #[inline]
    fn ahead(&mut self, least: usize) -> Result<&[u8], Stop> {
        while self.end - self.start < least && !self.ended {
            self.read()?;
        }
        Ok(&self.buffer[self.start..self.end])
    }

    fn read(&mut self) -> Result<(), Stop> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        let count = match self.reader.read(&mut self.buffer[self.end..]) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            result => result.map_err(|error| self.refuse(error))?,
        };
        self.ended = count == 0;
        self.end += count;
        *self.bytes_read += count as u64;
        if *self.bytes_read > limits::INPUT_BYTES {
            return Err(self.refuse(limits::too_much_input()));
        }
        Ok(())
    }

    /// An empty piece that starts here.
    fn piece(&self, syntax: Syntax, role: Role) -> Piece {
        let file = Arc::clone(&self.file);
        // Room for a typical pod.
        let text = Vec::with_capacity(4096);
        Piece { file, syntax, role, text, first_line: self.line, resumed: None }
    }

    fn refuse(&self, message: impl ToString) -> Stop {
        Place::line(&self.file, self.line).refuse(message).into()
    }
}

/// How many spaces `bytes` start with. They make up half of what kubectl prints.
#[inline]
pub fn spaces(bytes: &[u8]) -> usize {
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]);
        if others != 0 {
            return index * 8 + others.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|&&byte| byte == b' ').count()
}
