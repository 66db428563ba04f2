//! Builds the WASM module with nothing but cargo, so that `cargo install` gives the whole product.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use wasm_bindgen_cli_support::Bindgen;

use crate::Profile;

const TARGET: &str = "wasm32-unknown-unknown";
const MODULE: &str = "forge.wasm";

/// The modules and their scripts, or nothing if they are not wanted or the target is not installed.
pub fn build(out: &Path, profile: Profile) -> Result<Vec<(String, Vec<u8>)>> {
    println!("cargo::rerun-if-env-changed=FORGE_WASM");
    let is_only_checking = env::var_os("CLIPPY_ARGS").is_some() || env::var_os("RA_RUSTC_WRAPPER").is_some();
    match env::var("FORGE_WASM").unwrap_or_default().as_str() {
        "skip" => return Ok(Vec::new()),
        "" | "require" if is_only_checking => return Ok(Vec::new()),
        "" | "require" if target_is_installed()? => {}
        "require" => bail!("the {TARGET} target is not installed"),
        "" => {
            println!(
                "cargo::warning=The pages will not be live. For that, run `rustup target add {TARGET}` and build again."
            );
            return Ok(Vec::new());
        }
        other => bail!("FORGE_WASM is {other:?}; use `skip`, `require` or nothing"),
    }
    for source in ["app", "frontend", "crates/model", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={source}");
    }

    // The outer cargo holds the lock on its own target folder. This one lies beside it, to be kept between builds.
    let target_folder = out.ancestors().nth(3).unwrap_or(out).join("frontend");
    let profile = match profile {
        Profile::Debug => "wasm-dev",
        Profile::Quick => "wasm-quick",
        Profile::Release => "wasm-release",
    };
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .args(["rustc", "--package", "frontend", "--features", "split", "--target", TARGET, "--profile", profile])
        .arg("--target-dir")
        .arg(&target_folder)
        // They tell what calls what, and so which piece each function belongs to.
        .args(["--", "-Clink-arg=--emit-relocs"]);
    // The outer flags are for another target, but both halves must agree on this one or hydration fails.
    let erases = env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some();
    cargo.env_remove("CARGO_ENCODED_RUSTFLAGS").env("RUSTFLAGS", if erases { "--cfg erase_components" } else { "" });
    ensure!(cargo.env("CARGO_BUILD_BUILD_DIR", &target_folder).status()?.success(), "the WASM module did not compile");

    let compiled = target_folder.join(TARGET).join(profile).join("frontend.wasm");
    let bound = target_folder.join("pkg");
    let modified = |file: &Path| file.metadata().and_then(|metadata| metadata.modified()).ok();
    if modified(&bound.join(MODULE)) <= modified(&compiled) {
        cut_and_bind(&compiled, &bound)?;
    }
    crate::files_in(&bound)
}

/// Writes the first module, the pieces that `app::pieces` names, and the scripts that load them.
fn cut_and_bind(compiled: &Path, folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    let whole = fs::read(compiled)?;
    let first = compiled.with_file_name("first.wasm");
    let mut options = wasm_split_cli_support::Options::new(&whole);
    options.output_dir = folder;
    options.main_out_path = &first;
    options.link_name = "./pieces.js";
    options.main_module = "./forge.js";
    wasm_split_cli_support::transform(options).map_err(|cause| anyhow!("cutting the module: {cause:#}"))?;
    for (name, piece) in crate::files_in(folder)?.iter().filter(|(name, _)| name.ends_with(".wasm")) {
        fs::write(folder.join(name), compact(piece)?)?;
    }

    let mut bindgen = Bindgen::new();
    bindgen.input_path(&first).out_name("forge").web(true)?;
    // The pieces reach the first module's memory and table through these exports.
    bindgen.keep_lld_exports(true).demangle(false).remove_name_section(true).remove_producers_section(true);
    bindgen.generate(folder).context("running wasm-bindgen")?;
    Ok(fs::rename(folder.join("forge_bg.wasm"), folder.join(MODULE))?)
}

/// Without its functions' names, and the padding that the linker left for relocations.
fn compact(module: &[u8]) -> Result<Vec<u8>> {
    let mut writing = walrus::ModuleConfig::new();
    Ok(writing.generate_name_section(false).generate_producers_section(false).parse(module)?.emit_wasm())
}

fn target_is_installed() -> Result<bool> {
    let printed = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    let libraries = String::from_utf8(printed.stdout)?;
    let libraries = Path::new(libraries.trim());
    if let Some(all_targets) = libraries.ancestors().nth(2).filter(|folder| folder.is_dir() && !libraries.is_dir()) {
        // So that installing the target is noticed.
        println!("cargo::rerun-if-changed={}", all_targets.display());
    }
    Ok(libraries.is_dir())
}
