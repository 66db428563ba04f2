//! Writes `site.rs`, a `Site` expression that includes each file.

use std::fmt::Write as _;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write as _;
use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::Profile;

pub fn write_site(
    out: &Path,
    files: &[(String, Vec<u8>)],
    development_folder: Option<&Path>,
    profile: Profile,
) -> Result<()> {
    let include = |name: &str, bytes: &[u8]| -> Result<String> {
        fs::write(out.join(name), bytes)?;
        Ok(format!("include_bytes!({:?})", out.join(name)))
    };
    let mut assets = String::new();
    for (name, bytes) in files {
        let gzipped = || include(&format!("{name}.gz"), &gzip(bytes)?);
        let contents = match profile {
            Profile::Debug => format!("Plain({})", include(name, bytes)?),
            Profile::Quick => format!("Packed {{ gzip: {}, brotli: None }}", gzipped()?),
            // Browsers offer brotli only to secure origins, which a LAN address is not.
            Profile::Release => {
                let brotli = include(&format!("{name}.br"), &brotli(bytes)?)?;
                format!("Packed {{ gzip: {}, brotli: Some({brotli}) }}", gzipped()?)
            }
        };
        writeln!(assets, "Asset {{ name: {name:?}, contents: Contents::{contents} }},")?;
    }
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), files).hash(&mut hasher);
    let build = format!("{:016x}", hasher.finish());
    let folder = development_folder.map_or("None".into(), |folder| format!("Some({folder:?}.into())"));
    Ok(fs::write(
        out.join("site.rs"),
        format!("Site {{ build: {build:?}, development_folder: {folder}, assets: &[\n{assets}] }}"),
    )?)
}

fn brotli(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut packed = Vec::new();
    brotli::BrotliCompress(&mut &*bytes, &mut packed, &brotli::enc::BrotliEncoderParams::default())?;
    Ok(packed)
}

fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
