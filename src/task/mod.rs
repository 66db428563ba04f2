//! `forge task`: one task, on either store.

mod flags;
mod show;

use std::io::{self, IsTerminal};

use forge_hub::Session;
use forge_hub::actions;
use forge_model::action::{Action, NewTask, Plan, Refusal, Report, TaskChange, Via};
use forge_model::ids::TaskId;
use forge_model::live::Topic;
use forge_model::planning::Wish;
use forge_model::run::{RunOrder, run_covering};
use forge_model::task::{Board, Status, Task};
use forge_node::Reach;

use flags::{Create, Update};

use crate::output::{self, Format};
use crate::planning::{Dialogue, PlannerFlags};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The workspace, by name [default: the one that holds this folder]
    #[arg(long, value_name = "NAME", global = true)]
    workspace: Option<String>,
    /// Print the task as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Do not ask before a change that leaves other work stranded, or before storing what `enrich` proposes
    #[arg(long, short, global = true)]
    yes: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Create a task, and print its id
    Create(Create),
    /// Change a task; the changes are made in the order below, and stop at the first that is refused
    Update(Update),
    /// Have an agent fill in a draft's description, acceptance criteria and files, and validate it
    Enrich {
        id: String,
        #[command(flatten)]
        planner: PlannerFlags,
    },
    /// Close a task
    Close {
        id: String,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
        /// Close a card although something holds it
        #[arg(long, requires = "reason")]
        drop: bool,
    },
    /// Show a task in full
    Show { id: String },
}

impl Command {
    /// Any workspace may wait for a task that is shown or dropped, or have one that a new dependency names.
    fn reach(&self) -> Reach {
        match self {
            Self::Show { .. } | Self::Close { drop: true, .. } => Reach::All,
            Self::Create(flags) if flags.depends_on.iter().any(|id| id.contains(':')) => Reach::All,
            Self::Update(flags) if !flags.add_dependency.is_empty() => Reach::All,
            _ => Reach::Awaited,
        }
    }
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let caller = Caller {
        reach: arguments.command.reach(),
        workspace: arguments.workspace,
        format: Format { json: arguments.json },
        is_agreed: arguments.yes,
    };
    let id = match arguments.command {
        Command::Show { id } => return caller.show(&id).await,
        Command::Create(flags) => caller.create(flags).await?,
        Command::Update(flags) => {
            let id = flags.id.clone();
            let comment = flags.comment.clone();
            for edit in flags.into_edits()? {
                caller.change(&id, comment.as_deref(), |task| edit.change_for(task)).await?;
            }
            id
        }
        Command::Enrich { id, planner } => caller.enrich(&id, planner).await?,
        Command::Close { id, reason, drop } => {
            caller.change(&id, None, |_| Some(TaskChange::Close { reason: reason.unwrap_or_default(), drop })).await?;
            id
        }
    };
    if caller.format.json { caller.show(&id).await } else { Ok(()) }
}

/// As `forge task show` does.
pub async fn show_in_full(id: &str, workspace: Option<String>, format: Format) -> anyhow::Result<()> {
    Caller { workspace, format, is_agreed: false, reach: Reach::All }.show(id).await
}

struct Caller {
    workspace: Option<String>,
    format: Format,
    is_agreed: bool,
    reach: Reach,
}

impl Caller {
    /// Reads the store as it is now, so that each change is planned on the result of the last.
    async fn look(&self, topics: &[Topic]) -> anyhow::Result<Session> {
        crate::look_from_here(self.workspace.as_deref(), topics, self.reach).await
    }

    async fn show(&self, id: &str) -> anyhow::Result<()> {
        let session = self.look(&[Topic::Tasks, Topic::Workers, Topic::Costs]).await?;
        let found = forge_hub::listings::one_task(&session, id, self.workspace.as_deref()).await?;
        Ok(self.format.print(&found, &found.warnings, show::describe)?)
    }

