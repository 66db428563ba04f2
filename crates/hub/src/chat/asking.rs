//! Lets an agent ask a person something, and hear the answer.

use std::time::Duration;

use forge_chat::tools::asking::{AskPerson, Asking, GetAnswer};
use forge_model::action::{Action, Via};
use forge_model::chat::Findings;
use forge_model::ids::TaskKey;
use forge_model::live::Topic;
use forge_model::refuse;
use forge_model::task::{Ask, AskKind, NewAsk};
use tokio::time::Instant;

use super::names;
use super::tables::Found;
use crate::actions;
use crate::session::Session;
use crate::snapshot::Snapshot;

/// An agent in a loop must not bury the inbox, or block every task.
const MOST_OPEN: usize = 20;
/// Within the deadline of the server, and of most clients.
const LONGEST_WAIT: Duration = Duration::from_secs(50);
const GLANCE: Duration = Duration::from_millis(500);

/// `own_task` is the one that the agent is known to be on.
pub async fn ask_or_hear(session: &Session, asking: Asking, own_task: Option<TaskKey>) -> Found {
    match asking {
        Asking::AskPerson(asked) => ask(session, *asked, own_task).await,
        Asking::GetAnswer(asked) => hear(session, asked).await,
    }
}

fn open_asks(snapshot: &Snapshot) -> impl Iterator<Item = &Ask> {
    let tasks =
        snapshot.boards.iter().flat_map(|board| board.set().asks.iter().map(|ask| (ask, board.get(ask.task.as_str()))));
    tasks.filter(|(ask, task)| ask.is_open() && task.is_some_and(|task| !task.is_finished())).map(|(ask, _)| ask)
}

/// The only action that a tool confirms, since all that it does is to put a choice to a person.
async fn ask(session: &Session, asked: AskPerson, own_task: Option<TaskKey>) -> Found {
    let snapshot = session.snapshot();
    let named = asked.task.map(|id| names::task(&snapshot, &id, asked.workspace.as_deref())).transpose()?;
    let Some(task) = named.or_else(|| snapshot.task(&own_task?)) else {
        refuse!("Name the task that this is about; FORGE does not know which one you are on");
    };
    if task.is_finished() {
        refuse!("{} is closed, so nobody would see this; name an unfinished task", task.id());
    }
    if open_asks(&snapshot).count() >= MOST_OPEN {
        refuse!("{MOST_OPEN} questions are waiting for a person already, so this one was not asked");
    }
    let ask = NewAsk {
        kind: if asked.decision == Some(true) { AskKind::Decision } else { AskKind::Question },
        question: asked.question,
        context: asked.context.unwrap_or_default(),
        options: asked.options.unwrap_or_default().0,
        recommendation: asked.recommendation,
        urgency: asked.urgency.map(|urgency| urgency.0).unwrap_or_default(),
        default: asked.default,
    };
    let plan = actions::plan(session, Via::Mcp, Action::Ask { task: task.key(), ask: Box::new(ask) }).await?;
    // A client that goes must not stop it half way.
    let report = actions::confirm_to_the_end(session, plan.id).await;
    let Some(TaskKey { id, .. }) = &report.created else { refuse!("{}", report.lines().join(". ")) };
    Ok(Findings::new(format_args!("Asked, as {id}. get_answer gives the answer once there is one."))
        .noting(report.cautions.clone()))
}

async fn hear(session: &Session, GetAnswer { id, wait_seconds, workspace }: GetAnswer) -> Found {
    let wait = Duration::from_secs(wait_seconds.map_or(0, |seconds| seconds.0 as u64));
    let deadline = Instant::now() + wait.min(LONGEST_WAIT);
    loop {
        let snapshot = session.snapshot();
        let key = snapshot.choose_ask(id.trim(), workspace.as_deref())?;
        let ask = snapshot.board(&key.workspace).and_then(|board| board.set().asks.iter().find(|ask| ask.id == key.id));
        if let Some(Ask { answer: Some(answer), answered_by, .. }) = ask {
            return Ok(Findings::new(format_args!(
                "{} answered: {answer}",
                answered_by.as_deref().unwrap_or("A person")
            )));
        }
        if Instant::now() >= deadline {
            return Ok(Findings::new("Nobody has answered yet."));
        }
        tokio::time::sleep(GLANCE).await;
        session.make_current(&[Topic::Tasks]).await?;
    }
}
