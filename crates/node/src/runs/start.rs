//! Starts a run, and its loop in tmux.

use std::path::Path;
use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::action::{Refusal, TaskChange};
use forge_model::ids::{HostName, RunId};
use forge_model::refuse;
use forge_model::run::branch::check_not_being_landed;
use forge_model::run::{
    RUN_VARIABLE, Run, RunEvent, RunSettings, RunSpec, RunState, Workplace, check_no_ready_run_in, check_runnable,
};
use forge_model::task::{BoardTask, Kind, Status, Task, TaskState};
use forge_model::workspace::Writer;
use forge_runs::{Git, JOURNAL_VERSION, Journal, TOKEN_VARIABLES};
use forge_settings::Environment;
use tokio::time::{Instant, sleep};

use super::context::{GLANCE, Runs};
use super::tokens::{Handover, Needs};
use crate::editor::{WorkspaceEditor, find};

const START_UP: Duration = Duration::from_secs(15);

/// What a project like this is usually checked with. It is only ever proposed.
pub fn usual_check(folder: &Path) -> Option<&'static str> {
    let signs = [
        ("Cargo.toml", "cargo test"),
        ("go.mod", "go test ./..."),
        ("package.json", "npm test"),
        ("pyproject.toml", "pytest"),
    ];
    signs.into_iter().find(|(file, _)| folder.join(file).is_file()).map(|(_, check)| check)
}

pub fn new_id() -> Result<RunId, Refusal> {
    Ok(format!("r-{:08x}", getrandom::u32().map_err(Refusal::new)?).into())
}

/// Its `base` and `checkout` are for the caller to fill in. A task's worktree is the same for each of its runs, so a later
/// one finds the work.
pub async fn spec_for(
    task: BoardTask<'_>,
    settings: RunSettings,
    most_attempts: Option<u32>,
    environment: &Environment,
) -> Result<RunSpec, Refusal> {
    let workspace = &task.board().workspace;
    let id = task.id();
    let name: String =
        id.as_str().chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    let hash = crc32fast::hash(format!("{}\n{id}", workspace.path).as_bytes());
    let worktree =
        environment.real_forge_home().join("worktrees").join(format!("{name}-{hash:08x}")).display().to_string();
    // Git cannot have both a branch `forge` and branches below it.
    let git = Git::at(&environment.variables, &workspace.path);
    let usual = format!("forge/{name}");
    let other = format!("forge-{name}");
    let is_other = git.has_branch("forge").await || (git.has_branch(&other).await && Path::new(&worktree).exists());
    let branch = if is_other && !git.has_branch(&usual).await { other } else { usual };
    let of_its_card = || {
        (workspace.writer == Writer::Cards).then(|| forge_tasks::cards::max_attempts(workspace.path.as_ref(), id))?
    };
    // Each new card is given the usual number, which is then no choice of anyone's.
    let own = most_attempts.or_else(|| of_its_card().filter(|&most| most != RunSettings::USUAL_ATTEMPTS));
    Ok(RunSpec {
        id: new_id()?,
        task: id.clone(),
        title: task.record().title.replace(char::is_control, " "),
        kind: Some(task.record().kind.clone()),
        subtasks: Some(task.with_descendants()[1..].iter().map(|sub| sub.id().clone()).collect()),
        workspace_folder: workspace.path.clone(),
        checkout: None,
        writer: workspace.writer.clone(),
        worker: format!("{}{name}", RunSpec::WORKER_PREFIX),
        tmux_socket: environment.tmux_socket().map(|socket| socket.display().to_string()),
        parent: None,
        by: environment.actor(),
        base: String::new(),
        workplace: (task.record().kind != Kind::Epic).then_some(Workplace { branch, worktree }),
        source: None,
        ready: None,
        host: HostName::local(),
        clone: None,
        settings: RunSettings { max_attempts: own.unwrap_or(settings.max_attempts), ..settings },
    })
}

