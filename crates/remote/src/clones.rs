//! The home of each clone that has been seen, so that its spend stays with its project when its host has gone.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use forge_host::files::{self, MIB};
use forge_settings::Environment;
use serde::{Deserialize, Serialize};

use crate::layout::Layout;

/// From a place on a host to its project's folder. A home is its own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Clones(BTreeMap<PathBuf, PathBuf>);

fn file(environment: &Environment) -> PathBuf {
    environment.hosts_folder().join("clones.json")
}

impl Clones {
    /// Without the file, spend goes by its folder on its host until that is next seen.
    pub fn read(environment: &Environment) -> Self {
        let text = files::read_text(&file(environment), 16 * MIB).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    /// The caller holds the lock on the homes.
    pub fn remember<'a>(environment: &Environment, layouts: impl Iterator<Item = &'a Layout>) -> io::Result<()> {
        let earlier = Self::read(environment);
        let mut all = earlier.clone();
        for Layout { host, places } in layouts {
            all.0.extend(places.iter().map(|place| (host.place(&place.own_folder).into(), place.path.clone().into())));
        }
        if all == earlier { Ok(()) } else { files::replace(&file(environment), &serde_json::to_vec_pretty(&all)?) }
    }

    /// Makes a folder in a clone the same one in its home.
    pub fn move_home(&self, folder: &mut String) {
        let path = Path::new(folder.as_str());
        let in_its_home = |clone: &Path| Some(self.0.get(clone)?.join(path.strip_prefix(clone).ok()?));
        if let Some(moved) = path.ancestors().find_map(in_its_home) {
            *folder = moved.components().as_path().display().to_string();
        }
    }
}
