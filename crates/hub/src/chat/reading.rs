//! The tools that read. Each gives what the listing of the same name does, within bounds.

use forge_chat::tools::reading::{Activity, WorkerStatus};
use forge_chat::tools::{Count, Reading};
use forge_model::action::Refusal;
use forge_model::activity::{Entry, FeedQuery};
use forge_model::attention::{Item, Need};
use forge_model::chat::{CardState, Cell, Findings, Table};
use forge_model::format::{counted, list, or_unknown, relative, span};
use forge_model::live::Topic;
use forge_model::spend::Severity;
use forge_model::worker::Worker;
use forge_model::{Timestamp, refuse};

use super::conversation_tools::{conversation_detail, search_conversations};
use super::names;
use super::spending::cost_analytics;
use super::tables::{Found, maybe, rows, task_cell, warnings, worker_cell};
use super::task_tools::{task_in_full, task_queue};
use crate::listings::{
    WorkerQuery, attention_listing, budget_listing, feed_listing, run_listing, suggestion_listing, worker_listing,
};
use crate::session::Session;

pub async fn find_out(session: &Session, reading: Reading) -> Found {
    let topics: &[Topic] = match reading {
        Reading::PlanStatus(_) => &[Topic::Tasks],
        Reading::TaskQueue(_) | Reading::SuggestAssignment(_) | Reading::RunStatus(_) => {
            &[Topic::Tasks, Topic::Workers]
        }
        _ => &Topic::ALL,
    };
    session.make_current(topics).await?;
    match reading {
        Reading::Attention(asked) => Ok(who_is_in_need(session, rows(asked.limit)).await),
        Reading::WorkerStatus(asked) => worker_status(session, asked).await,
        Reading::TaskQueue(asked) => task_queue(session, asked).await,
        Reading::TaskDetail(asked) => task_in_full(session, asked).await,
        Reading::SuggestAssignment(asked) => Ok(assignments(session, asked.limit).await),
        Reading::CostAnalytics(asked) => cost_analytics(session, asked).await,
        Reading::SubscriptionUsage(_) => subscription_usage(session).await,
        Reading::Activity(asked) => activity(session, asked).await,
        Reading::SearchConversations(asked) => search_conversations(session, asked).await,
        Reading::ConversationDetail(asked) => conversation_detail(session, asked).await,
        Reading::RunStatus(asked) => Ok(run_status(session, rows(asked.limit)).await),
        Reading::PlanStatus(asked) => plan_status(session, &asked.plan).await,
    }
}

async fn who_is_in_need(session: &Session, limit: usize) -> Findings {
    let mut listing = attention_listing(session, None).await;
    // As on the overview, these are suggestions and not needs.
    let idle: Vec<Item> = listing.items.extract_if(.., |item| item.kind == Need::IdleWithReadyWork).collect();
    let idle = idle.into_iter().take(5).map(|item| format!("{}.", item.title));
    let summary = match listing.items.len() {
        0 => "Nobody needs you.".into(),
        1 => "1 thing needs you.".into(),
        count => format!("{count} things need you, most urgent first."),
    };
    let row = |item: Item| {
        let asked = item
            .ask
            .as_ref()
            .map(|ask| format!("{}: {} {}", ask.id, ask.asked.question, list(&ask.asked.choices(), "or")));
        let detail = asked
            .or(item.prompt.as_ref().map(|prompt| prompt.text.clone()))
            .or(item.last_words.clone())
            .unwrap_or_default();
        let since = maybe(item.since.map(|since| span(since, Timestamp::now())));
        [
            Cell::text(&item.title),
            task_cell(item.task()),
            worker_cell(item.worker_id, item.worker),
            since,
            Cell::text(detail),
        ]
    };
    let table = Table::new(["What", "Task", "Worker", "For", "Asks"], listing.items.into_iter().map(row), limit);
    Findings::new(summary).with(table).noting(idle).noting(warnings(listing.warnings))
}

