//! What `forge plan` and `forge task enrich` share: it follows the planner, shows the proposal and asks what to do with it.

mod describe;
mod editor;
mod terminal;

use std::io::{self, IsTerminal};
use std::time::Duration;

use forge_hub::{Session, actions};
use forge_model::action::{Action, Refusal, Report};
use forge_model::ids::{PlanningId, TaskId};
use forge_model::planning::{Edit, Planning, PlanningOrder, PlanningRequest, PlanningState, Wish};
use forge_model::refuse;
use forge_model::run::Driver;
use forge_model::spend::Money;
use forge_model::worker::Agent;
use forge_node::planning::Plannings;
use forge_settings::Environment;

use crate::output::{self, Format};
use terminal::{Choice, Terminal};

const GLANCE: Duration = Duration::from_millis(100);

#[derive(Debug, clap::Args)]
pub struct PlannerFlags {
    /// An agent, such as claude or codex [default: the one for runs]
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    agent: Option<Agent>,
    /// A shell command to use as the planner; it gets the prompt on its input
    #[arg(long, value_name = "CMD")]
    command: Option<String>,
    /// One of an agent's accounts, by its name or its folder
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    account: Option<String>,
    /// [default: the one for runs]
    #[arg(long)]
    model: Option<String>,
    /// End the planner once it has spent this many dollars [default: 5]
    #[arg(long, value_name = "USD")]
    budget: Option<Money>,
}

/// One person's way through one planning.
pub struct Dialogue<'a> {
    session: &'a Session,
    environment: Environment,
    terminal: Terminal,
    format: Format,
    is_agreed: bool,
    /// It has asked the planner for nothing, so a failure of the last turn is old news.
    takes_an_earlier_proposal: bool,
}

impl<'a> Dialogue<'a> {
    pub fn new(session: &'a Session, format: Format, is_agreed: bool) -> anyhow::Result<Self> {
        Ok(Self {
            session,
            environment: Environment::of_this_process()?,
            terminal: Terminal::new()?,
            format,
            is_agreed,
            takes_an_earlier_proposal: false,
        })
    }

    /// Gives the epic or the task, once it has been stored.
    pub async fn start(mut self, wish: Wish, flags: PlannerFlags) -> anyhow::Result<TaskId> {
        let PlannerFlags { agent, command, account, model, budget } = flags;
        let id = PlanningId::numbered(fastrand::u32(..));
        let driver = agent.map(Driver::Agent).or(command.map(Driver::Command));
        let request = PlanningRequest { id: id.clone(), wish, driver, account, model, budget_usd: budget };
        let outcome = async {
            self.act(Action::StartPlanning(Box::new(request))).await?;
            self.see_through(&id).await
        };
        let outcome = outcome.await;
        // The error says all that there is to know, so it need not wait in the inbox too.
        if self.read(&id).is_ok_and(|planning| planning.state == PlanningState::Waiting && planning.proposal.is_none())
        {
            let _ = self.order(&id, PlanningOrder::Discard).await;
        }
        self.conclude(outcome).await
    }

    pub async fn resume(mut self, id: PlanningId, note: Option<String>) -> anyhow::Result<TaskId> {
        let outcome = async {
            let planning = self.read(&id)?;
            let has_nothing = planning.state == PlanningState::Waiting && planning.proposal.is_none();
            self.takes_an_earlier_proposal = note.is_none() && planning.state == PlanningState::Waiting;
            if note.is_some() || has_nothing {
                self.order(&id, PlanningOrder::SendBack { note: note.unwrap_or_default() }).await?;
            }
            self.see_through(&id).await
        };
        let outcome = outcome.await;
        self.conclude(outcome).await
    }

    /// With `--json`, a refusal is printed as any other command's is.
    async fn conclude(self, outcome: anyhow::Result<TaskId>) -> anyhow::Result<TaskId> {
        self.session.close().await;
        if let Some(refusal) = outcome.as_ref().err().and_then(|error| error.downcast_ref::<Refusal>()) {
            self.format.conclude(refusal.clone().into())?;
        }
        outcome
    }

