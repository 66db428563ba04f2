//! Follows which branches have the work on which tasks, and clears workers' worktrees away once that is merged.

mod examining;
mod sweeping;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use forge_host::source;
use forge_model::Timestamp;
use forge_model::ids::TaskId;
use forge_model::live::Topic;
use forge_model::peer::Observed;
use forge_model::run::TaskBranch;
use forge_model::task::Board;
use forge_model::worker::{Worker, WorkerState};
use forge_runs::Refs;
use forge_store::StoreError;
use tokio::time::Instant;

use super::context::Context;
use crate::state::Event;
use examining::{Examiner, Memory};

const POLL: Duration = Duration::from_secs(2);
/// Someone may commit where no worker is, so all repositories are looked at this often.
const FULL_PASS_PAUSE: Duration = Duration::from_mins(5);

pub struct BranchesSource {
    context: Context,
    /// By workspace folder, what each was last examined for.
    examined: HashMap<String, (Signs, Refs, Memory)>,
    /// How many workers there were at the last sweep.
    swept_with: usize,
    full_pass_at: Option<Instant>,
    last: Option<Arc<[TaskBranch]>>,
}

/// All but the repository itself that can change what is found for a workspace.
#[derive(Debug, Default, PartialEq)]
struct Signs {
    /// The address of its tasks, which are replaced whole when one changes.
    tasks: usize,
    workers: Vec<(Option<String>, Option<TaskId>, Option<Timestamp>)>,
    /// Those that work on with no task, and may yet commit or tidy up.
    finishing: usize,
    ended_runs: usize,
    has_a_ledger: bool,
}

impl Signs {
    fn of(board: &Board, observed: &Observed) -> Self {
        let workers = observed.workers.iter().filter(|one| one.workspace.as_ref() == Some(&board.workspace.name));
        let runs = observed.runs.all.iter().filter(|run| run.spec.workspace_folder == board.workspace.path);
        let is_finishing =
            |one: &&Worker| one.state == WorkerState::Working && one.task_in_hand(&observed.boards).is_none();
        Self {
            tasks: Arc::as_ptr(board.set()).addr(),
            finishing: workers.clone().filter(is_finishing).count(),
            workers: workers.map(|one| (one.branch.clone(), one.bead.clone(), one.last_commit_at)).collect(),
            ended_runs: runs.filter(|run| run.has_ended()).count(),
            has_a_ledger: observed.today_freshness.has_data(),
        }
    }
}

impl BranchesSource {
    pub fn new(context: Context) -> Self {
        Self { context, examined: HashMap::new(), swept_with: 0, full_pass_at: None, last: None }
    }

    async fn stored(&self) -> Result<Vec<TaskBranch>, StoreError> {
        // A command that finds nothing creates no database.
        if self.context.store.exists() { self.context.store.task_branches().await } else { Ok(Vec::new()) }
    }

    async fn update(&mut self, observed: &Observed, must_read: bool) -> Result<(), StoreError> {
        let is_a_full_pass = self.full_pass_at.is_none_or(|at| at.elapsed() > FULL_PASS_PAUSE);
        if is_a_full_pass {
            self.full_pass_at = Some(Instant::now());
        }
        let mut known: Arc<[TaskBranch]> = match &self.last {
            Some(last) if !must_read && !is_a_full_pass => last.clone(),
            _ => self.stored().await?.into(),
        };
        let mut has_examined = false;
        for board in observed.boards.iter().filter(|board| board.workspace.freshness.has_data()) {
            let path = &board.workspace.path;
            let has_unmerged = known.iter().any(|one| one.workspace_folder == *path && one.is_unmerged());
            let signs = Signs::of(board, observed);
            let (earlier_signs, earlier_refs, memory) = self.examined.entry(path.clone()).or_default();
            if signs == *earlier_signs && !has_unmerged && !is_a_full_pass {
                continue;
            }
            let folder = path.clone();
            let refs = forge_host::blocking(move || Refs::of(folder.as_ref())).await;
            let is_due = signs != *earlier_signs || refs != *earlier_refs || is_a_full_pass;
            if is_due && (refs.has_other_branches || has_unmerged) {
                let examiner = Examiner { context: &self.context, observed, board, known: &known };
                // A repository that git cannot read has no branches to show.
                for changed in examiner.changes(memory).await.unwrap_or_default() {
                    self.context.store.put_task_branch(&changed).await?;
                }
                has_examined = true;
            }
            *earlier_signs = signs;
            *earlier_refs = refs;
        }
        if has_examined {
            known = self.stored().await?.into();
        }
        let has_changed = self.last.as_ref() != Some(&known);
        self.context.publisher.publish_new(&mut self.last, known, Event::Branches).await;
        let workers_before = std::mem::replace(&mut self.swept_with, observed.workers.len());
        if is_a_full_pass || has_changed || must_read || observed.workers.len() < workers_before {
            sweeping::sweep(&self.context, observed).await?;
        }
        Ok(())
    }
}

impl source::Source for BranchesSource {
    async fn read(&mut self, is_early: bool) {
        let observed = self.context.publisher.snapshot().observed;
        if observed.has_read(Topic::Workers) {
            // The recorder's warning says so if the database cannot be used.
            let _ = self.update(&observed, is_early).await;
        }
    }

    async fn changed(&mut self) {
        tokio::time::sleep(POLL).await;
    }
}
