//! Why a card is a draft, and how it gets to be ready.

use forge_model::action::Lack;
use forge_model::format::list;
use forge_model::task::Status;
use forge_model::views::TaskDetail;
use forge_model::workspace::Tracker;

use super::{can_write, part};
use crate::prelude::*;
use crate::urls;

pub fn why_a_draft(detail: Memo<TaskDetail>) -> AnyView {
    let can_write = can_write(detail);
    let select = |detail: &TaskDetail| {
        let is_a_draft = detail.workspace.tracker == Tracker::Cards && detail.seen.status == Status::Draft;
        is_a_draft.then(|| detail.lack.clone())
    };
    let section = move |lack: Option<Lack>| {
        let reason = lack.as_ref().map_or("it has not been validated yet".into(), Lack::to_string);
        let advice = advice(lack);
        let enriching = urls::enriching(&detail.read_untracked().row.key());
        view! {
            <section class="why draft">
                <h3>"Why is this a draft?"</h3>
                <p>{format!("Because {reason}. No worker is offered a draft.")}</p>
                <p hidden=move || !can_write.get()>{advice} " Or " <a href=enriching>"have an agent fill it in"</a> "."</p>
            </section>
        }
    };
    part(detail, select, move |draft| draft.map(section).into_any())
}

fn advice(lack: Option<Lack>) -> String {
    match lack {
        Some(Lack::Texts(names)) => {
            format!("Press Edit and write its {}. Then you can validate it.", list(&names, "and"))
        }
        Some(Lack::Dependency(id)) => format!("Remove the dependency on {id}, below. Then you can validate it."),
        None => "Nothing is missing. Press Validate to make it ready.".into(),
    }
}
