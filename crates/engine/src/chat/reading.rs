//! The tools that read. Each gives what the listing of the same name does, within bounds.

use forge_chat::tools::reading::{Activity, TaskDetail, TaskQueue, WorkerStatus};
use forge_chat::tools::{Count, Reading};
use forge_model::action::Refusal;
use forge_model::activity::{Entry, FeedQuery};
use forge_model::attention::{Item, Need};
use forge_model::chat::{CardState, Cell, Findings, Table};
use forge_model::format::{counted, list, or_unknown, relative, span};
use forge_model::health::Warning;
use forge_model::ids::{TaskId, TaskKey, WorkerId};
use forge_model::live::Topic;
use forge_model::run::RunState;
use forge_model::spend::Severity;
use forge_model::task::{Cause, Root, StateFilter, TaskLink, TaskQuery, TaskRow, TaskState};
use forge_model::worker::Worker;
use forge_model::{Timestamp, refuse};

use super::names;
use crate::Engine;

pub(super) type Found = Result<Findings, Refusal>;

pub(super) fn rows(limit: Option<Count>) -> usize {
    limit.map_or(Table::USUAL_ROWS, |count| count.0)
}

/// So that nobody takes stale data for live.
pub(super) fn warnings(all: Vec<Warning>) -> impl Iterator<Item = String> {
    let more = (all.len() > 3).then(|| format!("There are {}.", counted(all.len() - 3, "more warning")));
    all.into_iter().take(3).map(|warning| format!("Warning: {}.", warning.message)).chain(more)
}

fn maybe(text: Option<impl ToString>) -> Cell {
    text.map_or_else(Cell::unknown, Cell::text)
}

fn blockers(task: &TaskRow) -> String {
    const MOST: usize = 5;
    let more = task.blocked_by.len().checked_sub(MOST).filter(|&more| more > 0).map(|more| format!("{more} more"));
    let named: Vec<String> = task.blocked_by.iter().take(MOST).map(ToString::to_string).chain(more).collect();
    if named.is_empty() { String::new() } else { list(&named, "and") }
}

fn task_cell(key: Option<TaskKey>) -> Cell {
    key.map_or_else(Cell::unknown, Cell::Task)
}

fn worker_cell(id: Option<WorkerId>, name: Option<String>) -> Cell {
    match (id, name) {
        (Some(id), Some(name)) => Cell::Worker { id, name },
        (_, name) => maybe(name),
    }
}

impl Engine {
    pub(super) async fn find_out(&self, reading: Reading) -> Found {
        let topics: &[Topic] = match reading {
            Reading::PlanStatus(_) => &[Topic::Tasks],
            Reading::TaskQueue(_) | Reading::SuggestAssignment(_) | Reading::RunStatus(_) => {
                &[Topic::Tasks, Topic::Workers]
            }
            _ => &Topic::ALL,
        };
        let engine = self.current(topics).await?;
        match reading {
            Reading::Attention(asked) => Ok(engine.who_is_in_need(rows(asked.limit)).await),
            Reading::WorkerStatus(asked) => engine.worker_status(asked).await,
            Reading::TaskQueue(asked) => engine.task_queue(asked).await,
            Reading::TaskDetail(asked) => engine.task_in_full(asked).await,
            Reading::SuggestAssignment(asked) => Ok(engine.assignments(asked.limit).await),
            Reading::CostAnalytics(asked) => engine.cost_analytics(asked).await,
            Reading::SubscriptionUsage(_) => engine.subscription_usage().await,
            Reading::Activity(asked) => engine.activity(asked).await,
            Reading::RunStatus(asked) => Ok(engine.run_status(rows(asked.limit)).await),
            Reading::PlanStatus(asked) => engine.plan_status(&asked.plan).await,
        }
    }

