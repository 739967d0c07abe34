//! Cuts YAML by lines. `---` at the margin always starts a document, and within a block list a
//! dash at the list's indentation always starts an item.

use super::{Emit, Piece, Role, Stop, Stream, Syntax, json, spaces};

/// How much of a line decides what it is.
const LOOKAHEAD: usize = 1024;
/// Files that are joined end to end keep their marks.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, PartialEq)]
enum Line {
    /// Empty, or a comment.
    Blank,
    DocumentStart,
    DocumentEnd,
    EndOfFile,
    /// `items:` at the margin, with its value on the lines below.
    ItemsKey,
    /// A list entry with this indentation.
    Dash(usize),
    /// Its indentation says nothing: it starts with a closing bracket, which people indent as they
    /// please, or with a tab, which the parser will report.
    Loose,
    /// Anything else, with its indentation.
    Text(usize),
}

/// Reads up to a document's content. Returns what it read, or `None` if the content is JSON.
pub(super) fn preamble(stream: &mut Stream) -> Result<Option<Piece>, Stop> {
    let mut piece = stream.piece(Syntax::Yaml, Role::Document);
    loop {
        let line = peek(stream)?;
        let bytes = stream.ahead(LOOKAHEAD)?;
        match line {
            Line::Blank => {}
            Line::DocumentStart if is_blank(&bytes[3..]) => {}
            Line::Text(0) if bytes.starts_with(b"%") => {}
            Line::DocumentStart => return take(stream, &mut piece).map(|()| Some(piece)),
            _ => return Ok((!json::starts(bytes)).then_some(piece)),
        }
        take(stream, &mut piece)?;
    }
}

/// Cuts up the rest of the document that `piece` starts.
pub(super) fn document(stream: &mut Stream, mut piece: Piece, emit: Emit) -> Result<(), Stop> {
    // The document may itself be the list.
    let mut list_may_follow = true;
    loop {
        match peek(stream)? {
            Line::DocumentStart | Line::EndOfFile => return emit(piece),
            Line::DocumentEnd => return take(stream, &mut piece).and_then(|()| emit(piece)),
            Line::Dash(indentation) if list_may_follow && piece.role == Role::Document => {
                emit(piece.list_start(b""))?;
                items(stream, indentation, emit)?;
                // One item stands in for all, so that the parser still checks what follows them.
                piece.append(format!("{:indentation$}- {{}}\n", "").as_bytes())?;
                piece.resume(stream.line);
                continue;
            }
            Line::Blank => {}
            line => list_may_follow = line == Line::ItemsKey,
        }
        take(stream, &mut piece)?;
    }
}

fn items(stream: &mut Stream, indentation: usize, emit: Emit) -> Result<(), Stop> {
    while peek(stream)? == Line::Dash(indentation) {
        let mut item = stream.piece(Syntax::Yaml, Role::Item);
        take(stream, &mut item)?;
        // Without its dash, an item is a document.
        item.text[indentation] = b' ';
        while match peek(stream)? {
            Line::Blank | Line::Loose => true,
            Line::Dash(own) | Line::Text(own) => own > indentation,
            _ => false,
        } {
            take(stream, &mut item)?;
        }
        emit(item)?;
    }
    Ok(())
}

#[inline]
fn peek(stream: &mut Stream) -> Result<Line, Stop> {
    if stream.ahead(LOOKAHEAD)?.starts_with(BYTE_ORDER_MARK) {
        stream.start += BYTE_ORDER_MARK.len();
    }
    let bytes = stream.ahead(LOOKAHEAD)?;
    let indentation = spaces(bytes);
    let ends_word = |rest: &[u8]| rest.first().is_none_or(u8::is_ascii_whitespace);
    Ok(match (indentation, &bytes[indentation..]) {
        (0, []) => Line::EndOfFile,
        (0, [b'-', b'-', b'-', rest @ ..]) if ends_word(rest) => Line::DocumentStart,
        (0, [b'.', b'.', b'.', rest @ ..]) if ends_word(rest) => Line::DocumentEnd,
        (0, text) if text.strip_prefix(b"items:").is_some_and(is_blank) => Line::ItemsKey,
        (_, [b'-', rest @ ..]) if ends_word(rest) => Line::Dash(indentation),
        (_, text) if is_blank(text) => Line::Blank,
        (_, [b']' | b'}' | b'\t', ..]) => Line::Loose,
        _ => Line::Text(indentation),
    })
}

/// Whether the rest of the line is at most a comment.
fn is_blank(bytes: &[u8]) -> bool {
    let first = bytes.iter().find(|byte| !matches!(byte, b' ' | b'\t' | b'\r'));
    matches!(first, None | Some(b'\n' | b'#'))
}

/// Moves one line into `piece`.
#[inline]
fn take(stream: &mut Stream, piece: &mut Piece) -> Result<(), Stop> {
    loop {
        let bytes = stream.ahead(1)?;
        let line_end = memchr::memchr(b'\n', bytes);
        let length = line_end.map_or(bytes.len(), |end| end + 1);
        piece.append(&bytes[..length])?;
        stream.start += length;
        if line_end.is_some() || length == 0 {
            stream.line += 1;
            return Ok(());
        }
    }
}
