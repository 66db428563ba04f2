//! Says which project a worktree is a checkout of, also once it has been deleted.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use forge_model::Timestamp;
use forge_model::workspace::LinkedWorktree;

/// Claude Code keeps a project's worktrees in this folder of it.
const IN_THE_PROJECT: &str = ".claude/worktrees";
/// Tools that keep them beside it add one of these to its name.
const BESIDE_THE_PROJECT: [&str; 3] = [".worktrees", "__worktrees", "-worktrees"];

/// What is known of the folders that are, or were, worktrees.
#[derive(Debug, Default)]
pub struct Checkouts {
    /// A path can have served several projects in turn. They are in that order.
    seen: HashMap<PathBuf, Vec<LinkedWorktree>>,
    /// The folders that hold nothing but one project's worktrees, each with that project.
    holders: HashMap<PathBuf, PathBuf>,
    /// A worktree that has a store of its own is a project.
    workspaces: Vec<PathBuf>,
}

impl Checkouts {
    pub fn new(mut seen: Vec<LinkedWorktree>, workspaces: Vec<PathBuf>) -> Self {
        let mut checkouts = Self::default();
        seen.sort_by_key(|worktree| worktree.created_at);
        for worktree in seen {
            checkouts.seen.entry(worktree.folder.clone()).or_default().push(worktree);
        }
        for workspace in &workspaces {
            for ending in BESIDE_THE_PROJECT {
                let mut holder = workspace.clone().into_os_string();
                holder.push(ending);
                checkouts.add_holder(holder.into(), workspace.clone());
            }
        }
        Self { workspaces, ..checkouts }
    }

    /// Says that each folder in `holder` is a worktree of `project`.
    pub fn add_holder(&mut self, holder: PathBuf, project: PathBuf) {
        self.holders.insert(holder, project);
    }

    /// The folder of the main checkout that `folder` stood for at that time. `None` if it is not known to be in a worktree.
    pub fn in_its_project(&self, folder: &Path, at: Timestamp) -> Option<PathBuf> {
        for top in folder.ancestors() {
            if self.workspaces.iter().any(|workspace| workspace == top) {
                return None;
            }
            if let Some(checkout) = self.seen_at(top, at).or_else(|| self.by_its_place(top)) {
                return Some(checkout.iter().chain(folder.strip_prefix(top).ok()?).collect());
            }
        }
        None
    }

    fn seen_at(&self, top: &Path, at: Timestamp) -> Option<&Path> {
        let uses = self.seen.get(top)?;
        let worktree = uses.iter().rfind(|worktree| worktree.created_at <= at).or(uses.first())?;
        worktree.gone_at.is_none_or(|end| at <= end).then_some(&worktree.checkout)
    }

    fn by_its_place<'a>(&'a self, top: &'a Path) -> Option<&'a Path> {
        let holder = top.parent()?;
        if holder.ends_with(IN_THE_PROJECT) {
            return holder.parent()?.parent();
        }
        self.holders.get(holder).map(PathBuf::as_path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn project(checkouts: &Checkouts, folder: &str, second: i64) -> String {
        let found = checkouts.in_its_project(folder.as_ref(), at(second));
        found.map_or("none".into(), |folder| folder.display().to_string())
    }

    #[test]
    fn a_path_is_the_projects_that_had_it_at_the_time() {
        let used = |checkout: &str, from, until| LinkedWorktree {
            folder: "/tmp/fix".into(),
            checkout: checkout.into(),
            created_at: at(from),
            gone_at: Some(at(until)),
        };
        let checkouts = Checkouts::new(vec![used("/w/api", 30, 40), used("/w/shop", 10, 20)], Vec::new());
        let found = [15, 25, 35, 45].map(|second| project(&checkouts, "/tmp/fix/src", second));
        assert_eq!(found, ["/w/shop/src", "none", "/w/api/src", "none"]);
        assert_eq!(project(&checkouts, "/tmp/fixture", 15), "none");
    }

    #[test]
    fn a_well_known_place_names_its_project_unless_it_is_a_workspace_itself() {
        let checkouts = Checkouts::new(Vec::new(), vec!["/w/shop".into(), "/w/shop.worktrees/own".into()]);
        let cases = [
            ("/w/api/.claude/worktrees/x", "/w/api"),
            ("/w/shop.worktrees/x/src", "/w/shop/src"),
            ("/w/shop.worktrees/own/src", "none"),
            ("/w/other.worktrees/x", "none"),
            ("/w/shop-fix", "none"),
        ];
        for (folder, expected) in cases {
            assert_eq!(project(&checkouts, folder, 0), expected, "{folder}");
        }
    }
}