/// The next move towards being in progress with `worker`.
pub fn towards_work(task: &Task, is_card: bool, worker: &str) -> Option<TaskChange> {
    match task.status {
        Status::InProgress => None,
        Status::Closed => Some(TaskChange::Reopen { reason: "Its run closes it, once its work is merged".into() }),
        Status::Failed if is_card => Some(TaskChange::Move { to: Status::Open }),
        Status::Open => Some(TaskChange::Assign { worker: worker.into() }),
        _ => Some(TaskChange::Move { to: Status::InProgress }),
    }
}

impl Runs {
    pub async fn start(&self, spec: RunSpec) -> Result<RunId, Refusal> {
        let turn = self.journals.turn().await?;
        self.start_in_turn(spec, &turn).await
    }

    /// For a run that claims nothing: it lands a branch, or starts the ready tasks.
    pub async fn start_with_no_task(&self, spec: RunSpec) -> Result<RunId, Refusal> {
        let _turn = self.journals.turn().await?;
        let (all, _) = self.journals.clone().read();
        if spec.ready.is_some() {
            check_no_ready_run_in(&spec.workspace_folder, &all)?;
        } else {
            check_not_being_landed(&all, &spec.workspace_folder, spec.task.as_str())?;
        }
        let (journal, starting) = self.journals.add(&spec).await?;
        if let Err(cause) = self.start_loop(&journal, &starting).await {
            journal.add(&RunEvent::Ended { is_merged: false, reason: cause.to_string() })?;
            return Err(cause);
        }
        Ok(spec.id)
    }

    /// The turn makes two requests for one task start one run.
    pub(super) async fn start_in_turn(&self, spec: RunSpec, _turn: &Lock) -> Result<RunId, Refusal> {
        let mut editor =
            WorkspaceEditor::open(&self.environment, &spec.workspace_folder, &spec.writer, spec.by.clone())?;
        let board = editor.board().await?;
        let task = find(&board, &spec.task)?;
        let worker = &spec.worker;
        check_runnable(task, &self.journals.clone().read().0)?;
        if let Some(holder) = task.record().assignee.as_ref().filter(|_| spec.parent.is_some()) {
            refuse!("{} has just been assigned to {holder}", spec.task);
        }
        if let Some(place) = &spec.workplace {
            let reviewers_tree = spec.settings.reviewer.as_ref().map(|_| place.reviewers_tree());
            for folder in [&place.worktree].into_iter().chain(&reviewers_tree) {
                let noted = self.store.add_worktree(folder, worker, &spec.task, &spec.workspace_folder).await;
                noted.map_err(Refusal::new)?;
            }
        }
        // Its budget goes by those accounts' logs, even if the settings drop them meanwhile.
        for account in spec.settings.account.iter().chain(&spec.settings.spare_accounts) {
            self.environment.remember_account(account).map_err(|error| Refusal::new(files::describe(&error)))?;
        }
        // The journal comes before the claim, so that a kill at any point leaves no claim without its run.
        let (journal, starting) = self.journals.add(&spec).await?;
        let claimed = async {
            if spec.workplace.is_some() {
                editor.change(task, TaskChange::Assign { worker: worker.clone() }).await?;
                editor.bring(&spec.task, |task, is_card| towards_work(task, is_card, worker)).await?;
            }
            Ok(())
        };
        if let Err(cause) = claimed.await {
            let refusal = release(&mut editor, &spec, cause).await;
            journal.discard()?;
            return Err(refusal);
        }
        if let Err(cause) = self.start_loop(&journal, &starting).await {
            let refusal = release(&mut editor, &spec, cause).await;
            // If this cannot be written either, the run shows as one with no loop.
            let _ = journal.add(&RunEvent::Ended { is_merged: false, reason: refusal.to_string() });
            return Err(refusal);
        }
        Ok(spec.id)
    }

    /// Starts a run's loop if it needs one and has none.
    pub async fn ensure_loop(&self, journal: &Journal) -> Result<(), Refusal> {
        end_older_loop(journal).await?;
        let lacks_one = |run: &Run| run.needs_a_loop() && !journal.has_a_loop();
        if !lacks_one(&journal.read()?) {
            return Ok(());
        }
        let starting = journal.right_to_start_a_loop().await?;
        let run = journal.read()?;
        if !lacks_one(&run) {
            return Ok(());
        }
        if run.pid.is_none() && run.has_an_agent() && run.state != RunState::Stopping {
            self.finish_claim(&run.spec).await?;
        }
        self.start_loop(journal, &starting).await
    }

