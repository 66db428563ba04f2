//! One node: its id and state, two lines of title, and on its lower edge its worker and its fold button.

use forge_model::graph::{NODE_HEIGHT, NODE_WIDTH, Node, NodeKind, Placed};
use forge_model::task::TaskState;
use web_sys::{FocusEvent, MouseEvent};

use crate::prelude::*;
use crate::ui::state_title;
use crate::urls::{GraphPlace, use_go};

/// SVG does not wrap or measure text, so these are in characters of usual width.
const ID_LENGTH: usize = 18;
const LARGE_ID_LENGTH: usize = 11;
const WORKER_LENGTH: usize = 20;
const PILL_CHARACTER: i32 = 6;
const INSET: i32 = 12;
/// The room for a line of the title, in pixels.
const LINE_WIDTH: i32 = NODE_WIDTH - INSET - 8;

/// `reveal` brings the node on screen.
pub fn node(
    placed: Memo<Placed>,
    place: Signal<GraphPlace>,
    was_a_drag: Callback<(), bool>,
    reveal: Callback<()>,
) -> AnyView {
    let go = use_go();
    let node = Memo::new(move |_| placed.read().node.clone());
    let is_folded = move || node.read().hidden > Some(0);
    let toggled = move || place.get().folding(&node.read().key, !is_folded()).url();
    let href = move || match node.read().kind {
        NodeKind::Task { .. } => Some(place.get().opening(Some(node.read().key.clone())).url()),
        NodeKind::Rest => Some(toggled()),
        NodeKind::Missing | NodeKind::External | NodeKind::Unknown => None,
    };
    // The router follows only HTML's links by itself.
    let follow = move |event: MouseEvent, url: Option<String>| {
        if !(event.ctrl_key() || event.meta_key() || event.shift_key()) {
            event.prevent_default();
            let is_by_key = event.detail() == 0;
            if let Some(url) = url
                && (is_by_key || !was_a_drag.run(()))
            {
                go.run((url, false));
            }
        }
    };
    let reveal_for_keys = move |event: FocusEvent| {
        if event_target::<web_sys::Element>(&event).matches(":focus-visible").unwrap_or(false) {
            reveal.run(());
        }
    };
    let fold_label = move || match node.read().hidden {
        Some(hidden @ 1..) => format!("Unfold {}, +{hidden}", name(&node.read())),
        _ => format!("Fold {}", name(&node.read())),
    };
    let fold_text =
        move || node.read().hidden.filter(|&hidden| hidden > 0).map_or("Fold".into(), |hidden| format!("+{hidden}"));
    let can_fold = Memo::new(move |_| node.read().hidden.is_some());
    let fold = move || {
        view! {
            <g class="fold">
                <a href=toggled aria-label=fold_label on:click=move |event| follow(event, Some(toggled()))>
                    <rect x=INSET y=NODE_HEIGHT - 6 width="44" height="17" rx="8.5"></rect>
                    <text x=INSET + 22 y=NODE_HEIGHT + 6>{fold_text}</text>
                </a>
            </g>
        }
    };
    view! {
        <g
            class="node"
            class:critical=move || node.read().is_critical
            class:cycle=move || node.read().in_cycle
            class:found=move || node.read().is_match
            class:outside=move || node.read().is_outside
            class:folded=is_folded
            class:open=move || place.read().open.as_ref() == Some(&node.read().key)
            data-id=move || node.read().key.id.to_string()
            data-kind=move || kind(&node.read().kind)
            transform=move || format!("translate({} {})", placed.read().x, placed.read().y)
            on:focusin=reveal_for_keys
        >
            // The macro takes `<a>` for SVG's only when it is an only child.
            <g><a href=href on:click=move |event| follow(event, href())>{move || face(node.get())}</a></g>
            {move || can_fold.get().then(fold)}
        </g>
    }
    .into_any()
}

fn kind(kind: &NodeKind) -> String {
    match kind {
        NodeKind::Task { state, .. } => state.to_string(),
        NodeKind::Missing => "missing".into(),
        NodeKind::External | NodeKind::Unknown => "external".into(),
        NodeKind::Rest => "rest".into(),
    }
}

fn name(node: &Node) -> &str {
    if node.kind == NodeKind::Rest { node.key.workspace.as_str() } else { node.key.id.as_str() }
}

fn standing(node: &Node) -> String {
    match &node.kind {
        _ if node.in_cycle => "In a cycle".into(),
        NodeKind::Task { state: TaskState::Ready, progress: Some(progress), .. } if node.hidden.is_some() => {
            format!("{}/{} done", progress.done, progress.total)
        }
        NodeKind::Task { state, .. } => state_title(*state).into(),
        NodeKind::Missing => "Missing".into(),
        NodeKind::External => "External".into(),
        NodeKind::Unknown => "Unknown".into(),
        NodeKind::Rest => String::new(),
    }
}

fn summary(node: &Node) -> String {
    let mut facts = vec![format!("{} {}", name(node), node.title), standing(node)];
    if let NodeKind::Task { priority, on_it, .. } = &node.kind {
        facts.push(format!("{priority} in {}", node.key.workspace));
        facts.extend(on_it.as_ref().map(|on_it| format!("With {}", on_it.name)));
    }
    facts.extend(node.is_critical.then(|| "On the critical path".into()));
    facts.retain(|fact| !fact.is_empty());
    facts.join(". ")
}

