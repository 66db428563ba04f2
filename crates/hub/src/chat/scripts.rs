//! Plans an action for a script, which names it and gives its arguments as a model does for a tool.

use forge_chat::tools::scripting::{self, AnswerPrompt, LandBranch, RenameWorker, Scripting, Snooze};
use forge_chat::tools::{self, Acting, Spec, Tool};
use forge_model::action::{Action, HandOver, Landing, Order, Refusal, Via};
use forge_model::chat::Proposal;
use forge_model::live::Topic;
use forge_model::run::{ReadyRules, RunRequest};
use forge_model::spend::Money;
use forge_model::{BadValue, Timestamp, refuse};

use super::acting::plan_for;
use super::names;
use crate::actions::{self, plan_life};
use crate::session::Session;
use crate::snapshot::Snapshot;
use crate::when::parse_when;

/// An action that a script has asked for, with its arguments read.
#[derive(Debug)]
pub struct Request(Kind);

#[derive(Debug)]
enum Kind {
    Tool(Box<Acting>),
    Other(Scripting),
}

impl Request {
    pub fn all() -> Vec<Spec> {
        tools::all().iter().filter(|spec| !spec.only_reads).cloned().chain(scripting::all()).collect()
    }

    /// `arguments` is a JSON object.
    pub fn parse(name: &str, arguments: &str) -> Result<Self, Refusal> {
        if let Some(other) = scripting::parse(name, arguments) {
            return Ok(Self(Kind::Other(other?)));
        }
        let names: Vec<&str> = Self::all().iter().map(|spec| spec.name).collect();
        match names.contains(&name).then(|| tools::parse(name, arguments)).transpose()? {
            Some(Tool::Act(acting)) => Ok(Self(Kind::Tool(Box::new(acting)))),
            _ => Err(Refusal::new(BadValue::among(name, "an action", names))),
        }
    }

    pub async fn plan(self, session: &Session) -> Result<Proposal, Refusal> {
        session.make_current(&[Topic::Tasks, Topic::Workers]).await?;
        let expires_at = Timestamp::now() + plan_life(Via::Api);
        let plan = match self.0 {
            Kind::Tool(acting) => plan_for(session, Via::Api, *acting).await?,
            Kind::Other(other) => actions::plan(session, Via::Api, action_for(&session.snapshot(), other)?).await?,
        };
        Ok(Proposal { plan, expires_at, by: None })
    }
}

fn action_for(snapshot: &Snapshot, asked: Scripting) -> Result<Action, Refusal> {
    match asked {
        Scripting::Snooze(Snooze { item, minutes }) => Ok(Action::Snooze { item: item.into(), minutes }),
        Scripting::RestoreWorkers(asked) => Ok(Action::Restore(asked.workers.into_iter().map(Into::into).collect())),
        Scripting::HandOver(scripting::HandOver { worker, agent, account, model, name }) => {
            let worker = names::worker(snapshot, &worker)?.id.clone();
            Ok(Action::HandOver(HandOver { worker, launcher: agent, account, model, name }))
        }
        Scripting::RenameWorker(RenameWorker { worker, name }) => {
            Ok(Action::Rename { worker: names::worker(snapshot, &worker)?.id.clone(), name })
        }
        Scripting::LandBranch(LandBranch { branch, workspace, check, setup, approve, land }) => {
            let workspace = snapshot.choose_workspace(workspace.as_deref())?.to_string();
            Ok(Action::Land(Landing { workspace, branch, check, setup, approves: approve, land }))
        }
        Scripting::RunReadyTasks(asked) => {
            let until = asked.until.as_deref().map(parse_when).transpose().map_err(Refusal::new)?;
            let budget_usd = asked.budget_usd.map(Money::from);
            let request =
                RunRequest { workers: asked.workers, budget_usd, approves: asked.approve, ..RunRequest::default() };
            Ok(Action::RunReady {
                workspace: snapshot.choose_workspace(asked.workspace.as_deref())?,
                rules: ReadyRules { label: asked.label, until, ends_when_idle: false },
                request: Box::new(request),
            })
        }
        Scripting::AnswerPrompt(AnswerPrompt { worker, asking, option }) => {
            let worker = names::worker(snapshot, &worker)?;
            let Some(prompt) = worker.prompt.clone().filter(|prompt| prompt.text == asking) else {
                refuse!("{} is not at that prompt", worker.name);
            };
            Ok(Action::Steer {
                workers: vec![worker.id.clone()],
                order: Order::Answer { prompt, option: option.get() - 1 },
            })
        }
    }
}