    /// For a run whose starter was killed. If someone else has the task by now, the loop sees that and stops.
    async fn finish_claim(&self, spec: &RunSpec) -> Result<(), Refusal> {
        let mut editor =
            WorkspaceEditor::open(&self.environment, &spec.workspace_folder, &spec.writer, spec.by.clone())?;
        let board = editor.board().await?;
        match board.get(spec.task.as_str()) {
            Some(task) if task.state() == TaskState::Ready => {
                editor.change(task, TaskChange::Assign { worker: spec.worker.clone() }).await
            }
            _ => Ok(()),
        }
    }

    async fn start_loop(&self, journal: &Journal, _starting: &Lock) -> Result<(), Refusal> {
        let Run { spec, pid, .. } = journal.read()?;
        // A tmux server that an agent's command starts would pass that agent's mark on to every pane.
        let mut variables = self.environment.variables.without(&[RUN_VARIABLE]);
        let needs_tokens = spec.settings.remote.is_some();
        if needs_tokens {
            // Likewise the tokens, which are for this loop alone.
            variables = variables.without(&TOKEN_VARIABLES);
        }
        let tmux = forge_workers::Tmux::new(variables, spec.tmux_socket.as_ref().map(Into::into));
        let command = [self.environment.own_path(), forge_workers::RUN_LOOP.into(), spec.id.to_string()];
        let needs = Needs { tokens: needs_tokens, telemetry: self.config.otlp_endpoint.is_some() };
        let offer = || Handover::offer(journal, &self.environment.variables, needs);
        let _handover = (needs.tokens || needs.telemetry).then(offer).transpose()?;
        let started = forge_workers::launch::start_own(
            &tmux,
            &self.environment.variables,
            &self.environment.forge_home,
            &spec.worker,
            &command,
        )
        .await;
        started.or_else(|cause| refuse!("The run of {} needs tmux, and {cause}", spec.subject()))?;
        let deadline = Instant::now() + START_UP;
        while journal.read().map(|run| run.pid == pid && run.needs_a_loop())? {
            if Instant::now() > deadline {
                refuse!("The loop for the run of {} did not start in tmux", spec.subject());
            }
            sleep(GLANCE).await;
        }
        Ok(())
    }
}

/// Gives back the task of a run that could not start, and adds to `cause` if that fails too.
async fn release(editor: &mut WorkspaceEditor, spec: &RunSpec, cause: Refusal) -> Refusal {
    let if_held = |task: &Task, _| (task.assignee.as_ref() == Some(&spec.worker)).then_some(TaskChange::Release);
    match editor.bring(&spec.task, if_held).await {
        Ok(()) => cause,
        Err(stuck) => Refusal::new(format_args!("{cause}. It may still be claimed: {stuck}")),
    }
}

/// A loop from before an upgrade does not know the journal's newer events. A new one takes over its agent.
async fn end_older_loop(journal: &Journal) -> Result<(), Refusal> {
    let run = journal.read()?;
    let is_its_loop = |&pid: &u32| {
        let arguments = forge_host::descendants::arguments_of(pid).unwrap_or_default();
        arguments.ends_with(&[forge_workers::RUN_LOOP.into(), run.spec.id.as_str().into()])
    };
    let Some(pid) = run.pid.filter(|_| run.inner.loop_version < JOURNAL_VERSION).filter(is_its_loop) else {
        return Ok(());
    };
    // Not in the middle of a merge.
    let _turn = journal.turn().await?;
    forge_host::process::kill(pid).map_err(Refusal::new)?;
    let deadline = Instant::now() + START_UP;
    while is_its_loop(&pid) && Instant::now() < deadline {
        sleep(GLANCE).await;
    }
    Ok(())
}
