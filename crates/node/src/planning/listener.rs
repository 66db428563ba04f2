//! Follows a planner: it notes its steps for the page, puts its calls in the ledger, and holds it to its cap.

use std::time::Duration;

use forge_agents::worker_log::WorkerLog;
use forge_model::action::Refusal;
use forge_model::format::shorten;
use forge_model::planning::Planning;
use forge_model::refuse;
use forge_model::run::AttemptStep;
use forge_model::spend::{Money, Totals};
use forge_runs::Listener;
use forge_secrets::Scanner;
use tokio::time::Instant;

use crate::planning_files::Plannings;
use crate::runs::{Origin, SpendCounter};

const MOST_STEPS: usize = 12;
const STEP_LENGTH: usize = 240;
const SURVEY_PAUSE: Duration = Duration::from_secs(1);
/// No cap holds while spend cannot be counted.
const MOST_UNCOUNTED: Duration = Duration::from_secs(30);

pub struct PlannerListener<'a> {
    planning: &'a Planning,
    plannings: &'a Plannings,
    scanner: &'a Scanner,
    counter: SpendCounter,
    copy: String,
    usage: WorkerLog,
    steps: Vec<AttemptStep>,
    pub totals: Totals,
    /// What counts against the cap, of all its turns and of those before this one.
    counted_usd: Money,
    earlier_usd: Money,
    counted_at: Instant,
    survey_due: Instant,
}

impl<'a> PlannerListener<'a> {
    pub fn new(planning: &'a Planning, plannings: &'a Plannings, scanner: &'a Scanner, counter: SpendCounter) -> Self {
        Self {
            planning,
            plannings,
            scanner,
            counter,
            copy: plannings.copy_of(&planning.id).display().to_string(),
            usage: WorkerLog::of(planning.id.to_string()),
            steps: Vec::new(),
            totals: planning.totals,
            counted_usd: Money::default(),
            earlier_usd: Money::default(),
            counted_at: Instant::now(),
            survey_due: Instant::now(),
        }
    }

    /// The cap is for what is spent from now on.
    pub async fn begin_turn(&mut self) -> Result<(), Refusal> {
        self.count().await?;
        self.earlier_usd = self.counted_usd;
        Ok(())
    }

    /// Gives the round's number, unless the cap has been reached.
    pub async fn begin_round(&mut self) -> Result<u32, Refusal> {
        self.count().await?;
        self.check_cap()?;
        let mut turn = self.plannings.turn(&self.planning.id).await?;
        turn.planning.rounds += 1;
        turn.save()?;
        self.usage = WorkerLog::of(format!("{}:{}", self.planning.id, turn.planning.rounds));
        // Each round numbers its steps anew.
        self.steps.clear();
        Ok(turn.planning.rounds)
    }

    pub async fn count(&mut self) -> Result<(), Refusal> {
        let spend = self.counter.spent_in(&[&self.copy], self.planning.started_at).await?;
        self.totals = spend.totals;
        self.counted_usd = [spend.totals.cost_usd, spend.assumed_usd].into_iter().sum();
        self.counted_at = Instant::now();
        Ok(())
    }

    fn check_cap(&self) -> Result<(), Refusal> {
        let cap = self.planning.settings.budget_usd;
        if self.counted_usd.minus(self.earlier_usd).is_ok_and(|spent| spent >= cap) {
            let is_assumed = self.counted_usd > self.totals.cost_usd;
            let how = if is_assumed { ", with a model that has no price counted at the dearest rate" } else { "" };
            refuse!("The planner reached its spend cap of {cap}{how}");
        }
        Ok(())
    }

    fn note(&mut self, step: AttemptStep) {
        let text = self.scanner.mask(step.text.trim()).replace(&format!("{}/", self.copy), "");
        let step = AttemptStep { text: shorten(&text, STEP_LENGTH), output: String::new(), ..step };
        match self.steps.iter_mut().find(|known| known.id == step.id) {
            Some(known) => *known = step,
            None => self.steps.push(step),
        }
        self.steps.drain(..self.steps.len().saturating_sub(MOST_STEPS));
    }

    async fn show_progress(&self) -> Result<(), Refusal> {
        let mut turn = self.plannings.turn(&self.planning.id).await?;
        if turn.planning.steps == self.steps && turn.planning.totals == self.totals {
            return Ok(());
        }
        turn.planning.steps.clone_from(&self.steps);
        turn.planning.totals = self.totals;
        turn.save()
    }
}

impl Listener for PlannerListener<'_> {
    fn line(&mut self, offset: u64, text: &[u8]) {
        let origin = Origin { folder: &self.copy, worker: None, account: self.planning.settings.account.as_ref() };
        self.counter.note_output(&mut self.usage, offset, text, origin);
    }

    async fn glance(&mut self, steps: Vec<AttemptStep>) -> Result<(), Refusal> {
        let unseen = steps.len().saturating_sub(2 * MOST_STEPS);
        steps.into_iter().skip(unseen).for_each(|step| self.note(step));
        let started = Instant::now();
        if started < self.survey_due {
            return Ok(());
        }
        if let Err(cause) = self.count().await
            && self.counted_at.elapsed() > MOST_UNCOUNTED
        {
            return Err(cause);
        }
        self.survey_due = Instant::now() + (started.elapsed() * 20).clamp(SURVEY_PAUSE, 5 * SURVEY_PAUSE);
        self.show_progress().await?;
        self.check_cap()
    }
}
