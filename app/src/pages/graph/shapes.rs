//! All that is drawn besides the nodes.

use forge_model::format::shorten;
use forge_model::graph::{Drawing, GroupFrame, Line, Look, NODE_HEIGHT, NODE_WIDTH};

use crate::prelude::*;
use crate::urls::GraphPlace;

pub fn definitions() -> impl IntoView {
    let arrow = |look: Look| {
        view! {
            <marker id=format!("arrow-{look}") data-look=look.to_string() markerUnits="userSpaceOnUse" markerWidth="8" markerHeight="10" refX="2" refY="5" orient="auto">
                <path d="M0 0L8 5L0 10z"></path>
            </marker>
        }
    };
    view! {
        <defs>
            <clipPath id="node-text"><rect width=NODE_WIDTH - 6 height=NODE_HEIGHT></rect></clipPath>
            {[Look::Satisfied, Look::Waiting, Look::Critical, Look::Cycle].map(arrow)}
        </defs>
    }
}

pub fn frame(GroupFrame { heading, x, y, width, height }: GroupFrame) -> impl IntoView {
    const CHARACTER_WIDTH: i32 = 8;
    let heading = heading.map(|heading| shorten(&heading, (width / CHARACTER_WIDTH).unsigned_abs() as usize));
    view! {
        <g class="frame">
            <rect x=x y=y width=width height=height rx="10"></rect>
            <text x=x + 12 y=y + 23>{heading}</text>
        </g>
    }
}

/// The lines of the open task stand out.
pub fn lines(drawing: Memo<Drawing>, place: Signal<GraphPlace>) -> impl IntoView {
    let lines = Memo::new(move |_| drawing.read().lines.clone());
    let open = Memo::new(move |_| {
        drawing.read().nodes.iter().position(|placed| Some(&placed.node.key) == place.read().open.as_ref())
    });
    move || {
        let line = |line: Line| {
            let is_near = [Some(line.from), Some(line.to)].contains(&open.get());
            let arrow = format!("url(#arrow-{})", line.look);
            view! { <path class="arrow" class:across=line.is_across class:near=is_near data-look=line.look.to_string() d=line.path marker-end=arrow></path> }
        };
        lines.get().into_iter().map(line).collect_view()
    }
}

/// It names only the kinds of line that are there.
pub fn key_to_lines(drawing: &Drawing) -> impl IntoView + use<> {
    let has = |look| drawing.lines.iter().any(|line| line.look == look);
    let entries = [
        (has(Look::Waiting), "waiting", "Blocks"),
        (has(Look::Critical), "critical", "Critical path"),
        (has(Look::Cycle), "cycle", "Cycle"),
        (has(Look::Satisfied), "satisfied", "Finished"),
        (drawing.lines.iter().any(|line| line.is_across), "across", "From another workspace"),
    ];
    let entry = |(_, look, words): (bool, &'static str, &'static str)| view! { <li data-look=look>{words}</li> };
    view! { <ul class="line-key">{entries.into_iter().filter(|entry| entry.0).map(entry).collect_view()}</ul> }
}
