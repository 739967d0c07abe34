//! Parses one piece. It needs nothing from other pieces, unless it has YAML anchors or aliases.

use serde::de::IgnoredAny;

use super::entry::{Entry, Manifest, Wanted};
use super::error::{BadInput, Place};
use super::header::Header;
use super::managed_fields;
use super::split::{Piece, Role, Syntax};
use super::yaml::{self, Anchors, Fault};
use crate::ingest::conf::Conf;
use crate::ingest::manifest::without_position;

/// How a conf outside a ConfigMap is counted among manifests.
const BARE_CONF: &str = "scheduler conf (pass it with --conf)";

/// What a piece gives.
#[derive(Default)]
pub struct Parsed {
    pub entries: Vec<Entry>,
    /// For the start or end of a list: the type of its items, if it gives one.
    pub item_type: Option<Header>,
}

/// `None` if the piece needs `anchors` and got none.
pub fn parse(
    piece: &Piece,
    anchors: Option<&mut Anchors>,
    wanted: Wanted,
) -> Result<Option<Parsed>, BadInput> {
    let mut parser = Parser { piece, wanted, parsed: Parsed::default() };
    match piece.syntax {
        Syntax::Json => parser.root(&piece.text, 1).map_err(|e| bad_json(piece).unwrap_or(e))?,
        Syntax::Yaml => match yaml::to_json(&managed_fields::blank_out(piece.utf8()?), anchors) {
            Ok(documents) => {
                documents.iter().try_for_each(|(line, json)| parser.root(json, *line))?;
            }
            Err(Fault::NeedsAnchors) => return Ok(None),
            Err(Fault::Invalid { line, message }) => return Err(piece.place(line).refuse(message)),
        },
    }
    Ok(Some(parser.parsed))
}

/// A fault of syntax, which has an exact line and explains any other error.
fn bad_json(piece: &Piece) -> Option<BadInput> {
    let error = serde_json::from_slice::<IgnoredAny>(&piece.text).err()?;
    Some(piece.place(error.line()).refuse(format!("invalid JSON: {}", without_position(&error))))
}

struct Parser<'a> {
    piece: &'a Piece,
    wanted: Wanted,
    parsed: Parsed,
}

impl Parser<'_> {
    fn root(&mut self, json: &[u8], line: usize) -> Result<(), BadInput> {
        let piece = self.piece;
        let manifest = Manifest { json, place: &|| piece.place(line) };
        match piece.role {
            _ if json == b"null" => {}
            Role::Document if json.starts_with(b"[") => self.list(&manifest, &Header::default())?,
            Role::Document => self.document(&manifest)?,
            Role::Item => self.item(&manifest, None)?,
            Role::ListStart | Role::ListEnd => {
                // The items came apart, so this only checks the text around them.
                manifest.items()?;
                if !json.starts_with(b"[") {
                    self.parsed.item_type = manifest.header()?.of_items();
                }
            }
        }
        Ok(())
    }

    fn document(&mut self, manifest: &Manifest) -> Result<(), BadInput> {
        let header = manifest.header()?;
        let entry = match (header.kind.as_str(), self.wanted) {
            _ if header.is_list() => return self.list(manifest, &header),
            ("", Wanted::Conf) if header.api_version.is_empty() => {
                let place = Place::file(&self.piece.file);
                match Conf::parse(self.piece.utf8()?) {
                    Ok(conf) => Entry::Conf(place, conf),
                    Err(problem) => return Err(BadInput { place, problem }),
                }
            }
            ("", _) if header.is_conf => Entry::Skipped(BARE_CONF.into()),
            _ => manifest.entry(&header, self.wanted)?,
        };
        self.parsed.entries.push(entry);
        Ok(())
    }

    /// Reads a list that came in one piece. A list among its items is refused.
    fn list(&mut self, list: &Manifest, header: &Header) -> Result<(), BadInput> {
        let item_type = header.of_items().unwrap_or_default();
        for item in list.items()?.into_iter().filter(|item| item.get() != "null") {
            self.item(&Manifest { json: item.get().as_bytes(), ..*list }, Some(&item_type))?;
        }
        Ok(())
    }

    /// `item_type` is `None` while the list's kind is unknown.
    fn item(&mut self, item: &Manifest, item_type: Option<&Header>) -> Result<(), BadInput> {
        let header = item.header()?;
        self.parsed.entries.push(match item_type {
            _ if header.is_list() => {
                return Err((item.place)().refuse("a list within a list is not supported"));
            }
            _ if !header.kind.is_empty() => item.entry(&header, self.wanted)?,
            Some(item_type) => item.entry(item_type, self.wanted)?,
            None => Entry::Kindless((item.place)(), item.json.to_vec()),
        });
        Ok(())
    }
}
