//! Puts the site inside the binary: the styles, `public/`, and the WASM module if one can be had.

mod embed;
mod wasm;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

/// What a build is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Profile {
    Debug,
    /// A release that is mostly unoptimised.
    Quick,
    Release,
}

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let profile = match (env::var("PROFILE")?.as_str(), env::var("OPT_LEVEL")?.as_str()) {
        ("release", "0") => Profile::Quick,
        ("release", _) => Profile::Release,
        _ => Profile::Debug,
    };
    let mut files =
        vec![("forge.css".to_owned(), read_folder("style")?.into_iter().flat_map(|(_, css)| css).collect())];
    files.extend(read_folder("public")?);

    let development_folder = cargo_leptos_output()?.filter(|_| profile == Profile::Debug);
    if development_folder.is_none() {
        files.extend(wasm::build(&out, profile)?);
    }
    embed::write_site(&out, &files, development_folder.as_deref(), profile)
}

fn cargo_leptos_output() -> Result<Option<PathBuf>> {
    println!("cargo::rerun-if-env-changed=LEPTOS_SITE_ROOT");
    let site = env::var_os("LEPTOS_SITE_ROOT").map(|root| Path::new(&root).join("pkg"));
    Ok(site.map(std::path::absolute).transpose()?)
}

fn read_folder(folder: &str) -> Result<Vec<(String, Vec<u8>)>> {
    println!("cargo::rerun-if-changed={folder}");
    files_in(Path::new(folder))
}

/// In order of name, which for the styles is their order in the cascade.
fn files_in(folder: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("reading {}/", folder.display()))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !name.ends_with('~') {
            files.push((name, fs::read(entry.path())?));
        }
    }
    files.sort();
    Ok(files)
}