    /// Whether a person is there to be asked.
    fn is_watched(&self) -> bool {
        io::stdin().is_terminal() && !self.is_agreed
    }

    fn read(&self, id: &PlanningId) -> Result<Planning, Refusal> {
        Plannings::of(&self.environment).read(id)
    }

    async fn act(&self, action: Action) -> Result<Report, Refusal> {
        output::accept(actions::act(self.session, action).await)
    }

    async fn order(&self, id: &PlanningId, order: PlanningOrder) -> Result<Report, Refusal> {
        self.act(Action::DirectPlanning { planning: id.clone(), order }).await
    }

    async fn see_through(&mut self, id: &PlanningId) -> anyhow::Result<TaskId> {
        let is_watched = self.is_watched();
        loop {
            let planning = self.follow(id).await?;
            if let PlanningState::Stored(task) = planning.state {
                self.say(&[format!("The plan {id} has been stored, as {task}")])?;
                return Ok(task);
            }
            planning.check_is_waiting()?;
            match &planning.problem {
                // The proposal that is there is not the one that was asked for.
                Some(problem) if (is_watched || self.takes_an_earlier_proposal) && planning.proposal.is_some() => {
                    output::tell("warning", problem)
                }
                Some(problem) => return Err(Refusal::new(problem).so("nothing was stored").into()),
                None => {}
            }
            self.format.remark(&describe::proposal(&planning))?;
            let choice = match (self.is_agreed, is_watched) {
                (true, _) => Choice::Store,
                (false, true) => self.terminal.choose().await?,
                (false, false) => Choice::Later,
            };
            if let Some(task) = self.carry_out(choice, &planning).await? {
                return Ok(task);
            }
        }
    }

    /// Gives what it has stored, if it has.
    async fn carry_out(&mut self, choice: Choice, planning: &Planning) -> anyhow::Result<Option<TaskId>> {
        let id = &planning.id;
        let revision = planning.revision;
        let order = match choice {
            Choice::Store => {
                let report = self.order(id, PlanningOrder::Store { revision }).await?;
                self.say(&report.done)?;
                return Ok(report.created.map(|key| key.id));
            }
            Choice::Discard => {
                self.order(id, PlanningOrder::Discard).await?;
                return Err(Refusal::new("Nothing was stored").into());
            }
            Choice::Later => {
                let advice =
                    format!("Nothing was stored; `forge plan --resume {id}` goes on, and with --yes stores it");
                return Err(Refusal::new(advice).into());
            }
            Choice::SendBack => {
                self.terminal.ask("note", "What should change?").await?.map(|note| PlanningOrder::SendBack { note })
            }
            Choice::Edit => {
                let edited = editor::edit(&self.environment, &mut self.terminal, planning).await?;
                edited.map(|proposal| PlanningOrder::Edit { revision, edit: Box::new(Edit::Whole(proposal)) })
            }
        };
        if let Some(order) = order
            && let Err(refusal) = self.order(id, order).await
        {
            output::tell("warning", &refusal);
        }
        Ok(None)
    }

    /// Waits for the planner, and stops it if this command is interrupted.
    async fn follow(&mut self, id: &PlanningId) -> Result<Planning, Refusal> {
        let mut progress = describe::Progress::default();
        loop {
            let planning = self.read(id)?;
            if !planning.state.has_a_planner() {
                return Ok(planning);
            }
            if io::stderr().is_terminal() {
                progress.news(&planning).iter().for_each(|line| output::tell("planner", line));
            }
            if tokio::time::timeout(GLANCE, self.terminal.interrupted()).await.is_ok() {
                self.order(id, PlanningOrder::Stop).await?;
                refuse!("The planner was stopped, and nothing was stored");
            }
        }
    }

    fn say(&self, lines: &[String]) -> io::Result<()> {
        if self.format.json { Ok(()) } else { output::say(lines) }
    }
}
