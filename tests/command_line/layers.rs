//! The shape that `docs/architecture.md` describes, checked against the source.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// From a crate's root, as `["actions", "kinds", "spawn"]`.
type Module = Vec<String>;

fn crate_folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("crates").join(name)
}

fn modules_in(folder: &Path, parent: &Module) -> Vec<(Module, String)> {
    let mut modules = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let is_the_parent = name == "mod" || name == "lib";
        let module: Module = parent.iter().cloned().chain((!is_the_parent).then_some(name)).collect();
        if path.is_dir() {
            modules.extend(modules_in(&path, &module));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            modules.push((module, fs::read_to_string(path).unwrap()));
        }
    }
    modules
}

/// Each path from `crate` or `super` that a file names outside its tests, with the items of a `{…}` taken one by one.
fn paths_in(module: &Module, text: &str) -> Vec<Module> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut paths = Vec::new();
    for (start, base) in [("crate::", &module[..0]), ("super::", &module[..module.len().saturating_sub(1)])] {
        for rest in code.split(start).skip(1) {
            let end = rest.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap_or(rest.len());
            let listed = rest[end..].strip_prefix('{').map_or("", |list| list.split('}').next().unwrap());
            for item in listed.split(',') {
                let names = rest[..end].split("::").chain([item.trim()]).filter(|name| !name.is_empty());
                paths.push(base.iter().cloned().chain(names.map(String::from)).collect());
            }
        }
    }
    paths
}

/// The imports that are part of a circle, among the files and folders of any one folder.
fn circles_in(name: &str) -> Vec<String> {
    let mut modules = modules_in(&crate_folder(name).join("src"), &Module::new());
    modules.retain(|(module, _)| module.last().is_none_or(|last| last != "tests" && last != "testing"));
    let mut edges = BTreeSet::new();
    for (module, text) in &modules {
        if let Some((_, parent)) = module.split_last() {
            edges.insert((parent.to_vec(), module.clone()));
        }
        for path in paths_in(module, text) {
            let holders = modules.iter().map(|(known, _)| known).filter(|known| path.starts_with(known));
            let target = holders.max_by_key(|known| known.len()).unwrap();
            let shared = module.iter().zip(target).take_while(|(own, other)| own == other).count();
            let in_the_shared_folder = |module: &Module| module[..module.len().min(shared + 1)].to_vec();
            if target != module {
                edges.insert((in_the_shared_folder(module), in_the_shared_folder(target)));
            }
        }
    }
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| before.iter().any(|edge| edge.0 == *to) && before.iter().any(|edge| edge.1 == *from));
        if edges == before {
            return edges
                .iter()
                .map(|(from, to)| format!("{name}: {} uses {}", from.join("::"), to.join("::")))
                .collect();
        }
    }
}

#[test]
fn no_module_imports_in_a_circle() {
    let crates = [
        "agents",
        "chat",
        "conversations",
        "costs",
        "host",
        "hub",
        "node",
        "remote",
        "runs",
        "secrets",
        "settings",
        "store",
        "workers",
    ];
    assert_eq!(crates.map(circles_in).concat(), [""; 0]);
}

#[test]
fn the_hub_cannot_reach_a_workspace_a_pane_or_a_log() {
    let manifest = fs::read_to_string(crate_folder("hub").join("Cargo.toml")).unwrap();
    let dependencies = manifest.split("[dev-dependencies]").next().unwrap();
    for name in ["forge-conversations", "forge-node", "forge-tasks", "forge-workers", "forge-runs"] {
        assert!(!dependencies.contains(name), "{name}");
    }
    for (module, text) in modules_in(&crate_folder("hub").join("src"), &Module::new()) {
        assert!(!text.contains("Ledger::"), "{module:?} imports the agents' logs");
    }
}