    async fn who_is_in_need(&self, limit: usize) -> Findings {
        let mut listing = self.attention_listing(None).await;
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
            let detail = asked.or(item.prompt.as_ref().map(|prompt| prompt.text.clone())).unwrap_or_default();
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

    async fn worker_status(&self, WorkerStatus { worker, state, limit }: WorkerStatus) -> Found {
        let (listing, snapshot) = (self.worker_listing(None).await, self.snapshot());
        let one = worker.map(|name| names::worker(&snapshot, &name).map(|worker| worker.id.clone())).transpose()?;
        let is_wanted = |worker: &&Worker| {
            one.as_ref().is_none_or(|id| *id == worker.id) && state.is_none_or(|state| state.0 == worker.state)
        };
        let wanted: Vec<&Worker> = listing.workers.iter().filter(is_wanted).collect();
        let row = |worker: &&Worker| {
            let since =
                worker.state_since.map(|since| format!(" for {}", span(since, Timestamp::now()))).unwrap_or_default();
            [
                worker_cell(Some(worker.id.clone()), Some(worker.name.clone())),
                Cell::text(format_args!("{}{since}", worker.state)),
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
            let evidence =
                format!("Its state is {}: {}.", worker.state_evidence.certainty, worker.state_evidence.reason);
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
        Ok(findings.noting(wanted.iter().filter(|_| one.is_some()).flat_map(more)).noting(warnings(listing.warnings)))
    }

    async fn task_queue(&self, asked: TaskQueue) -> Found {
        let query = TaskQuery {
            state: asked.state.map(|state| state.0).unwrap_or_default(),
            priority: asked.priority.map(|priority| priority.0),
            label: asked.label,
            workspace: asked.workspace.map(Into::into),
            search: TaskQuery::checked_search(&asked.search.unwrap_or_default()).map_err(Refusal::new)?,
            sort: asked.sort.map(|sort| sort.0).unwrap_or_default(),
            offset: 0,
            limit: Some(rows(asked.limit)),
        };
        let listing = self.task_listing(&query).await.map_err(Refusal::new)?;
        let blockers: Vec<Cell> = listing.tasks.iter().map(|task| Cell::text(blockers(task))).collect();
        let has_blockers = listing.tasks.iter().any(|task| !task.blocked_by.is_empty());
        let row = |task: TaskRow| {
            let (key, title, workspace) = (Cell::Task(task.key()), Cell::text(task.title), Cell::text(task.workspace));
            [
                key,
                title,
                Cell::text(task.priority),
                Cell::text(task.state),
                Cell::number(task.score),
                Cell::number(task.unblocks_total),
                workspace,
            ]
        };
        let columns = ["Task", "Title", "Priority", "State", "Score", "Holds up", "Workspace"];
        let mut table =
            Table { total: listing.total, ..Table::new(columns, listing.tasks.into_iter().map(row), Table::MOST_ROWS) };
        if has_blockers {
            table.columns.push("Blocked by".into());
            table.rows.iter_mut().zip(blockers).for_each(|(row, cell)| row.push(cell));
        }
        let is_review = query.state == StateFilter::Only(TaskState::Review);
        let state =
            Some(query.state).filter(|&state| state != StateFilter::All && !is_review).map(|state| format!("{state} "));
        let noun = format!(
            "{}{}task",
            state.unwrap_or_default(),
            query.priority.map(|priority| format!("{priority} ")).unwrap_or_default()
        );
        let place = if is_review { " in review" } else { "" };
        // Without these, a count of none would read as an empty queue.
        let narrowing = [
            Some(&query.search).filter(|words| !words.is_empty()).map(|words| format!(" matching \"{words}\"")),
            query.label.as_ref().map(|label| format!(" labelled {label}")),
            query.workspace.as_ref().map(|name| format!(" in {name}")),
        ];
        let narrowing: String = narrowing.into_iter().flatten().collect();
        let summary = listing.total.map_or("No tasks could be read.".into(), |total| {
            format!("{}{place}{narrowing}, by {}.", counted(total, &noun), query.sort)
        });
        Ok(Findings::new(summary).with(table).noting(self.runs_in_review(&query)).noting(warnings(listing.warnings)))
    }

    /// A tracker with no status for review has a run's task as active while its work waits for a person.
    fn runs_in_review(&self, query: &TaskQuery) -> Option<String> {
        if query.state != StateFilter::Only(TaskState::Review) {
            return None;
        }
        let snapshot = self.snapshot();
        let runs = snapshot.runs.all.iter().filter(|run| run.state == RunState::Review);
        let tasks = runs.filter_map(|run| snapshot.task_of(run));
        let ids: Vec<String> = tasks
            .filter(|task| task.state() != TaskState::Review)
            .filter(|task| query.workspace.as_ref().is_none_or(|name| *name == task.board().workspace.name))
            .map(|task| task.id().to_string())
            .collect();
        (!ids.is_empty()).then(|| format!("The work of a run waits for review on {}.", list(&ids, "and")))
    }

    async fn task_in_full(&self, TaskDetail { task, workspace }: TaskDetail) -> Found {
        let key = names::task_by_its_start(&self.snapshot(), &task, workspace.as_deref())?.key();
        let found = self.one_task(key.id.as_str(), Some(key.workspace.as_str())).await?;
        let (record, row) = (&found.task, &found.task.row);
        let beside = |id: &TaskId| Cell::Task(TaskKey { id: id.clone(), ..key.clone() });
        let linked = |how: &str, TaskLink { id, found }: &TaskLink| {
            let on_it = found.as_ref().and_then(|found| found.on_it.as_ref()).map(|who| &who.name);
            [
                Cell::text(how),
                beside(id),
                maybe(found.as_ref().map(|found| &found.title)),
                maybe(found.as_ref().map(|found| found.state)),
                maybe(on_it),
            ]
        };
        let cause = |Cause { through, root, .. }: &Cause| {
            let how = through.last().map_or("Blocked by".into(), |last| format!("Blocked, through {last}, by"));
            let other =
                |id, title: &str, state| [Cell::text(&how), id, Cell::text(title), Cell::text(state), Cell::unknown()];
            match root {
                Root::Task(link) => linked(&how, link),
                Root::Decision { id, question } => other(Cell::text(id), question, "open decision"),
                Root::Cycle(id) => other(beside(id), "Its dependencies come back to it", "cycle"),
            }
        };
        let related = &record.related;
        let direct = related
            .dependencies
            .iter()
            .filter(|link| related.why_blocked.iter().all(|cause| cause.root != Root::Task((*link).clone())));
        let lines = (related.why_blocked.iter().map(cause))
            .chain(direct.map(|link| linked("Depends on", link)))
            .chain(related.dependents.iter().map(|link| linked("Holds up", link)))
            .chain(related.children.iter().map(|link| linked("Child", link)));
        let held = match row.state {
            _ if !row.blocked_by.is_empty() => format!("It waits on {}", blockers(row)),
            TaskState::Blocked => "It was marked so by hand, and waits on no task or decision".into(),
            _ => "No task or decision blocks it".into(),
        };
        let cost =
            found.receipt.as_ref().filter(|receipt| receipt.totals.calls > 0).map(|receipt| receipt.totals.cost_text());
        let own = [
            beside(&key.id),
            Cell::text(row.priority),
            Cell::number(row.score),
            maybe(row.assignee.as_ref()),
            Cell::number(or_unknown(cost)),
            Cell::text(&key.workspace),
        ];
        let texts = [
            ("Description", &record.description),
            ("Acceptance criteria", &record.acceptance_criteria),
            ("Notes", &record.notes),
        ];
        let texts = texts
            .into_iter()
            .filter(|(_, text)| !text.trim().is_empty())
            .map(|(title, text)| format!("{title}: {}", text.trim()));
        let asks = record
            .asks
            .iter()
            .filter(|ask| ask.is_open())
            .take(5)
            .map(|ask| format!("{} asks: {} {}", ask.id, ask.asked.question, list(&ask.asked.choices(), "or")));
        let comment = record
            .comments
            .last()
            .map(|comment| format!("The last of {}: {}", counted(record.comments.len(), "comment"), comment.text));
        Ok(Findings::new(format_args!("{}, \"{}\", is {}. {held}.", key.id, Cell::text(&row.title), row.state))
            .with(Table::new(["How", "Task", "Title", "State", "On it"], lines, Table::USUAL_ROWS))
            .with(Table::new(["Task", "Priority", "Score", "Assignee", "Cost", "Workspace"], [own], 1))
            .noting(asks.chain(texts).chain(comment))
            .noting(warnings(found.warnings.clone())))
    }

    async fn assignments(&self, limit: Option<Count>) -> Findings {
        let (mut listing, snapshot) = (self.suggestion_listing(limit.map(|count| count.0)).await, self.snapshot());
        let matched = listing.suggestions.iter().filter(|one| one.worker.is_some()).count();
        listing.suggestions.truncate(limit.map_or(matched + 3, |count| count.0));
        let summary = match matched {
            _ if listing.suggestions.is_empty() => "No task is ready and free.".into(),
            0 => "No worker is idle beside a ready task. These are the best tasks to start next.".into(),
            count => format!("A task for {}, and then the next best.", counted(count, "idle worker")),
        };
        let lines = listing.suggestions.into_iter().map(|one| {
            let id = one
                .worker
                .as_ref()
                .and_then(|name| names::worker(&snapshot, name).ok())
                .map(|worker| worker.id.clone());
            [
                worker_cell(id, one.worker),
                Cell::Task(one.task.key()),
                Cell::text(one.task.title),
                Cell::text(one.reason),
            ]
        });
        Findings::new(summary)
            .with(Table::new(["Worker", "Task", "Title", "Why"], lines, Table::MOST_ROWS))
            .noting(warnings(listing.warnings))
    }

    async fn subscription_usage(&self) -> Found {
        let listing = self.budget_listing().await.map_err(Refusal::new)?;
        let row =
            |name: String, percent: Option<u32>, level: Severity, resets_at: Option<Timestamp>, detail: String| {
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
        .chain(
            listing.budgets.iter().map(|one| row(one.name.clone(), Some(one.percent), one.level, None, one.detail())),
        );
        let table = Table::new(["Limit", "Used", "Level", "Resets", "Detail"], lines, Table::USUAL_ROWS);
        let summary = if table.rows.is_empty() {
            "No budget or subscription is set, and no window is open."
        } else {
            "Subscriptions, windows and budgets."
        };
        Ok(Findings::new(summary).with(table).noting(warnings(listing.warnings)))
    }

    async fn activity(&self, asked: Activity) -> Found {
        let (limit, mut query) = (rows(asked.limit), FeedQuery::default());
        query.set("search", &asked.search.unwrap_or_default()).map_err(Refusal::new)?;
        (query.worker, query.bead, query.kind) =
            (asked.worker, asked.task.map(Into::into), asked.kind.map(|kind| kind.0));
        query.level = asked.level.map_or(query.level, |level| level.0);
        let listing = self.feed_listing(&query, limit + 1).await.map_err(Refusal::new)?;
        let (count, row) = (listing.entries.len(), |entry: Entry| {
            let text = entry.tool.as_ref().map_or(entry.text.clone(), |tool| format!("{tool}: {}", entry.text));
            let (when, task) = (Cell::text(relative(entry.at, Timestamp::now())), task_cell(entry.task()));
            [when, Cell::text(entry.level), worker_cell(entry.worker_id, entry.worker), task, Cell::text(text)]
        });
        let table =
            Table::new(["When", "Level", "Worker", "Task", "What"], listing.entries.into_iter().map(row), limit);
        let summary = if count == 0 { "The feed has nothing like that." } else { "From the feed, newest first." };
        Ok(Findings::new(summary)
            .with(Table { total: (count <= limit).then_some(count), ..table })
            .noting(warnings(listing.warnings)))
    }

    async fn run_status(&self, limit: usize) -> Findings {
        let listing = self.run_listing(None).await;
        let lines = listing.runs.iter().map(|lane| {
            let run = &lane.run;
            let cost = Cell::number(or_unknown((lane.totals.calls > 0).then(|| lane.totals.cost_text())));
            [
                Cell::text(&run.charter.id),
                task_cell(lane.task_key()),
                Cell::text(run.state),
                Cell::text(run.status()),
                cost,
            ]
        });
        let table = Table::new(["Run", "Task", "State", "Now", "Cost"], lines, limit);
        Findings::new(format_args!("{}.", counted(listing.runs.len(), "run")))
            .with(table)
            .noting(warnings(listing.warnings.clone()))
    }

    async fn plan_status(&self, plan: &str) -> Found {
        Ok(match self.store.proposal(&plan.into()).await.map_err(Refusal::new)? {
            None => refuse!("No tool has made a plan with that id"),
            Some((proposal, CardState::Waiting)) if proposal.expires_at <= Timestamp::now() => {
                Findings::new("It has expired, and nothing was done.")
            }
            Some((_, CardState::Waiting)) => Findings::new("It waits for a person."),
            Some((_, CardState::Cancelled)) => Findings::new("A person cancelled it, and nothing was done."),
            Some((_, CardState::Ended(report))) => {
                Findings::new(format_args!("A person confirmed it. Outcome: {}.", report.outcome()))
                    .noting(report.lines())
            }
        })
    }
}
