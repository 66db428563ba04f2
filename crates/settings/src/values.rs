//! The kinds of value that the settings are made of, each with an error that says what is allowed.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use forge_model::BadValue;
use forge_model::lenient::Scalar;
use forge_model::spend::Money;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// A mistake in a file.
#[derive(Debug)]
pub struct Problem {
    pub message: String,
    pub line: Option<u64>,
}

pub fn explain(error: &serde_saphyr::Error) -> Problem {
    let text = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let first_line = text.lines().next().unwrap_or_default();
    let message = first_line.rsplit_once(" at line ").map_or(first_line, |(message, _)| message);
    Problem { message: message.into(), line: error.location().map(|place| place.line()) }
}

/// A scalar read through `FromStr`, whose error lists the right values.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err = BadValue>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Scalar::deserialize(deserializer)?.into_text().unwrap_or_default().parse().map(Self).map_err(de::Error::custom)
    }
}

impl<T> JsonSchema for Parsed<T> {
    fn schema_name() -> Cow<'static, str> {
        "Parsed".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// A list item that is either its main value alone or a mapping. Unlike an untagged enum, it keeps the mapping's errors.
pub enum TextOr<T> {
    Text(String),
    Full(T),
}

/// Only the mapping has keys.
impl<T: JsonSchema> JsonSchema for TextOr<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("TextOr{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = TextOr<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text or a mapping")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(TextOr::Text(text.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
                T::deserialize(MapAccessDeserializer::new(entries)).map(TextOr::Full)
            }
        }

        deserializer.deserialize_any(Either(PhantomData))
    }
}

/// A whole number in this range.
pub struct Within<const LEAST: u32, const MOST: u32>(pub u32);

impl<const LEAST: u32, const MOST: u32> FromStr for Within<LEAST, MOST> {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let number = text.parse().ok().filter(|number| (LEAST..=MOST).contains(number));
        number
            .map(Self)
            .ok_or_else(|| BadValue::new(text, "allowed here", format!("a whole number from {LEAST} to {MOST}")))
    }
}

pub fn or<const LEAST: u32, const MOST: u32>(given: Option<Parsed<Within<LEAST, MOST>>>, usual: u32) -> u32 {
    given.map_or(usual, |Parsed(Within(number))| number)
}

/// Nothing and zero both mean no limit.
pub fn limit(given: Option<Parsed<Money>>) -> Option<Money> {
    let Parsed(amount) = given?;
    (amount > Money::default()).then_some(amount)
}
