//! Cuts JSON by counting brackets. Indentation is dropped on the way, and line breaks stay.

use super::{Emit, Piece, Role, Stop, Stream, Syntax, spaces};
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
    /// The object's end, or a fault that the parser will report.
    End,
    /// The opening bracket of a document's `items`.
    Items,
}

/// Copies an object into `piece`, from a point with `depth` brackets open.
fn copy(stream: &mut Stream, piece: &mut Piece, depth: usize) -> Result<Reached, Stop> {
    let mut scan = Scan { depth, in_string: false, escaped: false, lines: 0 };
    loop {
        let bytes = stream.ahead(1)?;
        if bytes.is_empty() {
            return Ok(Reached::End);
        }
        let (consumed, reached) = scan.run(bytes, piece)?;
        stream.start += consumed;
        stream.line += std::mem::take(&mut scan.lines);
        if scan.depth > limits::DEPTH {
            return Err(stream.refuse(limits::too_deep()));
        }
        if let Some(reached) = reached {
            return Ok(reached);
        }
    }
}

/// What carries over from one buffer to the next.
struct Scan {
    depth: usize,
    in_string: bool,
    escaped: bool,
    lines: usize,
}

impl Scan {
    /// Returns how many of `bytes` it consumed, and whether that ends the copy.
    fn run(&mut self, bytes: &[u8], piece: &mut Piece) -> Result<(usize, Option<Reached>), Stop> {
        let (mut at, mut copied) = (0, 0);
        let reached = loop {
            let Some(&byte) = bytes.get(at) else { break None };
            if self.escaped {
                self.escaped = false;
                at += 1;
            } else if self.in_string {
                let Some(length) = memchr::memchr3(b'"', b'\\', b'\n', &bytes[at..]) else {
                    at = bytes.len();
                    break None;
                };
                at += length + 1;
                match bytes[at - 1] {
                    b'"' => self.in_string = false,
                    b'\\' => self.escaped = true,
                    _ => break Some(Reached::End),
                }
            } else {
                at += 1;
                match byte {
                    b'"' => self.in_string = true,
                    b'\n' => {
                        self.lines += 1;
                        piece.append(&bytes[copied..at])?;
                        at += spaces(&bytes[at..]);
                        copied = at;
                    }
                    b'{' | b'[' => {
                        self.depth += 1;
                        if self.depth > limits::DEPTH {
                            break None;
                        }
                        if self.depth == 2 && byte == b'[' && piece.role == Role::Document {
                            piece.append(&bytes[copied..at])?;
                            copied = at;
                            if opens_items(&piece.text) {
                                break Some(Reached::Items);
                            }
                        }
                    }
                    b'}' | b']' => {
                        self.depth -= 1;
                        if self.depth == 0 {
                            break Some(Reached::End);
                        }
                    }
                    _ => {}
                }
            }
        };
        piece.append(&bytes[copied..at])?;
        Ok((at, reached))
    }
}

fn opens_items(text: &[u8]) -> bool {
    let tokens = [&b"["[..], b":", b"\"items\""];
    let before = tokens.iter().try_fold(text, |text, end| text.trim_ascii_end().strip_suffix(*end));
    before.is_some_and(|before| !before.ends_with(b"\\"))
}
