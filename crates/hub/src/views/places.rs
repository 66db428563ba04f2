//! Folders, as a page shows them.

use std::path::Path;

use forge_model::peer::Places;

/// With `~` for the home folder. It is never used as a key.
pub fn shown(places: &Places, path: &Path) -> String {
    path.strip_prefix(&places.home).map_or_else(|_| path.display().to_string(), |rest| format!("~/{}", rest.display()))
}

pub fn log_folders(places: &Places) -> Vec<String> {
    places.log_folders.iter().map(|folder| shown(places, folder)).collect()
}
