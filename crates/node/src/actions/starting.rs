//! What the actions that start workers have in common.

use std::path::Path;

use forge_agents::Files;
use forge_agents::launch::{Context, Opening};
use forge_host::files::{self, Lock};
use forge_model::action::{self, Refusal, Spawn};
use forge_model::format::shorten;
use forge_model::health::Freshness;
use forge_model::ids::{TaskId, WorkerId};
use forge_model::peer::Affected;
use forge_model::refuse;
use forge_model::task::{BoardTask, TaskState};
use forge_model::worker::{Account, Agent, NAME_LENGTH, Worker, is_a_plain_name};
use forge_settings::Launcher;
use forge_workers::launch::{BuiltIn, Launch, Launched, Means, Script, Way};

use super::execution::Execution;
use super::planner::Planner;
use crate::launchers::choose_launcher;
use crate::snapshot::Snapshot;
use crate::{accounts, machine};

/// So that it changes tasks in its own name.
pub const ACTOR_VARIABLES: [&str; 3] = ["FORGE_ACTOR", "BEADS_ACTOR", "BD_ACTOR"];

/// What a person has chosen to start.
pub struct Starter {
    pub launcher: Launcher,
    pub model: Option<String>,
    account: Option<Account>,
}

/// Where a worker starts.
pub struct Site<'a> {
    pub folder: &'a Path,
    /// The same place in the user's own checkout.
    pub project: &'a Path,
    /// The tops of a worktree that has yet to be made, and of the checkout whose files it will have.
    pub unmade: Option<(&'a Path, &'a Path)>,
    /// Those by which it finds its tasks.
    pub variables: Vec<(String, String)>,
}

impl Starter {
    pub fn choose(planner: &Planner<'_>, spawn: &Spawn) -> Result<Self, Refusal> {
        check_names(spawn)?;
        spawn.name.iter().filter(|_| spawn.count == 1).try_for_each(|name| check_not_lost(planner, name))?;
        let account = account_of(planner, spawn)?;
        let launcher = account.as_ref().map(|account| account.agent.to_string()).or(spawn.launcher.clone());
        let asked = Spawn { launcher, ..spawn.clone() };
        let (launcher, model) = choose_launcher(planner.environment, &planner.snapshot.config, &asked)?;
        if account.is_some() && launcher.agent.is_none() {
            refuse!("{} is a custom launcher, which chooses its own account", launcher.name);
        }
        Ok(Self { launcher, model, account })
    }

    /// Names that FORGE makes are free ones. A name that a person gives is used as it is.
    pub fn session_names(&self, planner: &Planner<'_>, spawn: &Spawn) -> Vec<String> {
        // The terminal app's names have the same words.
        let is_its_family = |family: &&str| self.model.as_ref().is_some_and(|model| model.contains(family));
        let after = ["opus", "sonnet", "haiku", "glm"].into_iter().find(is_its_family).unwrap_or(&self.launcher.name);
        let after = after.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let stem = spawn.name.clone().unwrap_or_else(|| format!("forge-{}", after.trim_matches('-')));
        let numbered = (1..).map(|number: u32| format!("{stem}-{number}"));
        match spawn.name {
            Some(_) if spawn.count == 1 => vec![stem],
            _ => numbered
                .filter(|name| is_free(planner.snapshot, name) && !is_spoken_for(planner, name))
                .take(spawn.count)
                .collect(),
        }
    }

    pub fn launch(
        &self,
        planner: &Planner<'_>,
        session: &str,
        mut site: Site<'_>,
        opening: Opening<'_>,
        bead: Option<&TaskId>,
    ) -> Result<Launch, Refusal> {
        let folder = site.folder.to_owned();
        let way = match self.launcher.agent {
            Some(agent) => {
                site.variables.extend(ACTOR_VARIABLES.map(|name| (name.into(), session.into())));
                let opening = Opening { model: self.model.as_deref(), ..opening };
                Way::BuiltIn(built_in(planner, agent, &self.launcher.program, self.account.as_ref(), site, opening)?)
            }
            None => match Script::at(&self.launcher.program)? {
                script if script.is_positional && bead.is_some() => refuse!("{} takes no bead", self.launcher.name),
                script => Way::Script(script),
            },
        };
        Ok(Launch { session: session.into(), folder, model: self.model.clone(), bead: bead.cloned(), way })
    }

