//! Carries a person's order to a run, and sees it obeyed.

use std::time::Duration;

use forge_model::action::Refusal;
use forge_model::ids::RunId;
use forge_model::refuse;
use forge_model::run::{LeftOut, PauseCause, Run, RunEvent, RunOrder, RunReport, RunState};
use forge_runs::Journal;
use tokio::time::{Instant, sleep};

use super::context::{GLANCE, Runs};
use super::executor::executor;

/// How long an order waits for the loop to have obeyed it.
const OBEY_TIMEOUT: Duration = Duration::from_secs(30);

impl Runs {
    pub async fn direct(&self, id: &RunId, order: RunOrder) -> Result<(), Refusal> {
        let journal = self.journals.journal(id);
        let run = journal.read()?;
        let by = self.environment.actor();
        let task = run.spec.subject();
        let event = match order {
            RunOrder::Dismiss => return journal.add(&RunEvent::Dismissed),
            _ if run.has_ended() => refuse!("The run of {task} has ended: {}", run.status()),
            RunOrder::Approve { commit } => {
                executor(self, run, false).approve(commit.as_ref(), by).await?;
                return self.ensure_loop(&journal).await;
            }
            RunOrder::Merge { commit } => {
                executor(self, run, false).allow_merge(&commit, by).await?;
                return self.ensure_loop(&journal).await;
            }
            RunOrder::NeedsWork { note } => {
                self.check_its_epic(&run)?;
                let was_sent_back = executor(self, run, false).tell(note).await?;
                if was_sent_back && journal.read()?.state == RunState::Paused {
                    journal.add(&RunEvent::RESUMED)?;
                }
                return self.ensure_loop(&journal).await;
            }
            RunOrder::Include { paths } => return self.include(id, run.left_out_at(&paths)?).await,
            RunOrder::Pause if run.inner.pause.as_ref().is_some_and(|cause| *cause != PauseCause::Epic) => {
                refuse!("The run of {task} is paused already")
            }
            RunOrder::Pause => RunEvent::paused(PauseCause::Person, format_args!("Paused by {by}")),
            RunOrder::Finish => {
                run.check_can_finish()?;
                // So that its loop is not in the middle of starting another.
                let turn = self.journals.turn().await?;
                let run = journal.read()?;
                if run.state == RunState::Paused {
                    return self.end_while_paused(&run).await;
                }
                journal.add(&RunEvent::FinishAsked)?;
                drop(turn);
                return self.ensure_loop(&journal).await;
            }
            RunOrder::Stop => RunEvent::StopAsked { reason: format!("Stopped by {by}") },
            RunOrder::Resume { .. } if run.state != RunState::Paused && !journal.has_a_loop() => {
                return self.ensure_loop(&journal).await;
            }
            RunOrder::Resume { .. } if run.state != RunState::Paused => refuse!("The run of {task} is not paused"),
            RunOrder::Resume { budget_usd, setup, check } => {
                let (all, _) = self.journals.clone().read();
                let raised = Run { budget_usd: budget_usd.or(run.budget_usd), ..run.clone() };
                // Checking and landing cost nothing.
                if !run.is_past_spending() {
                    raised.overspent(&all).map_or(Ok(()), |reason| refuse!("{reason}; resume it with a larger one"))?;
                    self.check_its_epic(&run)?;
                }
                for child in run.children(&all).filter(|child| child.has_failed_with(&run)) {
                    executor(self, child.clone(), false).retry().await?;
                }
                RunEvent::Resumed { budget_usd, setup, check }
            }
        };
        self.pass_down(&run, &event).await
    }

    /// Ends a run of the ready tasks. Its tasks' runs go on by themselves, and stay within its budget.
    pub(super) fn end_ready_run(&self, run: &Run) -> Result<(), Refusal> {
        let (all, _) = self.journals.clone().read();
        for (child, budget_usd) in run.caps_to_leave(&all) {
            self.journals.journal(&child.spec.id).add(&RunEvent::Capped { budget_usd })?;
        }
        let reason = RunReport::of(run, &all, None).summary();
        self.journals.journal(&run.spec.id).add(&RunEvent::Ended { is_merged: true, reason })
    }

    /// The tasks that were paused with it stay paused if they would spend, each with its own item in the inbox.
    async fn end_while_paused(&self, run: &Run) -> Result<(), Refusal> {
        let (all, _) = self.journals.clone().read();
        let paused: Vec<&Run> =
            run.children(&all).filter(|child| child.inner.pause == Some(PauseCause::Epic)).collect();
        let would_spend =
            |child: &&Run| !child.is_past_spending() && !matches!(child.stage, RunState::Failed | RunState::Blocked);
        let (spending, waiting): (Vec<&Run>, Vec<&Run>) = paused.into_iter().partition(would_spend);
        for child in spending {
            let pause = RunEvent::trouble("The run that started it was switched off; resume this one or stop it");
            self.journals.journal(&child.spec.id).add(&pause)?;
        }
        self.end_ready_run(run)?;
        for child in waiting {
            let journal = self.journals.journal(&child.spec.id);
            journal.add(&RunEvent::RESUMED)?;
            self.ensure_loop(&journal).await?;
        }
        Ok(())
    }

