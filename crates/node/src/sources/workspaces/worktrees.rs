//! Remembers each project's worktrees while they exist, so that what was spent in one stays with its project.

use std::path::PathBuf;
use std::time::Duration;

use forge_costs::Checkouts;
use forge_model::Timestamp;
use forge_model::peer::Observed;
use forge_model::workspace::LinkedWorktree;
use forge_store::{Store, StoreError};

/// A locked database must not hold up the reading of tasks. The next look tries again.
const WRITE_WAIT: Duration = Duration::from_millis(500);

/// What git's records say now.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Recorded {
    /// The main checkouts that were looked at.
    checkouts: Vec<PathBuf>,
    worktrees: Vec<LinkedWorktree>,
}

impl Recorded {
    pub async fn of(workspaces: Vec<PathBuf>) -> Self {
        let read = move || {
            let mut recorded = Self::default();
            for (checkout, worktrees) in workspaces.iter().filter_map(|root| forge_tasks::linked_worktrees(root)) {
                if !recorded.checkouts.contains(&checkout) {
                    recorded.checkouts.push(checkout);
                    recorded.worktrees.extend(worktrees);
                }
            }
            recorded
        };
        forge_host::blocking(read).await
    }

    /// Says whether `forge.db` now has all this. A command that only looks creates no database.
    pub async fn remember(&self, store: &Store) -> bool {
        if self.checkouts.is_empty() {
            return true;
        }
        let write = async {
            let news = self.news(&store.linked_worktrees().await?);
            if news.is_empty() { Ok(()) } else { store.keep_linked_worktrees(&news).await }
        };
        store.exists() && matches!(tokio::time::timeout(WRITE_WAIT, write).await, Ok(Ok(())))
    }

    /// Those that have come, and those that have gone.
    fn news(&self, known: &[LinkedWorktree]) -> Vec<LinkedWorktree> {
        let open: Vec<&LinkedWorktree> = known.iter().filter(|one| one.gone_at.is_none()).collect();
        let new = self.worktrees.iter().filter(|one| !open.iter().any(|other| is_the_same(one, other)));
        let has_gone = |one: &&LinkedWorktree| {
            self.checkouts.contains(&one.checkout) && !self.worktrees.iter().any(|other| is_the_same(one, other))
        };
        let gone = open.iter().copied().filter(has_gone);
        let gone = gone.map(|one| LinkedWorktree { gone_at: Some(Timestamp::now()), ..one.clone() });
        new.cloned().chain(gone).collect()
    }
}

fn is_the_same(one: &LinkedWorktree, other: &LinkedWorktree) -> bool {
    one.folder == other.folder && one.checkout == other.checkout
}

pub fn workspace_folders(observed: &Observed) -> Vec<PathBuf> {
    observed.boards.iter().map(|board| PathBuf::from(&board.workspace.path)).collect()
}

/// All that is known of worktrees: what is remembered, what git says now, and where FORGE puts its workers'.
pub async fn checkouts(store: &Store, observed: &Observed) -> Result<Checkouts, StoreError> {
    let workspaces = workspace_folders(observed);
    let mut seen = store.linked_worktrees().await?;
    let news = Recorded::of(workspaces.clone()).await.news(&seen);
    seen.extend(news.into_iter().filter(|one| one.gone_at.is_none()));

    let of_workers = &observed.places.worktrees_folder;
    let mut checkouts = Checkouts::new(seen.clone(), workspaces.clone());
    for worktree in seen {
        if let Some(holder) = worktree.folder.parent().filter(|holder| holder.parent() == Some(of_workers)) {
            checkouts.add_holder(holder.into(), worktree.checkout);
        }
    }
    for workspace in workspaces {
        let holder = observed.places.worktrees_of(&workspace);
        // Its worktrees are of the whole repository, of which a workspace can be a subfolder.
        if workspace.join(".git").exists() {
            checkouts.add_holder(holder, workspace);
        }
    }
    Ok(checkouts)
}