    async fn create(&self, flags: Create) -> anyhow::Result<String> {
        let session = self.look(&[Topic::Tasks]).await?;
        let snapshot = session.snapshot();
        let workspace = snapshot.choose_workspace(self.workspace.as_deref())?;
        let mut task = Box::new(NewTask::from(flags));
        if let Some(board) = snapshot.board(&workspace) {
            task.parent.iter_mut().chain(&mut task.dependencies).for_each(|id| complete(board, id));
        }
        let report = self.act(&session, Action::CreateTask { workspace, task }).await?;
        let id = report.created.map(|key| key.id.to_string()).unwrap_or_default();
        self.say(&[&id])?;
        Ok(id)
    }

    async fn enrich(&self, id: &str, planner: PlannerFlags) -> anyhow::Result<String> {
        let session = self.look(&[Topic::Tasks]).await?;
        let task = session.snapshot().choose_task(id, self.workspace.as_deref())?.key();
        let dialogue = Dialogue::new(&session, self.format, self.is_agreed)?;
        Ok(dialogue.start(Wish::Enrich(task), planner).await?.to_string())
    }

    /// `comment` is the one that the command will add. If the change sends a run's work back, that is its note.
    async fn change(
        &self,
        id: &str,
        comment: Option<&str>,
        change: impl FnOnce(&Task) -> Option<TaskChange>,
    ) -> anyhow::Result<()> {
        let session = self.look(&[Topic::Tasks]).await?;
        let snapshot = session.snapshot();
        let task = snapshot.choose_task(id, self.workspace.as_deref())?;
        let Some(mut change) = change(task.record()) else { return Ok(()) };
        if let TaskChange::AddDependency { on } | TaskChange::RemoveDependency { on } = &mut change {
            complete(task.board(), on);
        }
        let passed =
            run_covering(task, &snapshot.runs.all).filter(|run| run.has_passed() && run.spec.task == *task.id());
        let action = match (change, passed.zip(comment)) {
            (TaskChange::Move { to: Status::InProgress }, Some((run, note))) => {
                Action::Direct { run: run.spec.id.clone(), order: RunOrder::NeedsWork { note: note.into() } }
            }
            (change, _) => Action::change(task.key(), change),
        };
        self.say(&self.act(&session, action).await?.done)
    }

    /// A person at a terminal hears first of what the change would leave behind. A script goes ahead, and is warned.
    async fn act(&self, session: &Session, action: Action) -> anyhow::Result<Report> {
        let plan = actions::plan(session, Via::CommandLine, action).await;
        let report = match plan {
            Ok(plan) if self.is_wanted(&plan)? => actions::confirm(session, &plan.id).await,
            Ok(plan) => {
                actions::cancel(session, &plan.id).await;
                Refusal::new("Nothing was done; --yes confirms it").into()
            }
            Err(refusal) => refusal.into(),
        };
        session.close().await;
        // A change that is made prints its task.
        if self.format.json && !report.refused.is_empty() {
            return self.format.conclude(report);
        }
        Ok(output::accept(report)?)
    }

    fn is_wanted(&self, plan: &Plan) -> io::Result<bool> {
        let is_watched = io::stdin().is_terminal() && io::stderr().is_terminal();
        if self.is_agreed || !is_watched || !plan.is_destructive || plan.cautions.is_empty() {
            return Ok(true);
        }
        plan.task_lines().iter().for_each(|task| output::tell("task", task));
        plan.cautions.iter().for_each(|caution| output::tell("warning", caution));
        output::is_confirmed(&plan.title)
    }

    fn say(&self, lines: &[impl AsRef<str>]) -> anyhow::Result<()> {
        Ok(if self.format.json { Ok(()) } else { output::say(lines) }?)
    }
}

/// Gives a typed id its marks.
fn complete(board: &Board, id: &mut TaskId) {
    if let Some(task) = board.meant_by(id.as_str()) {
        id.clone_from(task.id());
    }
}
