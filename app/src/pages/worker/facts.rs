//! What FORGE knows of a worker, and why it believes it.

use forge_model::format::{UNKNOWN, compact, or_unknown};
use forge_model::ids::WorkerId;
use forge_model::views::WorkerDetail;
use forge_model::worker::{Agent, Certainty, Evidence, Worker};

use crate::actions::{Button, Form, use_actions};
use crate::live::{from_home, use_live};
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
    let branch = move || detail.read().branch.as_ref().map(|branch| format!(" on {branch}"));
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
                <dt class="wide">"Conversation"</dt> <dd class="wide">{conversation}</dd>
                <dt class="wide">"Folder"</dt> <dd class="wide"><code>{text(|worker| worker.folder.as_deref().map(from_home))} {branch}</code></dd>
                <dt>"Agent"</dt> <dd>{text(agent_and_account)}</dd>
                <dt>"Model"</dt> <dd>{text(|worker| worker.model)}</dd>
                <dt>"CPU"</dt> <dd class="cpu">{cpu}</dd>
                <dt>"Memory"</dt> <dd class="memory">{memory}</dd>
                <dt class="wide">"Spend today"</dt> <dd class="wide">{spend}</dd>
            </dl>
        </section>
    }
    .into_any()
}

fn agent_and_account(worker: Worker) -> Option<String> {
    let account = worker.account.map(|name| format!(" ({name})")).unwrap_or_default();
    Some(format!("{}{account}", Agent::title(worker.agent?)))
}
