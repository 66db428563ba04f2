//! What FORGE knows of a worker, and why it believes it.

use forge_model::access::Right;
use forge_model::action::Action;
use forge_model::format::{UNKNOWN, compact, or_unknown};
use forge_model::ids::{TaskKey, WorkerId};
use forge_model::views::WorkerDetail;
use forge_model::worker::{Agent, Certainty, Evidence, Worker};

use crate::actions::{Button, Form, RemoveButton, action_button, use_actions};
use crate::live::{from_home, may, use_live};
use crate::prelude::*;
use crate::ui::{Age, Time, WorkerStateMark};
use crate::urls::TasksPlace;

/// Renders one part of the worker, and again only when that part changes.
fn part<T: Clone + PartialEq + Send + Sync + 'static>(
    worker: Memo<Option<Worker>>,
    select: fn(Worker) -> T,
    render: fn(T) -> AnyView,
) -> AnyView {
    let selected = Memo::new(move |_| worker.get().map(select));
    (move || selected.get().map(render)).into_any()
}

fn why(evidence: Option<Evidence>) -> AnyView {
    let sentence = |Evidence { certainty, reason }| match certainty {
        Certainty::Exact => reason,
        doubt => format!("{reason} ({doubt})"),
    };
    view! { <span class="why-so capital">{evidence.map(sentence)}</span> }.into_any()
}

/// Its state and its current tool. Each has one line of its own, so that nothing below them moves.
pub fn standing(worker: Memo<Option<Worker>>) -> AnyView {
    let state = part(
        worker,
        |worker| (worker.state, worker.state_since, worker.limit_ends_at, worker.state_evidence),
        |(state, since, limit_ends_at, evidence)| {
            let since = since.map(|since| view! { <span class="muted"><Age since=Some(since) /></span> });
            let ends = limit_ends_at.map(|at| view! { <span>"Resets " <Time at=Some(at) /></span> });
            view! { <p class="line"><WorkerStateMark state /> {since} {ends} {why(Some(evidence))}</p> }.into_any()
        },
    );
    let tool = part(
        worker,
        |worker| worker.tool,
        |tool| {
            match tool {
            None => view! { <p class="line muted">"No tool is running"</p> }.into_any(),
            Some(call) => view! {
                <p class="line tool"><strong>{call.name}</strong> <code>{call.argument}</code> <span class="muted"><Age since=Some(call.started_at) /></span></p>
            }
            .into_any(),
        }
        },
    );
    view! { <div class="standing">{state} {tool}</div> }.into_any()
}

