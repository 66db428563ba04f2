//! Finds the keys in a file of settings that nothing reads. The known ones come from the types that the file is read into.

use std::fmt;
use std::path::Path;

use forge_model::format::shorten;
use forge_model::health::{Source, Warning};
use forge_model::lenient::Scalar;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::Spanned;

/// A file that has more is not one of settings.
const MOST_KEYS: usize = 100;
/// Jaro-Winkler similarity, from which one name is taken for a slip of the other.
const ALIKE: f64 = 0.85;
/// A key in another section is the nearest only if it is this much more alike.
const DETOUR: f64 = 0.1;

/// A key that nothing reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnknownKey {
    pub warning: Warning,
    /// Its section takes no other keys, so the whole file is refused.
    pub is_refused: bool,
    /// It is a section like none of FORGE's, and may be another program's.
    pub is_foreign: bool,
}

/// `ignored` are the dotted paths of another program's keys, which pass with all that is below them.
/// A file that is not YAML has no keys.
pub fn unknown_keys<T: JsonSchema>(text: &str, file: &Path, ignored: &[&str]) -> Vec<UnknownKey> {
    let Ok(document) = serde_saphyr::from_str::<Node>(text) else { return Vec::new() };
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    let mut known: Vec<String> = ignored.iter().map(ToString::to_string).collect();
    list_paths(&schema, "", &mut known);
    let mut search = Search { file, ignored, known, found: Vec::new() };
    search.visit(&document, &schema, "");
    search.found
}

fn joined(section: &str, key: &str) -> String {
    if section.is_empty() { key.into() } else { format!("{section}.{key}") }
}

/// Those that have one place in the file, and so none inside a list or under a name of the user's.
fn list_paths(schema: &Value, section: &str, paths: &mut Vec<String>) {
    for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
        let path = joined(section, key);
        list_paths(inner, &path, paths);
        paths.push(path);
    }
}

struct Search<'a> {
    file: &'a Path,
    ignored: &'a [&'a str],
    known: Vec<String>,
    found: Vec<UnknownKey>,
}

impl Search<'_> {
    fn visit(&mut self, node: &Node, schema: &Value, section: &str) {
        match node {
            Node::Other => {}
            Node::List(items) => items.iter().for_each(|item| self.visit(item, &schema["items"], section)),
            Node::Mapping(entries) => entries.iter().for_each(|entry| self.visit_entry(entry, schema, section)),
        }
    }

    fn visit_entry(&mut self, entry: &Entry, schema: &Value, section: &str) {
        let path = joined(section, &entry.key);
        let Some(fields) = schema["properties"].as_object() else {
            // The keys here are the user's own names, as of launchers and models.
            return self.visit(&entry.value, &schema["additionalProperties"], &path);
        };
        if let Some(inner) = fields.get(&entry.key) {
            return self.visit(&entry.value, inner, &path);
        }
        let is_dotted = entry.key.contains('.');
        if (self.ignored.contains(&path.as_str()) && !is_dotted) || self.found.len() >= MOST_KEYS {
            return;
        }
        let (likeness, nearest) = self.nearest(&entry.key, section, fields.keys());
        let path = shorten(&path, 120);
        let message = if is_dotted && self.known.contains(&path) {
            format!("`{path}` is not a known key; each part of it goes on a line of its own, under the one before")
        } else {
            format!("`{path}` is not a known key; the nearest is `{nearest}`")
        };
        self.found.push(UnknownKey {
            warning: Warning::new(Source::Config, message).in_file(self.file).at_line(entry.line),
            is_refused: schema["additionalProperties"] == false,
            is_foreign: section.is_empty() && likeness < ALIKE && !is_dotted,
        });
    }

    /// A key that is spelt well and indented wrongly is nearest to itself in its own section.
    fn nearest<'k>(&self, key: &str, section: &str, siblings: impl Iterator<Item = &'k String>) -> (f64, String) {
        let key = shorten(key, 120).to_lowercase();
        let likeness = |name: &str| strsim::jaro_winkler(&key, name);
        let beside = siblings.map(|name| (likeness(name), joined(section, name)));
        let anywhere = self.known.iter().map(|path| {
            let (its_section, name) = path.rsplit_once('.').unwrap_or(("", path));
            let detour = if its_section == section { 0.0 } else { DETOUR };
            (likeness(name) - detour, path.clone())
        });
        beside.chain(anywhere).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
    }
}

/// A YAML value, of which only the keys are kept.
enum Node {
    Mapping(Vec<Entry>),
    List(Vec<Node>),
    Other,
}

struct Entry {
    key: String,
    line: u64,
    value: Node,
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut mapping: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = mapping.next_entry::<Spanned<Scalar>, Node>()? {
            entries.push(Entry { line: key.defined.line(), key: key.value.into_prose(), value });
        }
        Ok(Node::Mapping(entries))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        Ok(Node::List(items))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Other)
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Other)
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<Node, E> {
        Ok(Node::Other)
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Node, E> {
        Ok(Node::Other)
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Node, E> {
        Ok(Node::Other)
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Node, E> {
        Ok(Node::Other)
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<Node, E> {
        Ok(Node::Other)
    }
}