async fn worker_status(session: &Session, WorkerStatus { worker, state, host, limit }: WorkerStatus) -> Found {
    let listing = worker_listing(session, &WorkerQuery { host: host.clone(), ..WorkerQuery::default() }).await?;
    let snapshot = session.snapshot();
    let one = worker.map(|name| names::worker(&snapshot, &name).map(|worker| worker.id.clone())).transpose()?;
    let is_wanted = |worker: &&Worker| {
        one.as_ref().is_none_or(|id| *id == worker.id) && state.is_none_or(|state| state.0 == worker.state)
    };
    let wanted: Vec<&Worker> = listing.workers.iter().filter(is_wanted).collect();
    let row = |worker: &&Worker| {
        let since =
            worker.state_since.map(|since| format!(" for {}", span(since, Timestamp::now()))).unwrap_or_default();
        [
            worker_cell(Some(worker.id.clone()), Some(worker.full_name())),
            match worker.stale_since {
                Some(at) => Cell::text(format_args!("{} {}", worker.state, relative(at, Timestamp::now()))),
                None => Cell::text(format_args!("{}{since}", worker.state)),
            },
            maybe(worker.model.clone().or(worker.agent.map(|agent| agent.title().into()))),
            task_cell(worker.task_key()),
            maybe(worker.workspace.as_ref()),
            Cell::number(or_unknown(worker.today.map(|totals| totals.cost_text()))),
        ]
    };
    let more = |worker: &&Worker| {
        let tool = worker.tool.as_ref().map(|call| format!("It is in {}: {}", call.name, call.argument));
        let prompt = worker
            .prompt
            .as_ref()
            .filter(|prompt| !prompt.text.is_empty())
            .map(|prompt| format!("It asks: {}", prompt.text));
        let evidence = format!("Its state is {}: {}.", worker.state_evidence.certainty, worker.state_evidence.reason);
        [Some(evidence), worker.bead_title.as_ref().map(|title| format!("Its task: {title}")), tool, prompt]
            .into_iter()
            .flatten()
    };
    let noun = state.map_or("worker".into(), |state| format!("{} worker", state.0));
    let table = Table::new(
        ["Worker", "State", "Model", "Task", "Workspace", "Today"],
        wanted.iter().map(row),
        limit.map_or(Table::MOST_ROWS, |count| count.0),
    );
    let findings = Findings::new(format_args!("{}.", counted(wanted.len(), &noun))).with(table);
    let hosts: Vec<String> = snapshot.hosts.iter().map(|host| format!("{} ({})", host.name, host.state)).collect();
    let findings =
        findings.noting((!hosts.is_empty()).then(|| format!("The other machines: {}.", list(&hosts, "and"))));
    Ok(findings.noting(wanted.iter().filter(|_| one.is_some()).flat_map(more)).noting(warnings(listing.warnings)))
}

async fn assignments(session: &Session, limit: Option<Count>) -> Findings {
    let mut listing = suggestion_listing(session, limit.map(|count| count.0)).await;
    let snapshot = session.snapshot();
    let matched = listing.suggestions.iter().filter(|one| one.worker.is_some()).count();
    listing.suggestions.truncate(limit.map_or(matched + 3, |count| count.0));
    let summary = match matched {
        _ if listing.suggestions.is_empty() => "No task is ready and free.".into(),
        0 => "No worker is idle beside a ready task. These are the best tasks to start next.".into(),
        count => format!("A task for {}, and then the next best.", counted(count, "idle worker")),
    };
    let lines = listing.suggestions.into_iter().map(|one| {
        let id =
            one.worker.as_ref().and_then(|name| names::worker(&snapshot, name).ok()).map(|worker| worker.id.clone());
        [worker_cell(id, one.worker), Cell::Task(one.task.key()), Cell::text(one.task.title), Cell::text(one.reason)]
    });
    Findings::new(summary)
        .with(Table::new(["Worker", "Task", "Title", "Why"], lines, Table::MOST_ROWS))
        .noting(warnings(listing.warnings))
}

