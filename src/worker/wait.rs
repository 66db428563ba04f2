//! `forge worker wait`

use std::time::{Duration, Instant};

use anyhow::bail;
use forge_hub::Session;
use forge_model::ids::WorkerId;
use forge_model::live::Topic;
use forge_model::worker::{TurnOutcome, Worker, WorkerState};

/// A state counts once two looks in a row have seen it, since an agent that was just sent a message is still idle for a moment.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Its exact name, pane (such as %3) or id
    pub worker: String,
    /// Wait for one of these states [default: until it has stopped, and will not go on by itself]
    #[arg(long, value_name = "STATE", value_delimiter = ',', value_parser = state)]
    until: Vec<WorkerState>,
    /// Fail after so many seconds
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
}

fn state(word: &str) -> Result<WorkerState, forge_model::BadValue> {
    forge_model::parse_word(word, "a worker's state")
}

impl Arguments {
    fn is_met_by(&self, worker: &Worker) -> bool {
        if !self.until.is_empty() {
            return self.until.contains(&worker.state);
        }
        let goes_on = worker.ended_turn.as_ref().is_some_and(|turn| turn.outcome == TurnOutcome::GoesOn);
        !matches!(worker.state, WorkerState::Working | WorkerState::Starting) && !goes_on
    }
}

/// Gives the worker as it then is.
pub async fn wait(session: &Session, id: &WorkerId, arguments: &Arguments) -> anyhow::Result<Worker> {
    let name = &arguments.worker;
    let start = Instant::now();
    let mut was_met = false;
    loop {
        let snapshot = session.snapshot();
        let Some(worker) = snapshot.worker(id) else { bail!("{name} has gone") };
        let is_met = worker.is_current(&snapshot.workers_freshness) && arguments.is_met_by(worker);
        if is_met && was_met {
            return Ok(worker.clone());
        }
        if !is_met && worker.state == WorkerState::Dead {
            bail!("{name} is dead");
        }
        if let Some(seconds) = arguments.timeout.filter(|&seconds| !is_met && start.elapsed().as_secs() >= seconds) {
            bail!("{name} is still {} after {seconds} s", worker.state);
        }
        was_met = is_met;
        tokio::time::sleep(PAUSE).await;
        // Reading the tasks can run their tracker, so that waits for the look that may be the last.
        let topics: &[Topic] = if is_met { &[Topic::Tasks, Topic::Workers] } else { &[Topic::Workers] };
        session.refresh(topics).await?;
    }
}
