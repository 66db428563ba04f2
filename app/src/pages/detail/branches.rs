//! The branches that have commits for a task, and whether those are merged.

use forge_model::format::counted;
use forge_model::ids::WorkspaceName;
use forge_model::run::{BranchState, Commit, TaskBranch};

use crate::actions::{Form, form_button};
use crate::prelude::*;
use crate::ui::Time;

pub fn branches((workspace, all): (WorkspaceName, Vec<TaskBranch>)) -> AnyView {
    let line = |Commit { id, subject, at }| {
        view! { <li><span><span class="id">{format!("{id:.8}")}</span> " " {subject}</span> <Time at=Some(at) /></li> }
    };
    let section = |TaskBranch { branch, base, commits, state, uncommitted_files, .. }| {
        let has_commits = !commits.is_empty();
        let loose = (uncommitted_files > 0).then(|| {
            view! { <p><code>{branch.clone()}</code> {format!(" has {} not committed", counted(uncommitted_files, "changed file"))}</p> }
        });
        let form = Form::Land { workspace: workspace.to_string(), branch: branch.clone() };
        let land = (has_commits && state == BranchState::Unmerged).then(|| form_button("Land…".into(), form));
        let standing = match state {
            BranchState::Unmerged => " is not merged into ",
            BranchState::Merged => " is merged into ",
            BranchState::Deleted => " no longer has these, and neither has ",
        };
        view! {
            <section aria-label="Commits">
                <h3>"Commits" {land}</h3>
                {loose}
                <p hidden=!has_commits><code>{branch}</code> {standing} <code>{base}</code></p>
                <ol class="history">{commits.into_iter().map(line).collect_view()}</ol>
            </section>
        }
    };
    all.into_iter().map(section).collect_view().into_any()
}
