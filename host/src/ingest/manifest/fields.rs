//! The shapes that fields take. Each reads `null` as empty, as the API server does.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use compact_str::ToCompactString;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Unexpected, Visitor};

use super::error::{FieldError, require};
use crate::ingest::objects::{Text, TextMap};

/// A string, or an integer or boolean taken as its text.
#[derive(Clone, Debug, Default)]
pub struct Scalar(pub Text);

impl Scalar {
    /// Its text, which `field` must not leave empty.
    pub(super) fn required(&self, field: &str) -> Result<Text, FieldError> {
        require(!self.is_empty(), field, "is required")?;
        Ok(self.0.clone())
    }

    /// The meaning of its text among `choices`. A choice named "" is the default.
    pub(in crate::ingest) fn one_of<T: Copy>(
        &self,
        field: &str,
        choices: &[(&str, T)],
    ) -> Result<T, FieldError> {
        let found = choices.iter().find(|(name, _)| self.0 == name);
        found.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let names = choices.iter().map(|&(name, _)| name).filter(|name| !name.is_empty());
            let names = names.collect::<Vec<_>>().join(", ");
            FieldError::new(field, format!("must be one of {names}, not {:?}", self.0))
        })
    }
}

impl Deref for Scalar {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visitor = TextVisitor { expected: "a string", fractions: false };
        deserializer.deserialize_any(visitor).map(|text| Self(text.unwrap_or_default()))
    }
}

/// Reads any scalar as text, and `null` as `None`.
pub(super) struct TextVisitor {
    pub expected: &'static str,
    /// A JSON number with a fraction arrives by value, without its spelling: `1.10` as `1.1`.
    pub fractions: bool,
}

impl Visitor<'_> for TextVisitor {
    type Value = Option<Text>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(text.into()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Some(value.to_compact_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(Some(value.to_compact_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        Ok(Some(value.to_compact_string()))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self::Value, E> {
        match self.fractions {
            true => Ok(Some(value.to_compact_string())),
            false => Err(E::invalid_type(Unexpected::Float(value), &"a string in quotes")),
        }
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }
}

/// A boolean in any spelling of YAML 1.1, which is what kubectl reads.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Switch(pub bool);

impl<'de> Deserialize<'de> for Switch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expected = "true or false";
        let text = deserializer.deserialize_any(TextVisitor { expected, fractions: false })?;
        match text.map(|text| text.to_ascii_lowercase()).as_deref() {
            Some("true" | "yes" | "y" | "on") => Ok(Self(true)),
            Some("false" | "no" | "n" | "off") | None => Ok(Self(false)),
            Some(other) => Err(D::Error::invalid_value(Unexpected::Str(other), &expected)),
        }
    }
}

/// A struct that must be written as a map. Serde alone would also fill it from a list, by
/// position, so a stray `-` in YAML would drop a constraint without a word.
#[derive(Clone, Debug, Default)]
pub struct Section<T>(pub T);

impl<T> Deref for Section<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Section<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct MapOnly<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de> + Default> Visitor<'de> for MapOnly<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }

            fn visit_unit<E>(self) -> Result<T, E> {
                Ok(T::default())
            }
        }

        deserializer.deserialize_any(MapOnly(PhantomData)).map(Self)
    }
}

/// A list.
#[derive(Clone, Debug)]
pub struct List<T>(pub Vec<T>);

/// A list of maps.
pub type Sections<T> = List<Section<T>>;

impl<T> List<T> {
    /// Converts each entry of the list at `field`.
    pub(in crate::ingest) fn convert<U>(
        &self,
        field: &str,
        mut convert: impl FnMut(&T) -> Result<U, FieldError>,
    ) -> Result<Vec<U>, FieldError> {
        let at = |(index, entry)| {
            convert(entry).map_err(|error| error.within(format_args!("{field}[{index}]")))
        };
        self.iter().enumerate().map(at).collect()
    }
}

impl List<Scalar> {
    pub(in crate::ingest) fn texts(&self) -> Vec<Text> {
        self.iter().map(|scalar| scalar.0.clone()).collect()
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Option::deserialize(deserializer).map(|list| Self(list.unwrap_or_default()))
    }
}

/// Reads a map whose keys are data, sorted by key. A repeated key is an error.
pub(super) fn entries<'de, V: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<(Text, V)>, D::Error> {
    struct Entries<V>(PhantomData<V>);

    impl<'de, V: Deserialize<'de>> Visitor<'de> for Entries<V> {
        type Value = Vec<(Text, V)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut entries: Self::Value = Vec::new();
            while let Some(entry) = map.next_entry()? {
                entries.push(entry);
            }
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                Some(pair) => Err(A::Error::custom(format_args!("duplicate key {:?}", pair[0].0))),
                None => Ok(entries),
            }
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }
    }

    deserializer.deserialize_any(Entries(PhantomData))
}

impl<'de> Deserialize<'de> for TextMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = entries::<Scalar, D>(deserializer)?;
        Ok(entries.iter().map(|(key, value)| (key, &value.0)).collect())
    }
}
