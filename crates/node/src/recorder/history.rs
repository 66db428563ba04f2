//! Notes what only a watcher can know: how long workers work and wait, and that a task was once closed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::ids::WorkerId;
use forge_model::metrics::Closure;
use forge_model::peer::Observed;
use forge_model::task::{Board, BoardTask};
use forge_model::worker::WorkerState;
use forge_store::{Store, StoreError};
use tokio::time::Instant;

/// A longer gap between two looks was not watched.
const LONGEST_STEP: Duration = Duration::from_secs(5);
const WRITE_PAUSE: Duration = Duration::from_secs(5);
/// The longest period that metrics are shown for.
const CLOSURE_LIFE: Duration = Duration::from_hours(24 * 90);

#[derive(Default)]
pub struct History {
    looked_at: Option<Instant>,
    written_at: Option<Instant>,
    /// Time working, and time waiting for a person.
    unwritten: HashMap<WorkerId, [Duration; 2]>,
    /// The boards whose closures have been written.
    boards: Vec<Arc<Board>>,
}

impl History {
    /// Time goes to the association that a worker has, so it must be written before that changes.
    pub async fn write_times(&mut self, store: &Store) -> Result<(), StoreError> {
        self.written_at = Some(Instant::now());
        store.add_times(&self.unwritten).await?;
        self.unwritten.clear();
        Ok(())
    }

    pub async fn observe(&mut self, store: &Store, observed: &Observed) -> Result<(), StoreError> {
        let step = self.looked_at.replace(Instant::now()).map(|at| at.elapsed()).filter(|&step| step < LONGEST_STEP);
        for worker in observed.workers.iter().filter(|worker| worker.state.is_busy() && worker.bead.is_some()) {
            let times = self.unwritten.entry(worker.id.clone()).or_default();
            times[usize::from(worker.state != WorkerState::Working)] += step.unwrap_or_default();
        }
        if self.written_at.is_none_or(|at| at.elapsed() > WRITE_PAUSE) {
            self.write_times(store).await?;
        }
        self.write_closures(store, observed).await
    }

    async fn write_closures(&mut self, store: &Store, observed: &Observed) -> Result<(), StoreError> {
        let oldest = Timestamp::now() - CLOSURE_LIFE;
        let closure = |task: BoardTask<'_>| {
            let at = task.record().closed_at.filter(|&at| task.is_finished() && at > oldest)?;
            Some((task.board().workspace.path.clone(), task.id().clone(), at))
        };
        let mut new: Vec<Closure> = Vec::new();
        for board in &observed.boards {
            match self.boards.iter().find(|earlier| earlier.workspace.path == board.workspace.path) {
                Some(earlier) if Arc::ptr_eq(earlier.set(), board.set()) => {}
                Some(earlier) => new.extend(board.changed_since(earlier).filter_map(closure)),
                None => new.extend(board.tasks().filter_map(closure)),
            }
        }
        if !new.is_empty() {
            store.add_closures(&new).await?;
        }
        self.boards.clone_from(&observed.boards);
        Ok(())
    }
}
