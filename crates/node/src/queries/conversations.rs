//! Answers about conversations. Which there are is in the ledger, and what they say is in the agents' logs.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use forge_agents::programs;
use forge_conversations::{Hit, Selection, excerpt};
use forge_host::files;
use forge_host::source::Mode;
use forge_model::action::Refusal;
use forge_model::conversation::{
    BeadStretch, ConversationQuery, Details, Found, Log, Reading, Stretch, StretchSource, Summary, Thread, Transcript,
};
use forge_model::ids::ConversationId;
use forge_model::peer::Observed;
use forge_model::worker::{AccountFolder, Accounts};
use forge_model::{Timestamp, refuse};
use forge_store::Store;
use forge_store::conversations::{Counted, KnownLog};
use forge_workers::launch::quoted;

use crate::machine;
use crate::resources::Resources;

/// How long a server's search waits for the index to read what is new. After that it says what is left.
const INDEX_WAIT: Duration = Duration::from_millis(500);
const ALL_TIME: Range<Timestamp> = Timestamp::MIN..Timestamp::MAX;

type Hits = HashMap<ConversationId, Option<Hit>>;

pub async fn list(node: &Resources, query: ConversationQuery, period: Range<Timestamp>) -> Result<Found, Refusal> {
    let snapshot = node.snapshot();
    let mut found = Found::default();
    let hits = if query.needs_the_index() { Some(search(node, &query, &mut found).await?) } else { None };
    let steps = snapshot.config.spending.prices.steps();
    let wanted: Option<Vec<ConversationId>> = hits.as_ref().map(|hits| hits.keys().cloned().collect());
    let counted = node.store.conversations(&period, query.bead.as_ref(), wanted.as_deref(), &steps).await?;
    let rows = counted.into_iter().map(|one| placed(one, &snapshot)).filter(|row| fits(row, &query));
    let rows: Vec<Summary> = rows.collect();
    found.total = rows.len();
    let page = rows.into_iter().skip(query.offset).take(query.limit.unwrap_or(usize::MAX)).collect();
    found.rows = described(node, page, hits.unwrap_or_default(), query.search).await?;
    Ok(found)
}

async fn search(node: &Resources, query: &ConversationQuery, found: &mut Found) -> Result<Hits, Refusal> {
    let readers = &node.readers;
    let is_building = readers.index_backlog.borrow().as_ref().is_ok_and(|&left| left > 0);
    let has_caught_up = match node.settings.mode {
        Mode::Server => !is_building && tokio::time::timeout(INDEX_WAIT, readers.index.read_again()).await.is_ok(),
        Mode::Command => {
            readers.index.read_again().await;
            true
        }
    };
    found.unindexed = readers.index_backlog.borrow().clone()?.max(usize::from(!has_caught_up));
    let index = machine::search_index(&node.settings.environment);
    let (hits, was_forgotten) = index.search(&query.search, query.file.as_deref()).await?;
    found.was_forgotten = was_forgotten;
    Ok(hits)
}

/// A worktree that has gone is in no workspace, but its bead is.
fn placed(Counted { summary, workspace_folder }: Counted, observed: &Observed) -> Summary {
    let folders = summary.folder.iter().chain(&workspace_folder);
    let workspace = folders.into_iter().find_map(|folder| observed.folders.workspace_of(folder.as_ref())).cloned();
    Summary { workspace, ..summary }
}

fn fits(row: &Summary, query: &ConversationQuery) -> bool {
    let is_inside = |folder: &String| row.folder.as_ref().is_some_and(|own| Path::new(own).starts_with(folder));
    // The workspaces that are known then are those in these folders.
    let is_within = query.within.is_empty() || row.workspace.is_some() || query.within.iter().any(is_inside);
    is_within
        && query.agent.is_none_or(|agent| row.agent == Some(agent))
        && (query.workspace.is_none() || row.workspace == query.workspace)
}

/// Of a thread that is in several files, as after a copy, the longest that is still there.
fn log_of<'a>(thread: &Thread, logs: &'a [KnownLog]) -> Option<&'a Log> {
    let own = logs.iter().filter(|known| known.log.thread == *thread && Path::new(&known.log.file).exists());
    own.max_by_key(|known| known.read.map(|read| read.size)).map(|known| &known.log)
}

/// Adds their beads, and what their logs say.
async fn described(
    node: &Resources,
    mut rows: Vec<Summary>,
    hits: Hits,
    search: String,
) -> Result<Vec<Summary>, Refusal> {
    let ids: Vec<ConversationId> = rows.iter().map(|row| row.id.clone()).collect();
    let mut beads = HashMap::<_, Vec<_>>::new();
    for (conversation, bead) in node.store.beads_of(&ids).await? {
        beads.entry(conversation).or_default().push(bead);
    }
    let mut logs = HashMap::<_, Vec<_>>::new();
    for known in node.store.conversation_logs(Some(&ids)).await? {
        logs.entry(known.log.thread.conversation.clone()).or_default().push(known);
    }
    let transcripts = node.readers.transcripts.clone();
    let describe = move || {
        let first_word =
            search.split_whitespace().find(|word| word.contains(char::is_alphanumeric)).unwrap_or_default();
        for row in &mut rows {
            let logs = logs.remove(&row.id).unwrap_or_default();
            let own = log_of(&row.id.clone().into(), &logs);
            let hit = hits.get(&row.id).and_then(Option::as_ref);
            row.beads = beads.remove(&row.id).unwrap_or_default();
            row.started_at = logs.iter().map(|known| known.log.started_at).min();
            row.has_log = own.is_some();
            row.title = own.and_then(|log| transcripts.title(log));
            row.excerpt =
                hit.and_then(|hit| excerpt(log_of(&hit.thread, &logs)?, hit.start, first_word, transcripts.scanner()));
        }
        rows
    };
    Ok(forge_host::blocking(describe).await)
}

