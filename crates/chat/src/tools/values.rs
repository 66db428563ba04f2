//! The kinds of argument. Each reads what models really write, and refuses the rest with the choices.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use forge_model::BadValue;
use forge_model::chat::Table;
use forge_model::lenient::Scalar;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use strum::VariantArray;

fn text<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(Scalar::deserialize(from)?.into_text().unwrap_or_default())
}

/// One of an enum's words.
#[derive(Debug, Clone, Copy)]
pub struct Word<T>(pub T);

impl<'de, T: VariantArray + Copy + Display> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        forge_model::parse_word(&text(from)?, "allowed here").map(Self).map_err(D::Error::custom)
    }
}

impl<T: VariantArray + Display> JsonSchema for Word<T> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "enum": T::VARIANTS.iter().map(ToString::to_string).collect::<Vec<_>>()})
    }
}

/// A value as the command line takes it.
#[derive(Debug, Clone, Copy)]
pub struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        text(from)?.parse().map(Self).map_err(D::Error::custom)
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

#[derive(Debug, Clone, Copy)]
pub struct Count(pub usize);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = text(from)?;
        let count = text.parse().ok().filter(|count| (1..=Table::MOST_ROWS).contains(count));
        let allowed = format!("a whole number from 1 to {}", Table::MOST_ROWS);
        count.map(Self).ok_or_else(|| D::Error::custom(BadValue::new(&text, "a count", allowed)))
    }
}

impl JsonSchema for Count {
    fn schema_name() -> Cow<'static, str> {
        "Count".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer", "minimum": 1, "maximum": Table::MOST_ROWS})
    }
}

/// A list, or one name alone.
#[derive(Debug, Default, JsonSchema)]
#[schemars(description = "")]
pub struct Names(pub Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a list of names")]
        enum Given {
            One(String),
            Several(Vec<String>),
        }
        Ok(Self(match Given::deserialize(from)? {
            Given::One(name) => vec![name],
            Given::Several(names) => names,
        }))
    }
}
