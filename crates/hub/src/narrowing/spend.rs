//! A limited link's spend is what was spent in its workspaces.

use forge_costs::task_paid_for;
use forge_model::spend::usage::{CallGroup, Owner};
use forge_model::spend::{Budget, Scope, SpendStatus};

use super::sight::Sight;

impl Sight<'_> {
    /// By the rule of `--by workspace`, so that the owner and the link have one figure for a workspace.
    pub(super) fn has_call(self, owner: &Owner) -> bool {
        match owner.folder.as_ref().or(owner.workspace_folder.as_ref()) {
            Some(folder) => self.has_path(folder.as_ref()),
            None => self.has_the_bead_of(owner) == Some(true),
        }
    }

    /// Whether it was made in another workspace, or for another's task.
    pub(super) fn is_anothers_call(self, owner: &Owner) -> bool {
        let made_in = owner.folder.as_ref().and_then(|folder| self.whole.folders.workspace_of(folder.as_ref()));
        made_in.is_some_and(|name| !self.has_workspace(name)) || self.has_the_bead_of(owner) == Some(false)
    }

    /// `None` if it has no bead, or no workspace is known to have that.
    fn has_the_bead_of(self, owner: &Owner) -> Option<bool> {
        owner.bead.as_ref()?;
        let by_its_id = || Some(&task_paid_for(self.whole, owner)?.board().workspace.path);
        owner.workspace_folder.as_ref().or_else(by_its_id).map(|folder| self.has_the_workspace_at(folder))
    }

    /// A call that was made here for another workspace's task counts, and does not name that.
    pub(super) fn calls(self, mut groups: Vec<CallGroup>) -> Vec<CallGroup> {
        groups.retain(|group| self.has_call(&group.owner));
        for CallGroup { owner, .. } in &mut groups {
            if self.has_the_bead_of(owner) == Some(false) {
                *owner = Owner { folder: owner.folder.take(), sidechain: owner.sidechain, ..Owner::default() };
            }
        }
        groups
    }

    /// It has no outlook, which is summed through the narrowed node.
    pub(super) fn spend_status(self, whole: &SpendStatus) -> SpendStatus {
        let is_its_own =
            |budget: &&Budget| matches!(&budget.scope, Scope::Bead(task) if self.has_workspace(&task.workspace));
        let conversations = self.workers().filter_map(|worker| worker.conversation.as_ref());
        let medians = whole.medians.iter().filter(|(name, _)| self.has_workspace(name));
        SpendStatus {
            budgets: whole.budgets.iter().filter(is_its_own).cloned().collect(),
            recent: conversations.filter_map(|id| Some((id.clone(), *whole.recent.get(id)?))).collect(),
            advantages: whole.advantages.iter().filter(|one| self.has_workspace(&one.workspace)).cloned().collect(),
            medians: medians.map(|(name, median)| (name.clone(), *median)).collect(),
            ..SpendStatus::default()
        }
    }
}

/// For one that was summed through a narrowed node. All workspaces use up the same day, month and quotas, so a part
/// of the spend says nothing of how much is left.
pub fn without_shared_limits(mut own: SpendStatus) -> SpendStatus {
    own.budgets.retain(|budget| matches!(budget.scope, Scope::Bead(_)));
    SpendStatus { budgets: own.budgets, outlook: own.outlook, ..SpendStatus::default() }
}