    /// `files` are as the person saw them.
    pub async fn include(&self, id: &RunId, files: Vec<LeftOut>) -> Result<(), Refusal> {
        let journal = self.journals.journal(id);
        executor(self, journal.read()?, false).include(files).await?;
        self.ensure_loop(&journal).await
    }

    /// Follows approved work until it has landed, cannot, or `timeout` is over, and gives the run as it is then.
    pub async fn follow_landing(&self, id: &RunId, timeout: Option<Duration>) -> Result<Run, Refusal> {
        let journal = self.journals.journal(id);
        let start = Instant::now();
        let approval = journal.read()?.inner.approval;
        loop {
            let run = journal.read()?;
            let is_on_its_way = run.inner.has_landed || (approval.is_some() && run.inner.approval == approval);
            let is_over = run.has_ended() || run.waits_for_a_person() || !is_on_its_way;
            if is_over || timeout.is_some_and(|most| start.elapsed() > most) {
                return Ok(run);
            }
            self.ensure_loop(&journal).await?;
            sleep(GLANCE).await;
        }
    }

    /// A paused epic has no loop to hold its tasks to its budget.
    fn check_its_epic(&self, run: &Run) -> Result<(), Refusal> {
        match run.spec.parent.as_ref().map(|id| self.journals.journal(id).read()) {
            Some(Ok(epic)) if epic.state == RunState::Paused => {
                let whose = if epic.spec.ready.is_some() { "" } else { "its epic " };
                refuse!("The run of {whose}{} is paused; resume that first", epic.spec.subject())
            }
            _ => Ok(()),
        }
    }

    /// Gives a pause, a resume or a stop to a run and to those that it has started, and sees them obey.
    pub(super) async fn pass_down(&self, run: &Run, event: &RunEvent) -> Result<(), Refusal> {
        let mut journals = vec![self.journals.journal(&run.spec.id)];
        // So that an epic's loop is not in the middle of starting another.
        let turn = if run.is_a_parent() { Some(self.journals.turn().await?) } else { None };
        if !add_in_turn(&journals[0], |_| Some(event.clone())).await? {
            refuse!("The run of {} has ended: {}", run.spec.subject(), journals[0].read()?.status());
        }
        let (all, _) = self.journals.clone().read();
        for child in run.children(&all).filter(|child| !child.has_ended()) {
            let journal = self.journals.journal(&child.spec.id);
            if add_in_turn(&journal, |child| event_for_child(event, run, child)).await? {
                journals.push(journal);
            }
        }
        drop(turn);
        for journal in &journals {
            self.ensure_loop(journal).await?;
        }
        let is_still_to_obey =
            |run: &Run| run.needs_a_loop() && matches!(run.state, RunState::Paused | RunState::Stopping);
        let deadline = Instant::now() + OBEY_TIMEOUT;
        loop {
            let left: Vec<Run> = journals.iter().flat_map(|journal| journal.read()).filter(is_still_to_obey).collect();
            let Some(Run { spec, .. }) = left.first() else { return Ok(()) };
            if left.iter().all(|run| run.inner.awaits_its_host) {
                refuse!(
                    "The run of {} has been told, but {} does not answer. Once it does, the agent is ended and its work is fetched",
                    spec.subject(),
                    spec.host
                );
            }
            if Instant::now() > deadline {
                refuse!("The run of {} has been told, but has yet to obey", run.spec.subject());
            }
            sleep(GLANCE).await;
        }
    }
}

/// The turn keeps an order from coming between a landing's last look and its merge. It says whether an event was added.
async fn add_in_turn(journal: &Journal, event: impl FnOnce(&Run) -> Option<RunEvent>) -> Result<bool, Refusal> {
    let _turn = journal.turn().await?;
    let run = journal.read()?;
    let Some(event) = event(&run).filter(|_| !run.has_ended()) else { return Ok(false) };
    journal.add(&event).map(|()| true)
}

/// `epic` is as it was before the event.
fn event_for_child(event: &RunEvent, epic: &Run, child: &Run) -> Option<RunEvent> {
    match event {
        // Work in review can be approved all the same, and no budget is a reason not to land what is paid for.
        RunEvent::Paused { .. } if child.state == RunState::Review && child.waits_for_a_person() => None,
        RunEvent::Paused { cause, .. } if *cause != PauseCause::Person && child.is_past_spending() => None,
        RunEvent::Paused { .. } => Some(RunEvent::paused_with_its_epic()),
        RunEvent::Resumed { setup, check, .. } => {
            let is_due = match &child.inner.pause {
                Some(PauseCause::Epic) => true,
                Some(PauseCause::Budgets(_)) => child.inner.pause == epic.inner.pause,
                // A shutdown closes all their panes at once.
                Some(PauseCause::Trouble) => child.has_failed_with(epic) || child.reason == epic.reason,
                Some(PauseCause::Person | PauseCause::Failures(_)) | None => false,
            };
            is_due.then(|| RunEvent::Resumed { budget_usd: None, setup: setup.clone(), check: check.clone() })
        }
        event => Some(event.clone()),
    }
}
