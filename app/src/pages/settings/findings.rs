//! The doctor's findings beside a section.

use forge_model::action::Refusal;
use forge_model::health::{Check, Verdict};
use forge_model::live::Topic;
use forge_model::settings::Section;

use crate::calls;
use crate::live::{from_home, live_view};
use crate::prelude::*;
use crate::ui::with_code;

pub fn findings(section: Section) -> AnyView {
    // Some checks run programs, so they are not made again for each change in the fleet.
    let topics: &[Topic] = match section {
        Section::Workspaces => &[Topic::Settings, Topic::Health, Topic::Tasks],
        Section::Hosts => &[Topic::Settings, Topic::Health, Topic::Workers],
        _ => &[Topic::Settings, Topic::Health],
    };
    live_view(topics, Signal::stored(section), calls::findings, content)
}

fn content(found: Signal<Result<Vec<Check>, Refusal>>) -> AnyView {
    let checks = move || found.get().unwrap_or_else(|cause| vec![Verdict::Problem.on("doctor", cause)]);
    view! {
        <section class="findings" aria-label="What the doctor finds" hidden=move || checks().is_empty()>
            <h3>"What the doctor finds"</h3>
            <ul>{move || checks().into_iter().map(line).collect_view()}</ul>
        </section>
    }
    .into_any()
}

fn line(Check { verdict, subject, finding, fix }: Check) -> AnyView {
    let look = match verdict {
        Verdict::Ok => "done",
        Verdict::Warning => "waiting",
        Verdict::Problem => "failed",
    };
    view! {
        <li>
            <span class="state capital" data-state=look title=verdict.to_string()><span>{subject}</span></span>
            <p>{with_code(&from_home(&finding))}</p>
            {fix.map(|fix| view! { <p class="muted">{with_code(&fix)} "."</p> })}
        </li>
    }
    .into_any()
}
