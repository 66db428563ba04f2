//! One conversation, beside the list: its beads, its cost, and its messages.

use forge_model::action::Refusal;
use forge_model::conversation::{BeadStretch, Details, StretchSource};
use forge_model::format::{compact, counted, or_unknown};
use forge_model::ids::ConversationId;
use forge_model::live::Topic;
use forge_model::worker::Agent;

use super::place::{ConversationsPlace, ReaderPlace};
use super::reader::reader;
use super::table::title_of;
use crate::actions::{Form, form_button};
use crate::calls;
use crate::live::{from_home, live_view};
use crate::prelude::*;
use crate::ui::Time;
use crate::urls::{TasksPlace, use_go};

pub fn panel(id: ConversationId, place: Signal<ConversationsPlace>) -> AnyView {
    let go = use_go();
    // Memos go with the panel. What read `place` itself would still be run as the panel closes.
    let shown = Memo::new(move |_| place.get().reader).into();
    let show = Callback::new(move |reader: ReaderPlace| {
        let now = place.get_untracked();
        // Each letter that is typed is not a step for Back.
        let replace = !now.reader.find.is_empty() && now.reader.find != reader.find;
        go.run((ConversationsPlace { reader, ..now }.url(), replace));
    });
    let closed = Memo::new(move |_| place.get().opening(None).url()).into();
    view! {
        <aside class="detail conversation" aria-label="Conversation">
            {live_view(&[Topic::Costs, Topic::Tasks], Signal::stored(id.clone()), calls::conversation, move |details| heading(details, closed))}
            {reader(id.into(), None, shown, show)}
        </aside>
    }
    .into_any()
}

fn heading(found: Signal<Result<Details, Refusal>>, closed: Signal<String>) -> AnyView {
    let title =
        Memo::new(move |_| found.read().as_ref().map_or("Conversation".into(), |details| title_of(&details.summary)));
    let summary = move || match found.get() {
        Ok(Details { summary, .. }) => {
            let beads = match &summary.beads[..] {
                [] => "no task".into(),
                [only] => only.to_string(),
                several => counted(several.len(), "task"),
            };
            let agent = summary.agent.map(|agent| Agent::title(agent).to_owned());
            [agent, summary.workspace.map(|name| name.to_string()), Some(beads), Some(summary.totals.cost_text())]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" · ")
        }
        Err(cause) => cause.to_string(),
    };
    let about = Memo::new(move |_| {
        let Details { summary, resume_command, .. } = found.get().ok()?;
        Some((summary.id, summary.folder, summary.started_at, resume_command))
    });
    let facts = move || {
        let (id, folder, started_at, resume_command) = about.get()?;
        Some(view! {
            <dt class="wide">"Started"</dt> <dd class="wide"><Time at=started_at /></dd>
            <dt class="wide">"Folder"</dt> <dd class="wide"><code>{or_unknown(folder.as_deref().map(from_home))}</code></dd>
            <dt class="wide">"Id"</dt> <dd class="wide"><span class="id">{id.to_string()}</span></dd>
            {resume_command.map(|command| view! { <dt class="wide">"Resume"</dt> <dd class="wide"><code class="to-copy">{command}</code></dd> })}
        })
    };
    let usage = move || {
        let totals = found.read().as_ref().ok()?.summary.totals;
        Some(format!("{} in {}", compact(totals.tokens()), counted(totals.calls as usize, "call")))
    };
    let stretches = Memo::new(move |_| {
        found.get().ok().map(|details| (details.summary.id, details.summary.workspace, details.stretches))
    });
    let beads = move || {
        let (conversation, workspace, all) = stretches.get()?;
        let is_corrected = all.iter().any(|one| one.stretch.source == StretchSource::Correction);
        let form = |stretch: Option<BeadStretch>| Form::CorrectStretch {
            conversation: conversation.clone(),
            workspace: workspace.clone(),
            stretch: stretch.map(Box::new),
            is_corrected,
        };
        let lines = all.iter().map(|one| stretch(one.clone(), form(Some(one.clone())))).collect_view();
        Some(view! {
            <ul class="stretches">
                {lines}
                <li><span class="muted">{all.is_empty().then_some("Its log names no task that it worked on.")}</span> {form_button("Set for all of it…".into(), form(None))}</li>
            </ul>
        })
    };
    view! {
        <header>
            <h2>{title}</h2>
            <a class="close" href=closed data-noscroll aria-label="Close"></a>
        </header>
        <details class="file about-it">
            <summary>{summary}</summary>
            <dl class="facts">
                <dt class="wide">"Tasks"</dt> <dd class="wide">{beads}</dd>
                <dt class="wide">"Tokens"</dt> <dd class="wide">{usage}</dd>
                {facts}
            </dl>
        </details>
    }
    .into_any()
}

fn stretch(BeadStretch { stretch, subagent, evidence, task, title }: BeadStretch, form: Form) -> AnyView {
    let href = task.map(|key| TasksPlace::default().opening(Some(key)).url());
    let whose = if subagent.is_some() { ", in a subagent" } else { "" };
    view! {
        <li>
            <span>
                <a class="task-link" href=href><span class="id">{stretch.bead.map_or("No task".into(), |bead| bead.to_string())}</span> " " {title}</a>
                <span class="why-so">{format!("{}{whose} ({})", evidence.reason, evidence.certainty)}</span>
            </span>
            {form_button("Correct…".into(), form)}
        </li>
    }
    .into_any()
}
