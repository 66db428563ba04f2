//! Tasks, one a row.

use forge_model::Timestamp;
use forge_model::format::or_unknown;
use forge_model::health::Freshness;
use forge_model::ids::{TaskId, TaskKey};
use forge_model::report::gist;
use forge_model::task::{Branch, Ending, Kind, Score, Sort, StateFilter, TaskRow};
use forge_model::views::TasksView;

use super::notes::Nothing;
use crate::pages::selection::Selection;
use crate::prelude::*;
use crate::ui::{Age, PriorityMark, ProgressMark, Rows, StaleNotes, TaskStateMark, Time};
use crate::urls::TasksPlace;

const MOST_LABELS: usize = 3;
/// Deeper rows are indented no further.
const DEEPEST_INDENT: usize = 6;

#[derive(Debug, Clone, PartialEq)]
struct Line {
    row: TaskRow,
    branch: Option<Branch>,
    is_stale: bool,
}

/// What all the rows of a table have in common.
#[derive(Clone, Copy)]
struct Setting {
    place: Signal<TasksPlace>,
    selection: Option<Selection<TaskKey>>,
    by_update: bool,
    /// It lists only finished tasks, of which a score and what they block say nothing.
    is_of_done: bool,
    is_excerpt: bool,
}

/// An excerpt is part of another page, so its headings do not sort.
#[component]
pub fn TaskTable(
    #[prop(into)] view: Signal<TasksView>,
    place: Signal<TasksPlace>,
    #[prop(optional)] is_excerpt: bool,
    #[prop(optional)] selection: Option<Selection<TaskKey>>,
) -> impl IntoView {
    let rows = Memo::new(move |_| {
        let view = view.read();
        let line = |(index, row): (usize, &TaskRow)| Line {
            row: row.clone(),
            branch: view.branches.get(index).copied(),
            is_stale: view
                .workspaces
                .iter()
                .any(|known| known.name == row.workspace && known.freshness != Freshness::Live),
        };
        view.list.rows.iter().enumerate().map(line).collect::<Vec<_>>()
    });
    let can_pick = Memo::new(move |_| view.read().workspaces.iter().any(|known| known.writer.can_write()));
    let selection = move || selection.filter(|_| can_pick.get());
    let by_update = Memo::new(move |_| place.read().query.sort == Sort::Updated);
    let is_of_done = Memo::new(move |_| place.read().query.state == StateFilter::DONE);
    let heading = move |title: &'static str, sort: Sort| {
        let href = move || (!is_excerpt).then(|| place.get().filtered(|query| query.sort = sort).url());
        view! { <a href=href class:sorted=move || !is_excerpt && place.read().query.sort == sort>{title}</a> }
    };
    let cells = move |line: Line| {
        cells(
            line,
            Setting {
                place,
                selection: selection(),
                by_update: by_update.get(),
                is_of_done: is_of_done.get(),
                is_excerpt,
            },
        )
    };
    let is_one_workspace = move || view.read().workspaces.len() == 1 || place.read().query.workspace.is_some();
    // In a few steps, so that live data seldom moves the column.
    let id_length = move || match rows.read().iter().map(|line| line.row.id.as_str().chars().count()).max() {
        None | Some(..=11) => "short",
        Some(12..=16) => "medium",
        Some(_) => "long",
    };
    let matches = Signal::derive(move || {
        let is_a_match = |line: &&Line| line.branch.is_none_or(|branch| branch.is_a_match);
        rows.read().iter().filter(is_a_match).map(|line| line.row.key()).collect()
    });
    view! {
        <StaleNotes workspaces=Signal::derive(move || view.read().workspaces.clone()) />
        <Show when=move || !rows.read().is_empty() fallback=move || view! { <Nothing view place /> }>
            <div class="table-frame">
                <table class="table tasks" data-ids=id_length class:finished=is_of_done class:excerpt=is_excerpt class:one-workspace=is_one_workspace class:tree=move || !view.read().branches.is_empty()>
                    <thead>
                        <tr>
                            {move || selection().map(|selection| view! { <th class="pick">{selection.checkbox("Select all".into(), matches)}</th> })}
                            <th class="rank">{heading("Pri", Sort::Priority)}</th>
                            <th class="key">"ID"</th>
                            <th class="title">"Title"</th>
                            <th class="status">{move || if is_of_done.get() { "Outcome" } else { "State" }}</th>
                            <th class="assignee">"Assignee"</th>
                            <th class="workspace">"Workspace"</th>
                            <th class="blocks number">{heading("Blocks", Sort::Blockers)}</th>
                            <th class="age number">
                                {move || match (by_update.get(), is_of_done.get()) {
                                    (true, _) => heading("Updated", Sort::Updated),
                                    (false, true) => heading("Closed", Sort::Closed),
                                    (false, false) => heading("Age", Sort::Age),
                                }}
                            </th>
                            <th class="score number">{move || if is_of_done.get() { "Cost".into_any() } else { heading("Score", Sort::Score).into_any() }}</th>
                        </tr>
                    </thead>
                    <Rows rows key=|line: &Line| line.row.key() cells selected=Signal::derive(move || place.get().open) />
                </table>
            </div>
        </Show>
    }
}

