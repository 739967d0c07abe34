//! Cuts JSON by counting brackets. Indentation and the contents of `managedFields` are dropped on
//! the way. Line breaks stay, for the sake of errors.

use super::marks::{BLOCK, Marker, positions};
use super::{Emit, Piece, Role, Stop, Stream, Syntax, spaces};
use crate::files::error::Place;
use crate::files::limits;

/// Whether `bytes` start with an object that has a quoted key, or with an array of such.
pub(super) fn starts(bytes: &[u8]) -> bool {
    let bytes = bytes.trim_ascii_start();
    let object = bytes.strip_prefix(b"[").unwrap_or(bytes).trim_ascii_start();
    object.strip_prefix(b"{").is_some_and(|keys| keys.trim_ascii_start().starts_with(b"\""))
}

/// Cuts up one top-level value.
pub(super) fn document(stream: &mut Stream, emit: Emit) -> Result<(), Stop> {
    let is_array = next_token(stream)? == Some(b'[');
    let mut piece = stream.piece(Syntax::Json, Role::Document);
    if is_array {
        stream.start += 1;
        piece.append(br#"{"items":["#)?;
    } else if copy(stream, &mut piece, 0)? == Reached::End {
        return emit(piece);
    }
    emit(piece.list_start(b"]}"))?;
    items(stream, emit)?;
    piece.resume(stream.line);
    piece.append(if is_array { b"]}" } else { b"]" })?;
    if !is_array {
        copy(stream, &mut piece, 1)?;
    }
    emit(piece)
}

/// Emits the items of an open array, and consumes its closing bracket.
fn items(stream: &mut Stream, emit: Emit) -> Result<(), Stop> {
    let mut after_item = false;
    loop {
        match next_token(stream)? {
            Some(b'{') if !after_item => {
                let mut item = stream.piece(Syntax::Json, Role::Item);
                copy(stream, &mut item, 0)?;
                emit(item)?;
            }
            Some(b',') if after_item => stream.start += 1,
            Some(b']') => {
                stream.start += 1;
                return Ok(());
            }
            Some(_) if after_item => return Err(stream.refuse("expected `,` or `]` after an item")),
            Some(_) => return Err(stream.refuse("a list's items must be objects")),
            None => return Err(stream.refuse("the file ends in the middle of a list")),
        }
        after_item = !after_item;
    }
}

/// Skips white space, and shows the byte after it.
fn next_token(stream: &mut Stream) -> Result<Option<u8>, Stop> {
    loop {
        match stream.ahead(1)?.first().copied() {
            Some(byte) if byte.is_ascii_whitespace() => {
                stream.line += usize::from(byte == b'\n');
                stream.start += 1;
            }
            token => return Ok(token),
        }
    }
}

#[derive(PartialEq)]
enum Reached {
    /// The object's end, or the file's, which the parser will report.
    End,
    /// The opening bracket of a document's `items`.
    Items,
}

/// Copies an object into `piece`, from a point with `depth` brackets open.
fn copy(stream: &mut Stream, piece: &mut Piece, depth: usize) -> Result<Reached, Stop> {
    let mut scan = Scan { depth, line: stream.line, marker: Marker::default(), omitted_from: None };
    let mut size = 0;
    loop {
        let bytes = stream.ahead(1)?;
        if bytes.is_empty() {
            return Ok(Reached::End);
        }
        let (consumed, reached) = scan.run(bytes, piece)?;
        stream.start += consumed;
        stream.line = scan.line;
        // What is left out counts too, or there would be no end to it.
        size += consumed;
        if size > limits::PIECE_BYTES {
            return Err(piece.too_large());
        }
        if let Some(reached) = reached {
            return Ok(reached);
        }
    }
}

/// What carries over from one buffer to the next.
struct Scan {
    depth: usize,
    line: usize,
    marker: Marker,
    /// Inside `managedFields`: the line that it began on.
    omitted_from: Option<usize>,
}

impl Scan {
    /// Returns how many of `bytes` it consumed, and whether that ends the copy.
    fn run(&mut self, bytes: &[u8], piece: &mut Piece) -> Result<(usize, Option<Reached>), Stop> {
        let mut copied = 0;
        for (index, block) in bytes.chunks(BLOCK).enumerate() {
            let marks = self.marker.mark(block);
            for position in positions(marks.stops) {
                let (byte, after) = (block[position], index * BLOCK + position + 1);
                if self.omitted_from.is_none() {
                    piece.append(&bytes[copied..after])?;
                    copied = after + spaces(&bytes[after..]);
                }
                let omitted_from = self.omitted_from;
                let reached = self.step(byte, marks.in_string >> position & 1 == 1, piece)?;
                if reached.is_some() {
                    return Ok((after, reached));
                }
                if let (Some(line), None) = (omitted_from, self.omitted_from) {
                    piece.append(&b"\n".repeat(self.line - line))?;
                    copied = after - 1;
                }
            }
        }
        if self.omitted_from.is_none() {
            piece.append(&bytes[copied..])?;
        }
        Ok((bytes.len(), None))
    }

    /// Follows one bracket or line break.
    #[inline]
    fn step(&mut self, byte: u8, in_string: bool, piece: &Piece) -> Result<Option<Reached>, Stop> {
        match byte {
            b'\n' if in_string => {
                let place = Place::line(&piece.file, self.line);
                return Err(place.refuse("invalid JSON: a string has no closing quote").into());
            }
            b'\n' => self.line += 1,
            b'{' | b'[' => {
                self.depth += 1;
                match self.depth {
                    2 if piece.role == Role::Document && opens(&piece.text, b"\"items\"") => {
                        return Ok(Some(Reached::Items));
                    }
                    3 if opens(&piece.text, b"\"managedFields\"") => {
                        self.omitted_from = Some(self.line);
                    }
                    depth if depth > limits::DEPTH => {
                        let place = Place::line(&piece.file, self.line);
                        return Err(place.refuse(limits::too_deep()).into());
                    }
                    _ => {}
                }
            }
            _ => {
                self.depth -= 1;
                match self.depth {
                    0 => return Ok(Some(Reached::End)),
                    2 => self.omitted_from = None,
                    _ => {}
                }
            }
        }
        Ok(None)
    }
}

/// Whether `text` ends by opening an array under this quoted key.
fn opens(text: &[u8], key: &[u8]) -> bool {
    let tokens = [b"[", b":", key];
    let before = tokens.iter().try_fold(text, |text, end| text.trim_ascii_end().strip_suffix(*end));
    before.is_some_and(|before| !before.ends_with(b"\\"))
}
