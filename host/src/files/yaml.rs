//! Rewrites YAML as JSON, as kubectl does, so that one set of types reads both.
//!
//! Only `null`, `true`, `false` and plainly written integers change type. Every other scalar
//! becomes a string with its spelling, so `1.10` is an exact quantity and a faithful label.

use std::collections::BTreeMap;
use std::ops::Range;

use compact_str::ToCompactString;
use foldhash::{HashMap, HashSet};
use granit_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::value::RawValue;

use super::limits;

/// The anchors that aliases can name, and what expanding them may still cost.
pub struct Anchors {
    values: HashMap<String, Vec<u8>>,
    allowance: usize,
}

impl Default for Anchors {
    fn default() -> Self {
        Self { values: HashMap::default(), allowance: limits::ALIAS_BYTES }
    }
}

impl Anchors {
    /// Starts a new document. The allowance carries over, so many small bombs count as one.
    pub fn forget(&mut self) {
        self.values.clear();
    }
}

/// Why there is no JSON.
pub enum Fault {
    /// The text has an anchor or an alias, and no [`Anchors`] were given.
    NeedsAnchors,
    Invalid {
        line: usize,
        message: String,
    },
}

/// The JSON and the first line of each document in `text`.
pub fn to_json(
    text: &str,
    mut anchors: Option<&mut Anchors>,
) -> Result<Vec<(usize, Vec<u8>)>, Fault> {
    if let Some(anchors) = &mut anchors {
        anchors.allowance += text.len() * limits::ALIAS_RATIO;
    }
    let options = granit_parser::options! {
        emit_comments: false,
        // An item of a list can name an anchor of an earlier one, which this parser never saw.
        emit_anchor_events: true,
        emit_unresolved_aliases: true,
    };
    let mut writer = Writer {
        parser: Parser::new_from_str_with_options(text, options),
        line: 1,
        json: Vec::with_capacity(text.len()),
        keys: Vec::new(),
        anchor_names: HashMap::default(),
        anchors,
    };
    let mut documents = Vec::new();
    loop {
        match writer.next()? {
            Event::StreamEnd { .. } => return Ok(documents),
            Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. } => {
            }
            root => {
                let line = writer.line;
                writer.node(&root, 1)?;
                documents.push((line, std::mem::take(&mut writer.json)));
            }
        }
    }
}

struct Writer<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// Of the last event.
    line: usize,
    json: Vec<u8>,
    /// The keys of every open map: where each is in `json`, and its line.
    keys: Vec<(Range<usize>, usize)>,
    anchor_names: HashMap<usize, String>,
    anchors: Option<&'a mut Anchors>,
}