    pub fn caution(&self) -> Option<String> {
        let agent = self.launcher.agent.filter(|&agent| !forge_agents::programs::of(agent).has_permission_prompts())?;
        Some(format!("{} has no permission prompts, so it can run any command as you", agent.title()))
    }
}

pub fn built_in(
    planner: &Planner<'_>,
    agent: Agent,
    program: &Path,
    account: Option<&Account>,
    site: Site<'_>,
    opening: Opening<'_>,
) -> Result<BuiltIn, Refusal> {
    let variables = accounts::variables_for(account, &planner.environment.variables);
    let variables = site.variables.iter().fold(variables, |all, (name, value)| all.with(name, value));
    let original = |path: &Path| {
        let in_the_checkout =
            site.unmade.and_then(|(tree, checkout)| Some(checkout.join(path.strip_prefix(tree).ok()?)));
        in_the_checkout.unwrap_or_else(|| path.into())
    };
    let context = Context {
        folder: site.folder,
        project: site.project,
        variable: &|name| Some(variables.get(name)?.to_string_lossy().into()),
        files: Files {
            read: &|file| files::read_text(&original(file), files::MIB).ok(),
            list: &|folder| files::list(&original(folder)),
        },
    };
    let agent = BuiltIn::new(agent, program, opening, context)?;
    Ok(agent.on_account(account.map(|account| account.folder.clone())).inheriting(site.variables))
}

pub fn is_free(snapshot: &Snapshot, name: &str) -> bool {
    snapshot.fleet.panes.iter().all(|pane| pane.session != name)
        && snapshot.workers.iter().all(|worker| worker.name != name)
}

/// A new worker with this name would seem to hold another's task.
fn is_spoken_for(planner: &Planner<'_>, name: &str) -> bool {
    let mut tasks = planner.snapshot.boards.iter().flat_map(|board| board.tasks());
    check_not_lost(planner, name).is_err()
        || tasks.any(|task| task.state() == TaskState::Active && task.record().assignee.as_deref() == Some(name))
}

pub fn check_not_lost(planner: &Planner<'_>, name: &str) -> Result<(), Refusal> {
    if planner.recorded.restorable.iter().any(|lost| lost.name == name) {
        refuse!("{name} is a lost worker's name; restore or dismiss that one, or choose another");
    }
    Ok(())
}

/// The message that gives a worker a task.
pub fn brief(planner: &Planner<'_>, task: BoardTask<'_>, folder: Option<&Path>) -> String {
    let brief = action::brief(task, &machine::own_command(planner.environment));
    match folder.is_some_and(|folder| folder.starts_with(&planner.snapshot.places.worktrees_folder)) {
        true => {
            brief
                + "\n\nCommit your work before that. You have a git worktree of your own, and only its commits are merged."
        }
        false => brief,
    }
}

fn account_of(planner: &Planner<'_>, spawn: &Spawn) -> Result<Option<Account>, Refusal> {
    let Some(typed) = &spawn.account else { return Ok(None) };
    let agent = spawn.launcher.as_ref().map(|name| {
        name.parse().or_else(|_| refuse!("An account is for an agent that FORGE starts itself, and {name} is none"))
    });
    planner.environment.choose_account(&planner.snapshot.config.accounts, typed, agent.transpose()?).map(Some)
}