async fn subscription_usage(session: &Session) -> Found {
    let listing = budget_listing(session).await.map_err(Refusal::new)?;
    let row = |name: String, percent: Option<u32>, level: Severity, resets_at: Option<Timestamp>, detail: String| {
        let used = Cell::number(or_unknown(percent.map(|percent| format!("{percent}%"))));
        [
            Cell::text(name),
            used,
            maybe(percent.map(|_| level)),
            maybe(resets_at.map(|at| relative(at, Timestamp::now()))),
            Cell::text(detail),
        ]
    };
    let lines = (listing
        .subscriptions
        .iter()
        .map(|one| row(one.name.clone(), one.percent, one.level, Some(one.resets_at), one.detail())))
    .chain(
        listing
            .windows
            .iter()
            .map(|one| row(one.name(), one.percent(), one.level(), Some(one.resets_at), one.detail())),
    )
    .chain(listing.budgets.iter().map(|one| row(one.name.clone(), Some(one.percent), one.level, None, one.detail())));
    let table = Table::new(["Limit", "Used", "Level", "Resets", "Detail"], lines, Table::USUAL_ROWS);
    let summary = if table.rows.is_empty() {
        "No budget or subscription is set, and no window is open."
    } else {
        "Subscriptions, windows and budgets."
    };
    Ok(Findings::new(summary).with(table).noting(warnings(listing.warnings)))
}

async fn activity(session: &Session, asked: Activity) -> Found {
    let limit = rows(asked.limit);
    let mut query = FeedQuery::default();
    query.set("search", &asked.search.unwrap_or_default()).map_err(Refusal::new)?;
    query.worker = asked.worker;
    query.bead = asked.task.map(Into::into);
    query.kind = asked.kind.map(|kind| kind.0);
    query.level = asked.level.map_or(query.level, |level| level.0);
    let listing = feed_listing(session, &query, limit + 1).await.map_err(Refusal::new)?;
    let count = listing.entries.len();
    let row = |entry: Entry| {
        let text = entry.tool.as_ref().map_or(entry.text.clone(), |tool| format!("{tool}: {}", entry.text));
        let when = Cell::text(relative(entry.at, Timestamp::now()));
        let task = task_cell(entry.task());
        [when, Cell::text(entry.level), worker_cell(entry.worker_id, entry.worker), task, Cell::text(text)]
    };
    let table = Table::new(["When", "Level", "Worker", "Task", "What"], listing.entries.into_iter().map(row), limit);
    let summary = if count == 0 { "The feed has nothing like that." } else { "From the feed, newest first." };
    Ok(Findings::new(summary)
        .with(Table { total: (count <= limit).then_some(count), ..table })
        .noting(warnings(listing.warnings)))
}

async fn run_status(session: &Session, limit: usize) -> Findings {
    let listing = run_listing(session, None).await;
    let lines = listing.runs.iter().map(|lane| {
        let run = &lane.run;
        let cost = Cell::number(lane.totals.cost_or_unknown());
        [Cell::text(&run.spec.id), task_cell(lane.task_key()), Cell::text(run.state), Cell::text(run.status()), cost]
    });
    let table = Table::new(["Run", "Task", "State", "Now", "Cost"], lines, limit);
    Findings::new(format_args!("{}.", counted(listing.runs.len(), "run")))
        .with(table)
        .noting(warnings(listing.warnings.clone()))
}

async fn plan_status(session: &Session, plan: &str) -> Found {
    session.check_plan(&plan.into()).await?;
    Ok(match session.hub.store.proposal(&plan.into()).await.map_err(Refusal::new)? {
        None => refuse!("No tool has made a plan with that id"),
        Some((proposal, CardState::Waiting)) if proposal.expires_at <= Timestamp::now() => {
            Findings::new("It has expired, and nothing was done.")
        }
        Some((_, CardState::Waiting)) => Findings::new("It waits for a person."),
        Some((_, CardState::Cancelled)) => Findings::new("A person cancelled it, and nothing was done."),
        Some((_, CardState::Ended(report))) => {
            Findings::new(format_args!("A person confirmed it. Outcome: {}.", report.outcome())).noting(report.lines())
        }
    })
}
