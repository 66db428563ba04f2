//! Gives a forecast its history, with what the ledger knows of it.

use forge_model::Timestamp;
use forge_model::forecast::{Forecast, History, Spread};
use forge_model::format::counted;
use forge_model::task::{Board, BoardTask};

use super::reports::Reports;

impl Reports<'_> {
    /// While the ledger cannot be read, it has only what the tasks themselves record.
    async fn history(&self, board: &Board) -> History {
        let now = Timestamp::now();
        let beads: Vec<_> = History::tasks(board, now).into_iter().map(|(_, task)| task.id().clone()).collect();
        let efforts = self.known_efforts(beads).await;
        History::of(board, now, |task| Some(efforts.get(&task.key())?.job(task)))
    }

    pub async fn forecast(&self, task: BoardTask<'_>, workers: Option<usize>) -> Forecast {
        Forecast::of(task, &self.history(task.board()).await, workers, Timestamp::now())
    }

    /// For a run's confirmation. A run does the tasks under its own, and none that those wait for.
    pub async fn expected_cost(&self, task: BoardTask<'_>) -> Option<String> {
        let tasks = task.with_descendants().into_iter().filter(|member| member.is_work_left()).count();
        let history = self.history(task.board()).await;
        let Spread { p50, p90 } = history.cost_of(tasks)?;
        let basis = counted(history.priced(), "finished task");
        Some(format!("Going by {basis} here, it will cost about {p50}, and 9 times in 10 within {p90}"))
    }
}