fn cells(Line { row, branch, is_stale }: Line, setting: Setting) -> AnyView {
    let Setting { place, selection, by_update, is_of_done, is_excerpt } = setting;
    let key = row.key();
    let pick = selection.map(|selection| {
        view! { <td class="pick">{selection.checkbox(format!("Select {}", key.id), Signal::stored(vec![key.clone()]))}</td> }
    });
    let twig = branch.map(|branch| twig(&row, branch, place));
    let href = move || place.get().opening(Some(key.clone())).url();
    let kind = (row.kind != Kind::Task).then(|| view! { <span class="chip kind">{row.kind.to_string()}</span> });
    let waits = waits(&row.waits_on(), row.deferred_until);
    let labels = row
        .labels
        .into_iter()
        .take(MOST_LABELS)
        .map(|label| view! { <span class="chip">{label}</span> })
        .collect_view();
    let learned = (!row.reasons.is_empty()).then(|| row.reasons.join(", "));
    let reason = gist(row.close_reason.as_deref()).filter(|_| is_of_done).or(learned);
    let after_the_title = match reason {
        Some(reason) => view! { <span class="reason" title=reason.clone()>{reason.clone()}</span> }.into_any(),
        None => view! { <span class="chips">{kind} {waits} {labels}</span> }.into_any(),
    };
    let state = match row.outcome {
        Some(Ending::Dropped) => {
            view! { <span class="state" data-state="draft"><span>"Dropped"</span></span> }.into_any()
        }
        _ => view! { <TaskStateMark state=row.state status=row.status /> }.into_any(),
    };
    let since = match (by_update, is_of_done) {
        (true, _) => row.updated_at,
        (false, true) => row.closed_at,
        (false, false) => row.created_at,
    };
    let figure = match is_of_done {
        true => or_unknown(row.totals.map(|totals| totals.cost_text())).into_any(),
        false => view! { <ScoreBar score=row.score_parts /> }.into_any(),
    };
    view! {
        {pick}
        <td class="rank"><PriorityMark priority=row.priority /></td>
        <td class="key id" title=row.id.to_string()>{row.id.to_string()}</td>
        <th scope="row" class="title" class:stale=is_stale>
            <div class="line" data-depth=branch.map(|branch| branch.depth.min(DEEPEST_INDENT))>
                {twig}
                <a class="row-link" href=href data-noscroll=(!is_excerpt).then_some("")>
                    {if row.title.is_empty() { "(no title)".into() } else { row.title }}
                </a>
                {row.progress.map(|progress| view! { <ProgressMark progress /> })}
                {after_the_title}
            </div>
        </th>
        <td class="status">{state}</td>
        <td class="assignee" class:nothing=row.assignee.is_none()>{or_unknown(row.assignee.clone())}</td>
        <td class="workspace">{row.workspace.to_string()}</td>
        <td class="blocks number" class:nothing=row.blocks == 0>{row.blocks}</td>
        <td class="age number"><Age since /></td>
        <td class="score number">{figure}</td>
    }
    .into_any()
}

/// What holds a task, in a few words.
pub fn waits(blocked_by: &[TaskId], deferred_until: Option<Timestamp>) -> Option<AnyView> {
    let words = match (blocked_by, deferred_until) {
        ([], None) => return None,
        ([], until) => view! { "returns " <Time at=until /> }.into_any(),
        ([only], _) => format!("waits on {only}").into_any(),
        ([first, more @ ..], _) => format!("waits on {first} +{}", more.len()).into_any(),
    };
    Some(view! { <span class="waits">{words}</span> }.into_any())
}

/// The link that folds a row of the tree, or the room that it would take.
fn twig(row: &TaskRow, branch: Branch, place: Signal<TasksPlace>) -> AnyView {
    if !branch.has_rows {
        return view! { <span class="twig"></span> }.into_any();
    }
    let key = StoredValue::new(row.key());
    let is_open = move || (!place.read().folded.contains(&key.read_value())).to_string();
    let href = move || place.get().toggling(&key.read_value()).url();
    view! { <a class="twig" href=href data-noscroll aria-expanded=is_open aria-label=format!("Children of {}", row.id)></a> }.into_any()
}

/// The four parts end to end, then their total.
#[component]
fn ScoreBar(score: Score) -> impl IntoView {
    let Score { priority, blockers, age, labels } = score;
    let mut start = 0;
    let parts = [priority, blockers, age, labels].map(|points| {
        let x = start;
        start += u16::from(points);
        view! { <rect x=x width=points.saturating_sub(2) height="1"></rect> }
    });
    view! {
        <span class="score-bar" tabindex="-1" data-tip=format!("Priority {priority} + blocks {blockers} + age {age} + labels {labels}")>
            <svg viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true">{parts}</svg>
            <span>{score.total()}</span>
        </span>
    }
}
