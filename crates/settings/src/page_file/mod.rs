//! `settings.json`: what was set on the Settings page, as it was typed. It is laid over `config.yaml`.

pub mod fields;
pub mod lists;
pub mod singles;
pub mod written;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use forge_costs::Subscription;
use forge_host::files::{self, Lock, MIB};
use forge_model::health::{Source, Warning};
use forge_model::settings::{Section, Values};
use serde::{Deserialize, Serialize};

use self::written::Written;
use crate::environment::Environment;
use crate::file::File;

const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PageSettings {
    format: u32,
    pub values: BTreeMap<String, Choice>,
    /// But for the hosts, which have a file of their own.
    pub lists: BTreeMap<Section, Vec<Values>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub text: String,
    /// A checksum of what `config.yaml` had for this key. The later change wins, so any other value there does.
    instead_of: Option<u32>,
}

impl Choice {
    pub fn new(text: String, in_the_file: Option<&str>) -> Self {
        Self { text, instead_of: in_the_file.map(|text| crc32fast::hash(text.as_bytes())) }
    }

    pub fn holds(&self, in_the_file: Option<&str>) -> bool {
        in_the_file.is_none_or(|text| self.instead_of == Some(crc32fast::hash(text.as_bytes())))
    }
}

/// What has no place in [`File`].
#[derive(Default)]
pub struct Applied {
    pub replaced_keys: Vec<String>,
    pub subscriptions: Vec<Subscription>,
}

fn mistake(environment: &Environment, message: impl ToString) -> Warning {
    Warning::new(Source::Config, message.to_string()).in_file(&environment.page_settings_file())
}

impl PageSettings {
    pub fn read(environment: &Environment) -> Result<Self, Warning> {
        let text = files::read_optional_text(&environment.page_settings_file(), 8 * MIB);
        let text = text.map_err(|error| mistake(environment, files::describe(&error)))?.unwrap_or_default();
        if text.trim().is_empty() {
            return Ok(Self { format: FORMAT, values: BTreeMap::new(), lists: BTreeMap::new() });
        }
        match serde_json::from_str::<Self>(&text).map_err(|error| mistake(environment, error))? {
            page if page.format == FORMAT => Ok(page),
            _ => Err(mistake(environment, "A later FORGE wrote this file; upgrade, or move the file away")),
        }
    }

    /// Held while the file is read and written again.
    pub fn lock_file(environment: &Environment) -> PathBuf {
        environment.page_settings_file().with_extension("lock")
    }

    pub fn write(&self, environment: &Environment) -> io::Result<()> {
        files::replace(&environment.page_settings_file(), &serde_json::to_vec_pretty(self)?)
    }

    /// Drops the values that `config.yaml` has since overruled, and says whether there were any.
    pub fn drop_overruled(&mut self, written: &Written) -> bool {
        let before = self.values.len();
        self.values.retain(|key, choice| choice.holds(written.text_of(key).as_deref()));
        self.values.len() < before
    }

    /// For good, or one would return when the file went back to what it was. If this fails, the next load tries again.
    pub fn forget_overruled(environment: &Environment) -> Option<()> {
        let _turn = Lock::if_free(&Self::lock_file(environment)).ok()??;
        let mut page = Self::read(environment).ok()?;
        page.drop_overruled(&Written::read(environment)).then(|| page.write(environment))?.ok()
    }

    pub fn entries(&self, section: Section) -> &[Values] {
        self.lists.get(&section).map_or(&[], Vec::as_slice)
    }

    pub fn apply(&self, file: &mut File, environment: &Environment) -> Result<Applied, Warning> {
        let mut applied = Applied::default();
        if self.values.is_empty() && self.lists.is_empty() {
            return Ok(applied);
        }
        let written = Written::read(environment);
        for single in singles::all() {
            let key = single.field.key;
            let in_the_file = written.text_of(key);
            let Some(choice) = self.values.get(key).filter(|choice| choice.holds(in_the_file.as_deref())) else {
                continue;
            };
            single.set(file, &choice.text).map_err(|cause| mistake(environment, format!("`{key}`: {cause}")))?;
            applied.replaced_keys.extend(in_the_file.map(|_| key.into()));
        }
        for list in lists::all() {
            let in_the_file = written.entries_of(list.section);
            for values in self.entries(list.section) {
                // The user has since written the same one in their own file.
                if !in_the_file.iter().any(|other| list.are_the_same(values, other, environment)) {
                    let added = lists::add(list.section, values, file, &mut applied.subscriptions);
                    added.map_err(|cause| mistake(environment, format!("`{}`: {cause}", list.section)))?;
                }
            }
        }
        Ok(applied)
    }
}
