//! `forge plan`

use forge_model::action::Action;
use forge_model::live::Topic;
use forge_model::planning::{PlanningOrder, Wish};

use crate::output::Format;
use crate::planning::{Dialogue, PlannerFlags};
use crate::run::confirm;
use crate::{look_here, task};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// What is to be achieved, in your own words
    #[arg(required_unless_present_any = ["resume", "discard"])]
    goal: Option<String>,
    #[command(flatten)]
    planner: PlannerFlags,
    /// Go on with a plan that was neither stored nor discarded
    #[arg(long, value_name = "ID", conflicts_with_all = ["goal", "PlannerFlags"])]
    resume: Option<String>,
    /// With --resume, send it back to the planner with this note first
    #[arg(long, value_name = "TEXT", requires = "resume", conflicts_with = "goal", allow_hyphen_values = true)]
    note: Option<String>,
    /// Discard a plan that waits
    #[arg(long, value_name = "ID", conflicts_with_all = ["goal", "PlannerFlags", "resume", "note"])]
    discard: Option<String>,
    /// Store what is proposed without asking
    #[arg(long, short)]
    yes: bool,
    /// [default: the one that holds the current folder]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { goal, planner, resume, note, discard, yes, workspace, format } = arguments;
    let session = look_here(workspace.as_deref(), &[Topic::Tasks]).await?;
    if let Some(id) = discard {
        let action = Action::DirectPlanning { planning: id.into(), order: PlanningOrder::Discard };
        return confirm(&session, action, true, format).await.map(drop);
    }
    let dialogue = Dialogue::new(&session, format, yes)?;
    let stored = match resume {
        Some(id) => dialogue.resume(id.into(), note).await?,
        None => {
            let workspace = session.snapshot().choose_workspace(workspace.as_deref())?;
            dialogue.start(Wish::Goal { workspace, goal: goal.unwrap_or_default() }, planner).await?
        }
    };
    if format.json { task::show_in_full(stored.as_str(), workspace, format).await } else { Ok(()) }
}
