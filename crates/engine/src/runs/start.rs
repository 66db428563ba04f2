//! Starts a run, and its loop in tmux.

use std::path::Path;
use std::time::Duration;

use forge_host::files::Lock;
use forge_model::action::{Refusal, TaskChange};
use forge_model::ids::RunId;
use forge_model::refuse;
use forge_model::run::{Charter, Run, RunEvent, Settings, Workplace, check_runnable};
use forge_model::task::{BoardTask, Kind, Task};
use forge_model::workspace::Writer;
use forge_runs::Journal;
use tokio::time::{Instant, sleep};

use super::desk::{Desk, find};
use super::job::towards_work;
use super::{GLANCE, Runs};
use crate::Environment;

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

/// Its `base` is filled in as it starts. A task's worktree is the same for each of its runs, so a later one finds the work.
pub fn charter_for(
    task: BoardTask<'_>,
    settings: Settings,
    most_attempts: Option<u32>,
    environment: &Environment,
) -> Result<Charter, Refusal> {
    let (workspace, id) = (&task.board().workspace, task.id());
    let name: String =
        id.as_str().chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    let hash = crc32fast::hash(format!("{}\n{id}", workspace.path).as_bytes());
    // As the agents will log it.
    let home = environment.forge_home.canonicalize().unwrap_or_else(|_| environment.forge_home.clone());
    let worktree = home.join("worktrees").join(format!("{name}-{hash:08x}")).display().to_string();
    let of_its_card = || {
        (workspace.writer == Writer::Cards).then(|| forge_tasks::cards::max_attempts(workspace.path.as_ref(), id))?
    };
    // Each new card is given the usual number, which is then no choice of anyone's.
    let own = most_attempts.or_else(|| of_its_card().filter(|&most| most != Settings::USUAL_ATTEMPTS));
    Ok(Charter {
        id: format!("r-{:08x}", getrandom::u32().map_err(Refusal::new)?).into(),
        task: id.clone(),
        title: task.record().title.replace(char::is_control, " "),
        workspace_folder: workspace.path.clone(),
        writer: workspace.writer.clone(),
        worker: format!("run-{name}"),
        tmux_socket: environment.tmux_socket().map(|socket| socket.display().to_string()),
        parent: None,
        by: environment.actor(),
        base: String::new(),
        workplace: (task.record().kind != Kind::Epic).then(|| Workplace { branch: format!("forge/{name}"), worktree }),
        settings: Settings { max_attempts: own.unwrap_or(settings.max_attempts), ..settings },
    })
}

impl Runs {
    pub async fn start(&self, charter: Charter) -> Result<RunId, Refusal> {
        let turn = self.shelf.turn().await?;
        self.start_in_turn(charter, &turn).await
    }

    /// The turn makes two requests for one task start one run.
    pub(super) async fn start_in_turn(&self, charter: Charter, _turn: &Lock) -> Result<RunId, Refusal> {
        let mut desk = Desk::open(&self.environment, &charter.workspace_folder, &charter.writer, charter.by.clone())?;
        let board = desk.board().await?;
        let (task, worker) = (find(&board, &charter.task)?, &charter.worker);
        check_runnable(task, &self.shelf.clone().read().0)?;
        if let Some(place) = &charter.workplace {
            let noted =
                self.store.add_worktree(&place.worktree, worker, &charter.task, &charter.workspace_folder).await;
            noted.map_err(Refusal::new)?;
            desk.change(task, TaskChange::Assign { worker: worker.clone() }).await?;
        }
        let started = async {
            if charter.workplace.is_some() {
                desk.bring(&charter.task, |task, is_card| towards_work(task, is_card, worker)).await?;
            }
            let journal = self.shelf.add(&charter)?;
            self.ensure_loop(&journal).await.inspect_err(|cause| {
                // If this cannot be written either, the run shows as one with no loop.
                let _ = journal.add(&RunEvent::Ended { is_merged: false, reason: cause.to_string() });
            })
        };
        if let Err(cause) = started.await {
            let is_held = |task: &Task, _| (task.assignee.as_ref() == Some(worker)).then_some(TaskChange::Release);
            let stuck =
                desk.bring(&charter.task, is_held).await.err().map(|cause| format!(". It is still claimed: {cause}"));
            refuse!("{cause}{}", stuck.unwrap_or_default());
        }
        Ok(charter.id)
    }

    /// Starts a run's loop if it needs one and has none.
    pub async fn ensure_loop(&self, journal: &Journal) -> Result<(), Refusal> {
        let Run { charter, pid, .. } = match journal.read()? {
            run if run.needs_a_loop() && !journal.has_a_loop() => run,
            _ => return Ok(()),
        };
        let tmux =
            forge_workers::Tmux::new(self.environment.variables.clone(), charter.tmux_socket.as_ref().map(Into::into));
        let command = [self.environment.own_path(), forge_workers::RUN_LOOP.into(), charter.id.to_string()];
        let started = forge_workers::launch::start_own(
            &tmux,
            &self.environment.variables,
            &self.environment.forge_home,
            &charter.worker,
            &command,
        )
        .await;
        started.or_else(|cause| refuse!("The run of {} needs tmux, and {cause}", charter.task))?;
        let deadline = Instant::now() + START_UP;
        while journal.read().map(|run| run.pid == pid && run.needs_a_loop())? {
            if Instant::now() > deadline {
                refuse!("The loop of {}'s run did not start in tmux", charter.task);
            }
            sleep(GLANCE).await;
        }
        Ok(())
    }
}