pub fn facts(id: WorkerId, detail: Signal<WorkerDetail>) -> AnyView {
    let actions = use_actions();
    let closeup = use_live().closeup;
    let worker = Memo::new(move |_| detail.read().worker.clone());
    let usage = Memo::new(move |_| closeup.read().as_ref().and_then(|shown| shown.closeup.usage));
    let text = move |words: fn(Worker) -> Option<String>| Memo::new(move |_| or_unknown(worker.get().and_then(words)));
    let correct = move || {
        let WorkerDetail { worker, candidates, is_corrected, .. } = detail.get_untracked();
        actions.ask(Form::Reassociate { id: id.clone(), worker: worker.map(Box::new), candidates, is_corrected });
    };
    let bead = part(
        worker,
        |worker| (worker.task_key(), worker.bead, worker.bead_title, worker.bead_evidence),
        |(key, id, title, evidence)| {
            let href = key.map(|key| TasksPlace::default().opening(Some(key)).url());
            view! { <a class="task-link" href=href><span class="id">{or_unknown(id)}</span> " " {title}</a> {why(evidence)} }.into_any()
        },
    );
    let conversation = part(
        worker,
        |worker| (worker.conversation, worker.conversation_evidence),
        |(id, evidence)| view! { <span class="id">{or_unknown(id)}</span> {why(evidence)} }.into_any(),
    );
    let spend =
        text(|worker| worker.today.map(|today| format!("{}, {} tokens", today.cost_text(), compact(today.tokens()))));
    let branch = move || worker.get()?.branch.map(|branch| format!(" on {branch}"));
    let lacks_a_status_line = Memo::new(move |_| detail.read().lacks_a_status_line);
    let install = move || {
        lacks_a_status_line
            .get()
            .then(|| action_button("Read its status line…".into(), Action::StatusLine { is_wanted: true }))
    };
    let next_up = part(worker, |worker| (worker.id, worker.next_up), next_up);
    let cpu = move || {
        or_unknown(usage.get().and_then(|usage| usage.cpu_percent).map(|percent| format!("{percent}% of a core")))
    };
    let memory = move || {
        usage.get().map_or(UNKNOWN.into(), |usage| {
            format!("{} MB", forge_model::format::grouped(usage.memory_bytes.div_ceil(1_000_000)))
        })
    };
    view! {
        <section hidden=move || worker.read().is_none()>
            <h3>"Details" <Button label="Correct the association" on_press=correct /></h3>
            <dl class="facts">
                <dt class="wide">"Task"</dt> <dd class="wide">{bead}</dd>
                {next_up}
                <dt class="wide">"Conversation"</dt> <dd class="wide">{conversation}</dd>
                <dt class="wide">"Folder"</dt> <dd class="wide"><code>{text(folder_on_its_host)} {branch}</code></dd>
                <dt>"Agent"</dt> <dd>{text(agent_and_account)}</dd>
                <dt>"Model"</dt> <dd>{text(|worker| worker.model)}</dd>
                <dt>"CPU"</dt> <dd class="cpu">{cpu}</dd>
                <dt>"Memory"</dt> <dd class="memory">{memory}</dd>
                <dt class="wide">"Spend today"</dt> <dd class="wide">{spend}</dd>
                <dt class="wide">"Context"</dt>
                <dd class="wide quiet-buttons context">{text(|worker| Some(format!("{}% full", worker.context_percent?)))} " " {install}</dd>
            </dl>
            {more_buttons(worker)}
        </section>
    }
    .into_any()
}

/// A run's folder is the one that its work comes home to.
fn folder_on_its_host(worker: Worker) -> Option<String> {
    let folder = worker.folder?;
    let is_here = worker.host.unqualify(worker.id.as_str()).is_none();
    Some(if is_here { from_home(&folder) } else { worker.host.place(&folder) })
}

fn next_up((worker, tasks): (WorkerId, Vec<TaskKey>)) -> AnyView {
    let line = |task: &TaskKey| {
        let action = Action::CancelNextUp { worker: worker.clone(), task: task.clone() };
        let remove =
            may(Right::Act).then(|| view! { <RemoveButton label=format!("Do not give it {} next", task.id) action /> });
        view! { <span class="chip"><a class="id" href=TasksPlace::default().opening(Some(task.clone())).url()>{task.id.to_string()}</a> {remove}</span> }
    };
    let lines = tasks.iter().map(line).collect_view();
    (!tasks.is_empty())
        .then(|| view! { <dt class="wide">"Next up"</dt> <dd class="wide next-up">{lines}</dd> })
        .into_any()
}

fn more_buttons(worker: Memo<Option<Worker>>) -> AnyView {
    let actions = use_actions();
    let button = |label: &'static str, form: fn(Worker) -> Option<Form>| {
        let form = Memo::new(move |_| worker.get().filter(|one| one.run.is_none()).and_then(form));
        let is_off = Signal::derive(move || form.read().is_none());
        view! { <Button label is_off on_press=move || form.get_untracked().into_iter().for_each(|form| actions.ask(form)) /> }
    };
    view! {
        <div class="buttons more-orders">
            {button("Land…", |one| Some(Form::Land { workspace: one.folder?, branch: one.branch? }))}
            {button("Hand over…", |one| one.pane.map(|_| Form::HandOver(one.id, one.name)))}
            {button("Rename", |one| Some(Form::Rename(one.id, one.name)))}
        </div>
    }
    .into_any()
}

fn agent_and_account(worker: Worker) -> Option<String> {
    let account = worker.account.map(|name| format!(" ({name})")).unwrap_or_default();
    Some(format!("{}{account}", Agent::title(worker.agent?)))
}