impl<'a> Writer<'a> {
    #[inline]
    fn next(&mut self) -> Result<Event<'a>, Fault> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) => {
                self.line = error.marker().line();
                Err(self.invalid(format!("invalid YAML: {}", error.info())))
            }
            None => Err(self.invalid("invalid YAML: it ends too early")),
        }
    }

    fn invalid(&self, message: impl Into<String>) -> Fault {
        Fault::Invalid { line: self.line, message: message.into() }
    }

    fn node(&mut self, event: &Event, depth: usize) -> Result<(), Fault> {
        let start = self.json.len();
        let anchor = event.anchor_id().map(|id| self.open_anchor(id)).transpose()?;
        match event {
            Event::Scalar { value, style, tag, .. } => {
                let is_text = tag.as_ref().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                self.scalar(value, matches!(style, ScalarStyle::Plain { .. }) && !is_text);
            }
            Event::Alias { anchor_id, .. } => {
                self.alias(&self.anchor_names.get(anchor_id).cloned().unwrap_or_default())?;
            }
            Event::UnresolvedAlias { name, .. } => self.alias(name)?,
            _ if depth > limits::DEPTH => return Err(self.invalid(limits::too_deep())),
            Event::SequenceStart { .. } => self.list(depth)?,
            Event::MappingStart { .. } => self.map(depth)?,
            _ => return Err(self.invalid("invalid YAML: a value is missing")),
        }
        if let Some(name) = anchor {
            self.spend(self.json.len() - start)?;
            let value = self.json[start..].to_vec();
            self.anchors()?.values.insert(name, value);
        }
        Ok(())
    }

    fn scalar(&mut self, value: &str, plain: bool) {
        let is_integer = || value.parse::<i64>().is_ok_and(|n| n.to_compact_string() == value);
        match value {
            "" | "~" | "null" | "Null" | "NULL" if plain => self.json.extend_from_slice(b"null"),
            _ if plain && (value == "true" || value == "false" || is_integer()) => {
                self.json.extend_from_slice(value.as_bytes());
            }
            _ => self.string(value),
        }
    }

    fn string(&mut self, text: &str) {
        serde_json::to_writer(&mut self.json, text).expect("writing to memory cannot fail");
    }

    fn list(&mut self, depth: usize) -> Result<(), Fault> {
        self.json.push(b'[');
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => break,
                entry => self.node(&entry, depth + 1)?,
            }
            self.json.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    fn map(&mut self, depth: usize) -> Result<(), Fault> {
        let first_key = self.keys.len();
        let mut merged = Vec::new();
        self.json.push(b'{');
        loop {
            let start = self.json.len();
            match self.next()? {
                Event::MappingEnd { .. } => break,
                Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value == "<<" => {
                    let sources = self.next()?;
                    self.node(&sources, depth + 1)?;
                    merged.push((self.json.split_off(start), self.line));
                }
                key => {
                    self.key(&key, depth)?;
                    self.keys.push((start..self.json.len(), self.line));
                    self.json.push(b':');
                    let value = self.next()?;
                    self.node(&value, depth + 1)?;
                    self.json.push(b',');
                }
            }
        }
        self.refuse_duplicates(first_key)?;
        if !merged.is_empty() {
            self.merge(first_key, &merged)?;
        }
        self.keys.truncate(first_key);
        self.close(b'}');
        Ok(())
    }

    fn key(&mut self, event: &Event, depth: usize) -> Result<(), Fault> {
        let start = self.json.len();
        match event {
            Event::Scalar { value, anchor_id: 0, .. } => self.string(value),
            _ => self.node(event, depth + 1)?,
        }
        match self.json[start] {
            b'"' => Ok(()),
            _ => Err(self.invalid("a key must be a string; is this an unrendered template?")),
        }
    }

    fn refuse_duplicates(&mut self, first_key: usize) -> Result<(), Fault> {
        let text = |key: &(Range<usize>, usize)| &self.json[key.0.clone()];
        let keys = &mut self.keys[first_key..];
        keys.sort_by_key(text);
        let Some(pair) = keys.windows(2).find(|pair| text(&pair[0]) == text(&pair[1])) else {
            return Ok(());
        };
        let key = String::from_utf8_lossy(text(&pair[1]));
        let hint = if first_key == 0 { "; is a `---` missing between two objects?" } else { "" };
        Err(Fault::Invalid { line: pair[1].1, message: format!("duplicate key {key}{hint}") })
    }

    /// Adds the entries of the maps under `<<` that the open map lacks. Earlier maps win.
    fn merge(&mut self, first_key: usize, merged: &[(Vec<u8>, usize)]) -> Result<(), Fault> {
        let own = self.keys[first_key..].iter().map(|(key, _)| &self.json[key.clone()]);
        let mut taken: HashSet<String> = own.flat_map(serde_json::from_slice).collect();
        for (json, line) in merged {
            let maps: Result<Vec<BTreeMap<String, &RawValue>>, _> = match json[0] {
                b'[' => serde_json::from_slice(json),
                _ => serde_json::from_slice(json).map(|map| vec![map]),
            };
            self.line = *line;
            let maps = maps.map_err(|_| self.invalid("`<<` takes a map or a list of maps"))?;
            for (key, value) in maps.into_iter().flatten() {
                if taken.insert(key.clone()) {
                    self.string(&key);
                    self.json.push(b':');
                    self.json.extend_from_slice(value.get().as_bytes());
                    self.json.push(b',');
                }
            }
        }
        Ok(())
    }

    fn close(&mut self, bracket: u8) {
        self.json.pop_if(|last| *last == b',');
        self.json.push(bracket);
    }

    fn anchors(&mut self) -> Result<&mut Anchors, Fault> {
        self.anchors.as_deref_mut().ok_or(Fault::NeedsAnchors)
    }

    /// The name of the anchor on the node that has just started.
    fn open_anchor(&mut self, id: usize) -> Result<String, Fault> {
        let Event::Anchor { name, .. } = self.next()? else {
            return Err(self.invalid("invalid YAML: an anchor has no name"));
        };
        self.anchors()?.values.remove(&*name);
        self.anchor_names.insert(id, name.to_string());
        Ok(name.into_owned())
    }

    fn alias(&mut self, name: &str) -> Result<(), Fault> {
        let anchors = self.anchors.as_deref().ok_or(Fault::NeedsAnchors)?;
        let Some(value) = anchors.values.get(name) else {
            return Err(self.invalid(format!("*{name} names no finished anchor in its document")));
        };
        self.json.extend_from_slice(value);
        self.spend(value.len())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Fault> {
        let left = self.anchors()?.allowance.checked_sub(bytes);
        let left = left.filter(|_| self.json.len() <= limits::PIECE_BYTES);
        let left =
            left.ok_or_else(|| self.invalid("aliases expand past the limit on their size"))?;
        self.anchors()?.allowance = left;
        Ok(())
    }
}
