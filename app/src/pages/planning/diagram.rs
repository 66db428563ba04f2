//! The proposed tasks as a graph. Pressing one goes to it in the list.

use forge_model::graph::{Drawing, Line, NODE_HEIGHT, NODE_WIDTH, Placed};

use crate::dom;
use crate::pages::graph::definitions;
use crate::prelude::*;

/// Wider ones keep their size and scroll, since their text would be too small.
const WIDEST_THAT_SHRINKS: i32 = 1_400;

pub fn diagram(drawing: &Drawing) -> AnyView {
    let line = |line: &Line| view! { <path class="arrow" data-look="waiting" d=line.path.clone() marker-end="url(#arrow-waiting)"></path> };
    let Drawing { width, height, .. } = *drawing;
    view! {
        <div class="plan-graph" class:shrinks={width <= WIDEST_THAT_SHRINKS} role="group" aria-label="Which task waits for which" tabindex="0">
            <svg viewBox=format!("0 0 {width} {height}") width=width height=height>
                {definitions()}
                {drawing.lines.iter().map(line).collect_view()}
                {drawing.nodes.iter().enumerate().map(node).collect_view()}
            </svg>
        </div>
    }
    .into_any()
}

fn node((place, Placed { node, x, y }): (usize, &Placed)) -> AnyView {
    let go_to_it = move |_| dom::all(&format!("#proposed-{place}")).iter().for_each(|task| task.scroll_into_view());
    view! {
        <foreignObject x=*x y=*y width=NODE_WIDTH height=NODE_HEIGHT>
            <button type="button" data-harmless title=node.title.clone() on:click=go_to_it>
                <span class="id">{node.key.id.to_string()}</span> " " <span>{node.title.clone()}</span>
            </button>
        </foreignObject>
    }
    .into_any()
}
