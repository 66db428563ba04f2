//! Follows the runs' journals, and the plannings.

use std::sync::Arc;
use std::time::Duration;

use forge_host::source;
use forge_model::health::{Source, Warning};
use forge_model::peer::Running;
use forge_model::run::Run;
use forge_runs::Journals;

use super::context::Context;
use crate::machine;
use crate::planning_files::Plannings;
use crate::state::Event;

const BUSY_PAUSE: Duration = Duration::from_millis(300);
const IDLE_PAUSE: Duration = Duration::from_secs(1);

pub struct RunsSource {
    context: Context,
    journals: Journals,
    plannings: Plannings,
    last: Option<Arc<Running>>,
}

impl RunsSource {
    pub fn new(context: Context) -> Self {
        let environment = &context.settings.environment;
        Self { journals: machine::journals(environment), plannings: Plannings::of(environment), context, last: None }
    }
}

impl source::Source for RunsSource {
    async fn read(&mut self, _: bool) {
        // It remembers what it has read, and so is lent to the other thread.
        let unread = machine::journals(&self.context.settings.environment);
        let mut journals = std::mem::replace(&mut self.journals, unread);
        let mut plannings = self.plannings.clone();
        let reading = move || (read(&mut journals, &mut plannings), journals, plannings);
        let (running, journals, plannings) = forge_host::blocking(reading).await;
        self.journals = journals;
        self.plannings = plannings;
        self.context.publisher.publish_new(&mut self.last, Arc::new(running), Event::Runs).await;
    }

    async fn changed(&mut self) {
        let is_busy = self.last.iter().flat_map(|running| &running.all).any(Run::needs_a_loop);
        tokio::time::sleep(if is_busy { BUSY_PAUSE } else { IDLE_PAUSE }).await;
    }
}

fn read(journals: &mut Journals, plannings: &mut Plannings) -> Running {
    let (all, problems) = journals.read();
    let latest_step = |run: &Run| {
        let id = &run.spec.id;
        Some((id.clone(), journals.journal(id).attempt(run.open_attempt()?.number).latest_step()?))
    };
    let warnings =
        problems.iter().map(|problem| Warning::new(Source::Runs, format!("A run is not shown, because {problem}")));
    Running {
        are_read: true,
        latest_steps: all.iter().filter_map(latest_step).collect(),
        plannings: plannings.all(),
        warnings: warnings.collect(),
        all,
    }
}