/// The conversation with this id, or the only one whose id starts so.
async fn choose(store: &Store, typed: &str) -> Result<ConversationId, Refusal> {
    let typed = typed.trim();
    match &store.conversations_starting(typed).await?[..] {
        [first, ..] if first.as_str() == typed => Ok(first.clone()),
        [only] if !typed.is_empty() => Ok(only.clone()),
        [_, _, ..] => refuse!("Several conversations' ids start with {typed}; give more of it"),
        _ => refuse!("There is no conversation {typed}; `forge conversations` lists them"),
    }
}

pub async fn details(node: &Resources, typed: &str) -> Result<Details, Refusal> {
    let snapshot = node.snapshot();
    let ids = [choose(&node.store, typed).await?];
    let steps = snapshot.config.spending.prices.steps();
    let counted = node.store.conversations(&ALL_TIME, None, Some(&ids), &steps).await?;
    let rows = counted.into_iter().map(|one| placed(one, &snapshot)).collect();
    let Some(summary) = described(node, rows, Hits::new(), String::new()).await?.pop() else {
        refuse!("The conversation {typed} has no calls of its own");
    };
    let mut stretches = node.store.stretches(&ids).await?;
    // A fork has its parent's stretches too, and none of their calls.
    stretches.retain(|(_, one)| {
        one.source == StretchSource::Correction || one.bead.as_ref().is_some_and(|bead| summary.beads.contains(bead))
    });
    let with_its_task = |(thread, stretch): (Thread, Stretch)| {
        let task = stretch
            .bead
            .as_ref()
            .and_then(|bead| snapshot.task_in_folder(stretch.workspace_folder.as_deref(), bead.as_str()));
        let title = task.map(|task| task.record().title.clone());
        BeadStretch {
            subagent: thread.subagent,
            evidence: stretch.source.evidence(),
            task: task.map(|task| task.key()),
            title,
            stretch,
        }
    };
    let logs = node.store.conversation_logs(Some(&ids)).await?;
    let resume_command =
        log_of(&summary.id.clone().into(), &logs).and_then(|log| resume_command(log, &snapshot.accounts));
    Ok(Details { stretches: stretches.into_iter().map(with_its_task).collect(), summary, resume_command })
}

fn resume_command(log: &Log, accounts: &Accounts) -> Option<String> {
    let program = programs::of(log.agent);
    let command =
        [program.command_line().command, program.resume_argument()?, &quoted(log.thread.conversation.as_str())]
            .join(" ");
    let is_another_the_default = accounts.of(log.agent).next().is_some_and(|own| own.folder != AccountFolder::Usual);
    let command =
        match accounts.holding(log.agent, log.file.as_ref()).map(|account| &account.folder).zip(program.home()) {
            Some((AccountFolder::Given(folder), home)) => {
                format!("{}={} {command}", home.variable, quoted(&folder.to_string_lossy()))
            }
            Some((AccountFolder::Usual, home)) if is_another_the_default => {
                format!("env -u {} {command}", home.variable)
            }
            _ => command,
        };
    Some(log.folder.as_ref().map_or(command.clone(), |folder| format!("cd {} && {command}", quoted(folder))))
}

pub async fn transcript(node: &Resources, reading: Reading) -> Result<Transcript, Refusal> {
    let ids = [reading.thread.conversation.clone()];
    let logs = node.store.conversation_logs(Some(&ids)).await?;
    let mut stretches = node.store.stretches(&ids).await?;
    stretches.retain(|(thread, one)| *thread == reading.thread && reading.bead.is_some() && one.bead == reading.bead);
    let stretches: Vec<Stretch> = stretches.into_iter().map(|(_, stretch)| stretch).collect();
    let transcripts = node.readers.transcripts.clone();
    let read = move || {
        let nothing = |problem: String| Transcript { problem: Some(problem), ..Transcript::default() };
        let Some(log) = log_of(&reading.thread, &logs) else {
            return nothing(match logs.iter().find(|known| known.log.thread == reading.thread) {
                Some(known) => format!("Its log is gone; it was {}", known.log.file),
                None => "FORGE has found no log of it".into(),
            });
        };
        let mut subagents: Vec<Log> = logs.iter().rev().map(|known| known.log.clone()).collect();
        subagents.retain(|other| other.thread.subagent.is_some() && reading.thread.subagent.is_none());
        subagents.dedup_by(|a, b| a.thread == b.thread);
        let read = transcripts.read(log, Selection { reading: &reading, stretches: &stretches, subagents: &subagents });
        read.unwrap_or_else(|error| nothing(format!("{} cannot be read: {}", log.file, files::describe(&error))))
    };
    Ok(forge_host::blocking(read).await)
}
