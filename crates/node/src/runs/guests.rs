//! Other machines' runs that work on this one.

use forge_agents::worker_log::WorkerLog;
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::run::guest::{GuestJob, GuestJobId, Spend};
use forge_runs::Meter;
use forge_settings::Environment;
use forge_store::Store;

use super::spending::{Origin, SpendCounter};
use crate::machine;

/// For `forge guest-loop`.
pub async fn guest_loop(environment: &Environment, id: &GuestJobId) -> Result<(), Refusal> {
    let guests = machine::guests(environment);
    let worktree = guests.worktree_of(&id.run)?.display().to_string();
    let meter = |job: &GuestJob| GuestMeter {
        counter: SpendCounter::new(environment, Store::at(environment.database_file())),
        usage: WorkerLog::of(format!("{}:{}", id.run, id.name)),
        worker: job.worker.clone(),
        worktree,
    };
    guests.work(id, &machine::own_command(environment), meter).await
}

struct GuestMeter {
    counter: SpendCounter,
    usage: WorkerLog,
    worker: String,
    worktree: String,
}

impl Meter for GuestMeter {
    fn line(&mut self, offset: u64, text: &[u8]) {
        let origin = Origin { folder: &self.worktree, worker: Some(&self.worker), account: None };
        self.counter.note_output(&mut self.usage, offset, text, origin);
    }

    async fn spent(&mut self, since: Timestamp) -> Result<Spend, Refusal> {
        self.counter.spent_in(&[&self.worktree], since).await
    }
}