fn face(node: Node) -> AnyView {
    let [first, second] = two_lines(&node.title);
    let (on_it, progress) = match &node.kind {
        NodeKind::Task { on_it, progress, .. } => (on_it.clone(), *progress),
        _ => (None, None),
    };
    let worker = on_it.map(|on_it| {
        let name = tail(&on_it.name, WORKER_LENGTH);
        let width = name.chars().count() as i32 * PILL_CHARACTER + 16;
        view! {
            <g class="worker" class:in-need=on_it.state.is_some_and(|state| state.needs_a_person())>
                <rect x=NODE_WIDTH - 8 - width y=NODE_HEIGHT - 6 width=width height="15" rx="7.5"></rect>
                <text x=NODE_WIDTH - 8 - width / 2 y=NODE_HEIGHT + 5>{name}</text>
            </g>
        }
    });
    let done = progress.map(|progress| (NODE_WIDTH as usize - 12) * progress.done / progress.total);
    view! {
        <g>
            {leptos::svg::title().child(summary(&node))}
            <rect class="sheet" x="4" y="-4" width=NODE_WIDTH height=NODE_HEIGHT rx="6"></rect>
            <rect class="box" width=NODE_WIDTH height=NODE_HEIGHT rx="6"></rect>
            {done.map(|width| view! { <rect class="done" x="6" y="1" width=width height="2"></rect> })}
            <g clip-path="url(#node-text)">
                <text class="name" x=INSET y="17">{tail(name(&node), ID_LENGTH)}</text>
                <text class="standing" x=NODE_WIDTH - 10 y="17">{standing(&node)}</text>
                <text class="words" x=INSET y="33">{first}</text>
                <text class="words" x=INSET y="48">{second}</text>
                <text class="large" x=NODE_WIDTH / 2 y="40">{short_id(name(&node))}</text>
            </g>
            {worker}
        </g>
    }
    .into_any()
}

/// Without its prefix, if it does not fit with it.
fn short_id(id: &str) -> String {
    let own_part = match id.split_once('-') {
        Some((_, own)) if id.len() > LARGE_ID_LENGTH => own,
        _ => id,
    };
    tail(own_part, LARGE_ID_LENGTH)
}

/// Ids and workers' names differ at their ends.
fn tail(text: &str, length: usize) -> String {
    let count = text.chars().count();
    if count <= length {
        text.into()
    } else {
        ['…'].into_iter().chain(text.chars().skip(count - length + 1)).collect()
    }
}

/// About how many pixels a character of a title takes in DejaVu Sans, the widest of the usual system fonts.
fn width(character: char) -> i32 {
    match character {
        ' ' | 'i' | 'j' | 'l' | 'I' | 'J' | 'f' | '.' | ',' | ':' | ';' | '\'' | '/' | '-' => 4,
        'r' | 't' | '(' | ')' | '[' | ']' => 5,
        'm' | 'M' | 'W' | '@' | '%' | '—' | '…' | '\u{2e80}'.. => 12,
        'w' | '<' | '>' | '#' | '+' | '=' | '&' | '→' | '×' => 10,
        'c' | 'e' | 'k' | 'o' | 's' | 'v' | 'x' | 'y' | 'z' => 7,
        capital if capital.is_uppercase() => 9,
        _ => 8,
    }
}

/// Breaks after a word where it can.
fn two_lines(title: &str) -> [String; 2] {
    let fitting = |text: &str, room: i32| {
        let mut used = 0;
        let overflows = |&(_, character): &(usize, char)| {
            used += width(character);
            used > room
        };
        text.char_indices().find(overflows).map(|(end, _)| end)
    };
    let Some(end) = fitting(title, LINE_WIDTH) else { return [title.into(), String::new()] };
    let space = if title[end..].starts_with(' ') { Some(end) } else { title[..end].rfind(' ') };
    let (first, rest) = title.split_at(space.filter(|&space| space > end / 2).unwrap_or(end));
    let rest = rest.trim_start();
    let cut = fitting(rest, LINE_WIDTH).and(fitting(rest, LINE_WIDTH - width('…')));
    [first.into(), cut.map_or_else(|| rest.into(), |end| format!("{}…", rest[..end].trim_end()))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_breaks_between_words_and_ends_in_an_ellipsis() {
        assert_eq!(two_lines("Round the totals"), ["Round the totals", ""]);
        let long = "Totals are a cent off when VAT is rounded per line and not once on the sum";
        assert_eq!(two_lines(long), ["Totals are a cent off when VAT", "is rounded per line and not o…"]);
        assert_eq!(two_lines(&"税".repeat(20)), ["税".repeat(16), "税".repeat(4)]);
    }

    #[test]
    fn a_line_holds_fewer_wide_characters_than_narrow_ones() {
        assert_eq!(two_lines("Export the monthly report as CSV"), ["Export the monthly report as", "CSV"]);
        assert_eq!(two_lines("Fill in its title if it is still unset"), ["Fill in its title if it is still unset", ""]);
    }
}
