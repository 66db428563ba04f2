//! Answers a query, from the files and the database on this machine.

mod conversations;
mod feed;
mod projects;
mod runs;
mod usage;

use forge_host::source::Mode;
use forge_model::action::Refusal;
use forge_model::ids::{HostName, TaskKey, WorkerId, WorkspaceName};
use forge_model::peer::{Answer, Query};
use forge_model::refuse;
use forge_model::run::guest::GuestSurvey;
use forge_model::task::Happening;
use forge_model::views::{LauncherChoice, SpawnChoices};
use forge_runs::WorkingFolder;
use forge_settings::Launcher;
use forge_tasks::cards;

use crate::checkup;
use crate::launchers::launchers;
use crate::machine;
use crate::resources::Resources;
use crate::sources::workspaces::worktrees;

pub async fn answer(node: &Resources, query: Query) -> Result<Answer, Refusal> {
    let store = &node.store;
    let guests = || machine::guests(&node.settings.environment);
    Ok(match query {
        Query::Refresh { topics } => {
            // What an earlier look found and did not record is found again.
            if node.settings.mode == Mode::Command {
                node.publisher.entries.send_replace(Vec::new());
            }
            node.readers.refresh(&topics).await;
            worktrees::Recorded::of(worktrees::workspace_folders(&node.snapshot())).await.remember(store).await;
            Answer::Refresh(())
        }
        Query::CatchUp { affected } => {
            node.readers.catch_up(affected).await;
            Answer::CatchUp(())
        }

        Query::Feed { query, limit, searches_all } => {
            Answer::Feed(feed::entries(node, &query, limit, searches_all).await?)
        }
        Query::FeedLength {} => Answer::FeedLength(store.feed_length().await?),
        Query::LastName { worker } => Answer::LastName(store.last_name_of(&worker).await?),
        Query::WorkersLost { since } => Answer::WorkersLost(store.workers_lost(since).await?),
        Query::SpawnChoices {} => Answer::SpawnChoices(spawn_choices(node)),
        Query::Checkup { section } => {
            let snapshot = node.snapshot();
            Answer::Checkup(checkup::of_section(section, &node.settings.environment, &snapshot, &snapshot.config).await)
        }
        Query::FoundProjects {} => Answer::FoundProjects(projects::found(node).await?),
        Query::CardHistory { task, limit } => Answer::CardHistory(card_history(node, task, limit).await),

        Query::Usage { slice, steps } => {
            Answer::Usage(usage::in_their_projects(node, store.usage(&slice, &steps).await?).await?)
        }
        Query::UsageSince { start, folder, steps } => {
            let groups = store.usage_since(start, folder.as_deref(), &steps).await?;
            Answer::UsageSince(usage::in_their_projects(node, groups).await?)
        }
        Query::UsageSpan {} => Answer::UsageSpan(store.usage_span().await?),
        Query::Closings { period } => Answer::Closings(store.closings_with_more(&period).await?),
        Query::RateLimits {} => Answer::RateLimits(store.rate_limits().await?),
        Query::Stints { beads } => Answer::Stints(store.stints(&beads).await?),
        Query::Closures { since } => Answer::Closures(store.closures(since).await?),
        Query::ToolFailures { since, workspace } => {
            Answer::ToolFailures(store.tool_failures(since, workspace.as_ref().map(WorkspaceName::as_str)).await?)
        }

        Query::SettleHistory {} => {
            node.readers.history.read_again().await;
            Answer::SettleHistory(())
        }
        Query::Conversations { query, period } => {
            Answer::Conversations(conversations::list(node, query, period).await?)
        }
        Query::Conversation { id } => Answer::Conversation(conversations::details(node, &id).await?),
        Query::Transcript { reading } => Answer::Transcript(conversations::transcript(node, reading).await?),
        Query::CallsOf { thread, period, steps } => Answer::CallsOf(store.calls_of(&thread, &period, &steps).await?),
        Query::WorkerOutline { worker } => Answer::WorkerOutline(folder_of(node, &worker).await?.outline().await?),
        Query::WorkerFile { worker, path } => Answer::WorkerFile(folder_of(node, &worker).await?.file(&path).await?),

        Query::RunChoices { workspace } => Answer::RunChoices(runs::choices(node, &workspace)),
        Query::RunsWithNoLoop {} => Answer::RunsWithNoLoop(runs::with_no_loop(node)),
        Query::RunOutline { run, span } => Answer::RunOutline(runs::outline(node, &run, span).await?),
        Query::RunWork { run } => Answer::RunWork(runs::work(node, &run).await?),
        Query::RunFile { run, span, path } => Answer::RunFile(runs::file(node, &run, span, &path).await?),
        Query::RunReplay { run, attempt } => Answer::RunReplay(runs::replay(node, &run, attempt).await?),

        Query::LedgerNews { after } => {
            let mut news = store.ledger_news(&after, &node.settings.config().spending.prices.steps()).await?;
            news.groups = usage::in_their_projects(node, news.groups).await?;
            Answer::LedgerNews(news)
        }
        Query::FeedNews { after, open } => Answer::FeedNews(store.feed_news(after, &open).await?),
        // A node's own answers are never lost.
        Query::Recall { .. } => Answer::Recall(None),

        Query::GuestSurvey { project } => {
            let commits = guests().known_commits(&project).await?;
            Answer::GuestSurvey(GuestSurvey { commits, forge: machine::own_command(&node.settings.environment) })
        }
        Query::GuestUpload { job, offset, piece } => Answer::GuestUpload(guests().upload(&job, offset, &piece)?),
        Query::GuestStart { job } => {
            let worktree = guests().worktree_of(&job.id.run)?.display().to_string();
            store.add_worktree(&worktree, &job.worker, &job.task, &job.project).await?;
            Answer::GuestStart(guests().start(&job)?)
        }
        Query::GuestLook { look } => Answer::GuestLook(guests().look(&look)?),
        Query::GuestDismiss { run, project } => Answer::GuestDismiss(guests().dismiss(&run, &project).await?),
    })
}

