//! Fills a tree's submodules from the user's own copies, which needs no network and changes none of their settings.

use std::path::PathBuf;

use forge_model::action::Refusal;

use super::tree::remove_all;
use crate::git::Git;

/// Each submodule's path and commit, as the index has them.
pub(crate) async fn listed(tree: &Git) -> Result<Vec<(PathBuf, String)>, Refusal> {
    if !tree.folder.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let entries = tree.ask(&["ls-files", "--stage", "-z"]).await?;
    let submodule = |line: &str| {
        let (facts, path) = line.strip_prefix("160000 ")?.split_once('\t')?;
        Some((path.into(), facts.split(' ').next()?.into()))
    };
    Ok(entries.split('\0').filter_map(submodule).collect())
}

/// Fills those that are empty. One that no source has filled stays empty here too.
pub(crate) async fn add_missing(tree: &Git, sources: &[Git]) -> Result<(), Refusal> {
    for (path, commit) in listed(tree).await? {
        if !tree.folder.join(&path).join(".git").exists() {
            fill(&tree.in_folder(&path), &commit, &inside(sources, &path)).await?;
        }
    }
    Ok(())
}

/// For a tree that holds nobody's work: puts each at exactly its commit.
pub(super) async fn reset_all(tree: &Git, sources: &[Git]) -> Result<(), Refusal> {
    for (path, commit) in listed(tree).await? {
        fill(&tree.in_folder(&path), &commit, &inside(sources, &path)).await?;
    }
    Ok(())
}

fn inside(sources: &[Git], path: &PathBuf) -> Vec<Git> {
    sources.iter().map(|source| source.in_folder(path)).filter(|copy| copy.folder.join(".git").exists()).collect()
}

async fn fill(submodule: &Git, commit: &str, sources: &[Git]) -> Result<(), Refusal> {
    let submodule = submodule.without_hooks().with("protocol.file.allow=always");
    if !submodule.folder.join(".git").exists() {
        let Some(source) = sources.first() else { return Ok(()) };
        let from = source.folder.to_string_lossy();
        let to = submodule.folder.to_string_lossy();
        let outside = submodule.in_folder("..");
        outside.ask(&["clone", "--quiet", "--no-checkout", "--origin=origin", "--", &from, &to]).await?;
        if let Ok(address) = source.ask(&["remote", "get-url", "origin"]).await {
            submodule.ask(&["remote", "set-url", "origin", &address]).await?;
            // The clone has the user's own branches, which would pass for pushed ones.
            let pushed = "+refs/remotes/origin/*:refs/remotes/origin/*";
            submodule.ask(&["fetch", "--quiet", "--prune", "--", &from, pushed]).await?;
            if let Ok(branch) = submodule.ask(&["symbolic-ref", "--quiet", "HEAD"]).await {
                submodule.ask(&["update-ref", "-d", &branch]).await?;
            }
        }
    }
    let places = sources.iter().map(|source| source.folder.to_string_lossy()).chain(["origin".into()]);
    for place in places {
        if submodule.commit_of(commit).await.is_none() {
            submodule.try_to(&["fetch", "--quiet", "--", &place, commit]).await?;
        }
    }
    remove_all(&submodule.own_file("index.lock").await?)?;
    submodule.ask(&["checkout", "--quiet", "--force", "--detach", commit]).await?;
    Box::pin(reset_all(&submodule, sources)).await
}
