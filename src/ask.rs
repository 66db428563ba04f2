//! `forge ask` and `forge answer`

use std::path::Path;
use std::time::Duration;

use anyhow::bail;
use forge_hub::actions;
use forge_hub::listings::ActionResult;
use forge_model::action::Action;
use forge_model::ids::TaskId;
use forge_model::live::Topic;
use forge_model::task::{AskKind, NewAsk, Urgency};
use forge_settings::Environment;
use serde::Serialize;

use crate::look_here;
use crate::output::{self, Format};

const GLANCE: Duration = Duration::from_millis(300);

#[derive(Debug, clap::Args)]
pub struct Asking {
    task: String,
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Block the task until it is answered
    #[arg(long)]
    decision: bool,
    /// An answer to offer; repeat it for each
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    option: Vec<String>,
    /// The answer that you would choose
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    recommend: Option<String>,
    /// What a person needs to know to answer
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    context: Option<String>,
    /// low, medium or high
    #[arg(long, default_value_t)]
    urgency: Urgency,
    /// What you will go by until a question is answered
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    default: Option<String>,
    /// After the id, wait for the answer and print that
    #[arg(long)]
    wait: bool,
    /// [default: the one that holds the current folder]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Debug, clap::Args)]
pub struct Answering {
    /// As `forge ask` printed it, such as bd-a3f8-d1mtrz; the last four letters may be left out
    id: String,
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Do not ask first if the answer drops a task
    #[arg(long, short)]
    yes: bool,
    /// [default: the one that holds the current folder]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// These fields are the public JSON.
#[derive(Serialize)]
struct Asked {
    id: TaskId,
    /// With `--wait`.
    answer: Option<String>,
    #[serde(flatten)]
    result: ActionResult,
}

pub async fn ask(asking: Asking) -> anyhow::Result<()> {
    let session = look_here(asking.workspace.as_deref(), &[Topic::Tasks]).await?;
    let snapshot = session.snapshot();
    let task = snapshot.choose_task(&asking.task, asking.workspace.as_deref())?;
    let ask = NewAsk {
        kind: if asking.decision { AskKind::Decision } else { AskKind::Question },
        question: asking.text,
        context: asking.context.unwrap_or_default(),
        options: asking.option,
        recommendation: asking.recommend,
        urgency: asking.urgency,
        default: asking.default,
    };
    let report = actions::act(&session, Action::Ask { task: task.key(), ask: Box::new(ask) }).await;
    session.close().await;
    let format = asking.format;
    let Some(id) = report.created.clone().map(|key| key.id) else { return format.conclude(report).map(drop) };
    let result = ActionResult::from(&output::accept(report)?);
    format.remark(&[id.as_str()])?;
    let answer = if asking.wait { Some(wait_for(&id, task.board().workspace.path.as_ref()).await?) } else { None };
    if format.json {
        output::print_json(&Asked { id: id.clone(), answer, result })?;
    } else {
        output::say(&answer.unwrap_or_default().lines().collect::<Vec<_>>())?;
    }
    if asking.wait {
        forge_node::runs::note_answer_heard(&Environment::of_this_process()?, id)?;
    }
    Ok(())
}

async fn wait_for(id: &TaskId, workspace: &Path) -> anyhow::Result<String> {
    loop {
        let (asks, _) = forge_tasks::cards::asks::read(workspace).unwrap_or_default();
        match asks.into_iter().find(|ask| ask.id == *id).map(|ask| ask.answer) {
            Some(Some(answer)) => return Ok(answer),
            Some(None) => tokio::time::sleep(GLANCE).await,
            None => bail!("{id} has gone, with no answer"),
        }
    }
}

pub async fn answer(Answering { id, text, yes, workspace, format }: Answering) -> anyhow::Result<()> {
    let session = look_here(workspace.as_deref(), &[Topic::Tasks, Topic::Workers]).await?;
    let ask = session.snapshot().choose_ask(&id, workspace.as_deref())?;
    crate::run::confirm(&session, Action::Answer { ask, text }, yes, format).await.map(drop)
}