fn check_names(Spawn { model, name, .. }: &Spawn) -> Result<(), Refusal> {
    if name.as_deref().is_some_and(|name| !is_a_plain_name(name)) {
        refuse!("A session's name is up to {NAME_LENGTH} letters, digits, - and _, and starts with a letter or digit");
    }
    let is_a_models = |text: &str| {
        text.len() <= NAME_LENGTH
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@[]".contains(c))
    };
    if let Some(model) = model.as_ref().filter(|model| !is_a_models(model)) {
        refuse!("{:?} is not a model's name", shorten(model, NAME_LENGTH));
    }
    Ok(())
}

/// `names` are those of the sessions to start, which replace any of the same names.
pub fn check_room(snapshot: &Snapshot, names: &[String]) -> Result<(), Refusal> {
    if snapshot.workers_freshness != Freshness::Live {
        refuse!("tmux cannot be seen, so nothing was started");
    }
    let is_replaced = |worker: &Worker| worker.session.as_ref().is_some_and(|session| names.contains(session));
    let staying =
        snapshot.workers.iter().filter(|worker| worker.takes_a_place(&snapshot.runs.all) && !is_replaced(worker));
    let running = staying.filter(|worker| worker.host.is_local()).count();
    let most = snapshot.config.launching.max_workers;
    if running + names.len() > most {
        refuse!(
            "With {running} running, {} more would pass the limit of {most}; workers.max_workers in config.yaml sets it",
            names.len()
        );
    }
    Ok(())
}

pub fn promised_elsewhere(planner: &Planner<'_>, task: BoardTask<'_>, to: Option<&Worker>) -> Option<String> {
    let mut others = planner.snapshot.workers.iter().filter(|other| to.is_none_or(|to| to.id != other.id));
    let other = others.find(|other| other.next_up.contains(&task.key()))?;
    Some(format!("{} was next up for {}, who will not get it", task.id(), other.name))
}

/// For giving a task to a worker, or with none to a new one.
pub fn cautions_about(planner: &Planner<'_>, task: BoardTask<'_>, to: Option<&Worker>) -> Vec<String> {
    let branch = to.and_then(|worker| worker.branch.as_deref());
    let mut cautions = Vec::from_iter(promised_elsewhere(planner, task, to));
    for on in task.dependencies() {
        let left =
            planner.snapshot.branches_of(on).filter(|work| work.is_left_behind(on) && Some(&*work.branch) != branch);
        cautions
            .extend(left.map(|work| format!("It waits for {}, whose work on {} is not merged", on.id(), work.branch)));
    }
    cautions
}

/// One process at a time starts workers. Another may have done so while the plan was being read, so this looks again.
pub async fn take_turn(execution: &Execution<'_>) -> Result<(Lock, Snapshot), Refusal> {
    let file = execution.environment.forge_home.join("spawn.lock");
    let turn = forge_host::blocking(move || Lock::wait_for(&file)).await;
    let turn = turn.map_err(|error| Refusal::new(files::describe(&error)))?;
    execution.node.readers.refresh_workers().await;
    Ok((turn, execution.node.snapshot()))
}

pub async fn start(execution: &Execution<'_>, launch: &Launch) -> Result<Launched, Refusal> {
    let config = execution.node.snapshot().config;
    let tmux = machine::tmux(&execution.environment);
    let variables = &execution.environment.variables;
    launch.run(Means { tmux: &tmux, variables, signs: &config.screen_signs, deadline: config.launching.deadline }).await
}

/// Looks at the workers and records them, so that those just started can be restored even if nothing looks again.
pub async fn take_stock(execution: &mut Execution<'_>) {
    execution.node.readers.record().await;
    execution.result.affected.workers = true;
    note_who_has_which_task(execution).await;
}

/// So that what is done on a worker's branch is known to be for its task, even if nothing looks until that is closed.
pub async fn note_who_has_which_task(execution: &Execution<'_>) {
    execution.node.readers.catch_up(Affected { branches: true, ..execution.result.affected.clone() }).await;
}

/// The worker in a session that has just been started.
pub fn worker_in(snapshot: &Snapshot, session: &str) -> Option<WorkerId> {
    snapshot.fleet.panes.iter().find(|pane| pane.session == session).map(|pane| pane.id.worker())
}