async fn folder_of(node: &Resources, id: &WorkerId) -> Result<WorkingFolder, Refusal> {
    let snapshot = node.snapshot();
    let Some(worker) = snapshot.worker(id) else { refuse!("That worker has gone") };
    let Some(folder) = &worker.folder else { refuse!("FORGE does not know its folder") };
    let began_at = worker.process_in(&snapshot.fleet).and_then(|process| process.started_at);
    WorkingFolder::since(&node.settings.environment.variables, folder, began_at).await
}

async fn card_history(node: &Resources, task: TaskKey, limit: usize) -> Vec<Happening> {
    let Some(folder) = node.snapshot().board(&task.workspace).map(|board| board.workspace.path.clone()) else {
        return Vec::new();
    };
    forge_host::blocking(move || cards::history(folder.as_ref(), &task.id, limit)).await
}

fn spawn_choices(node: &Resources) -> SpawnChoices {
    let snapshot = node.snapshot();
    let mut workspaces: Vec<String> = snapshot.boards.iter().map(|board| board.workspace.name.to_string()).collect();
    if workspaces.is_empty() {
        workspaces
            .extend(snapshot.searched.iter().flat_map(|all| all.iter()).map(|folder| folder.display().to_string()));
    }
    let choice = |launcher: Launcher| {
        let title = launcher.agent.map_or_else(|| launcher.name.clone(), |agent| agent.title().into());
        let all = snapshot.config.accounts.choices().into_iter();
        let accounts = all.filter(|(agent, _)| Some(*agent) == launcher.agent).map(|(_, name)| name).collect();
        LauncherChoice { name: launcher.name, title, models: launcher.models, accounts }
    };
    SpawnChoices {
        launchers: launchers(&node.settings.environment, &snapshot.config).into_iter().map(choice).collect(),
        workspaces,
        running: snapshot.places_taken(&HostName::local()),
        most: snapshot.config.launching.max_workers,
        hosts: Vec::new(),
    }
}
