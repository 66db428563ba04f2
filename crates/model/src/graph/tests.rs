use std::sync::Arc;

use proptest::prelude::*;

use super::*;
use crate::task::testing::{NOW, any_tasks, board_at, seeded, task, tasks};
use crate::task::{Kind, Task};
use crate::worker::Crew;
use crate::workspace::Tracker;

fn key(id: &str) -> TaskKey {
    TaskKey { workspace: "shop".into(), id: id.into() }
}

fn draw(tasks: Vec<Task>, query: &GraphQuery) -> Scene {
    let other = board_at("api", Tracker::Br, vec![task("api-1")], NOW);
    let scope = if query.scope == Scope::Everything { Scope::Workspace("shop".into()) } else { query.scope.clone() };
    let boards = [board_at("shop", Tracker::Br, tasks, NOW), other].map(Arc::new);
    let boards = crate::task::across::join(&boards);
    scene(&boards, &Crew::new(&[]), &GraphQuery { scope, ..query.clone() })
}

/// Nodes as `ID`, with `+N` for what is folded in, `?` if missing and `~` if outside; arrows as `FROM>TO LOOK`.
#[track_caller]
fn check(specs: &str, query: GraphQuery, nodes: &str, arrows: &[&str]) {
    let scene = draw(tasks(specs), &query);
    let node = |node: &Node| {
        let hidden = node.hidden.filter(|&count| count > 0).map_or(String::new(), |count| format!("+{count}"));
        let marks = [(node.kind == NodeKind::Missing, "?"), (node.is_outside, "~")];
        format!("{}{hidden}{}", node.key.id, marks.map(|(is_so, mark)| if is_so { mark } else { "" }).concat())
    };
    let arrow = |arrow: &Arrow| {
        let across = if arrow.is_across { " across" } else { "" };
        format!("{}>{} {}{across}", scene.nodes[arrow.from].key.id, scene.nodes[arrow.to].key.id, arrow.look)
    };
    assert_eq!(scene.nodes.iter().map(node).collect::<Vec<_>>().join(" "), nodes);
    assert_eq!(scene.arrows.iter().map(arrow).collect::<Vec<_>>(), arrows);
}

#[test]
fn finished_work_is_hidden_unless_asked_for() {
    let specs = "a closed, b blocks>a, c blocks>b";
    check(specs, GraphQuery::default(), "b c", &["b>c critical"]);
    check(specs, GraphQuery { with_done: true, ..GraphQuery::default() }, "a b c", &["a>b satisfied", "b>c critical"]);
}

#[test]
fn cycles_missing_targets_and_other_workspaces_are_drawn_as_such() {
    let arrows = ["api-1>c critical across", "a>b cycle", "b>a cycle", "gone>c waiting"];
    check("a blocks>b, b blocks>a, c blocks>gone blocks>api-1", GraphQuery::default(), "api-1~ a b c gone?", &arrows);
}

#[test]
fn a_folded_epic_takes_over_the_arrows_of_all_below_it() {
    let specs = "e, a parent-child>e, b parent-child>a blocks>a, x blocks>b blocks>a";
    check(specs, GraphQuery { folded: vec![key("e")], ..GraphQuery::default() }, "e+2 x", &["e>x critical"]);
}

#[test]
fn an_epic_shows_what_it_has_arrow_to_and_a_neighbourhood_three_steps() {
    let specs = "a, b blocks>a, e, c parent-child>e blocks>b, d blocks>c, f blocks>d, g blocks>f, y blocks>b";
    let scoped = |scope| GraphQuery { scope, ..GraphQuery::default() };
    check(specs, scoped(Scope::Epic(key("e"))), "b~ c d~ e", &["b>c critical", "c>d waiting"]);
    check(specs, scoped(Scope::Around(key("g"))), "c d f g", &["c>d critical", "d>f critical", "f>g critical"]);
}

#[test]
fn an_arrow_leads_into_each_task_of_a_critical_path_through_epics() {
    let specs = "e, a parent-child>e, f blocks>e, c parent-child>f, d parent-child>f blocks>c";
    check(specs, GraphQuery::default(), "a c d e f", &["a>e critical", "c>d critical", "e>c critical", "e>f waiting"]);
    let second = GraphQuery { scope: Scope::Epic(key("f")), ..GraphQuery::default() };
    check(specs, second, "c d e~ f", &["c>d critical", "e>c critical", "e>f waiting"]);
}

/// Ten epics of fifty tasks, where each task waits for the one before it if it `is_chained`.
fn large(is_chained: bool) -> Vec<Task> {
    let member = |epic: usize, n: usize| {
        let edge = if is_chained && n > 0 { format!("blocks>e{epic}.{}", n - 1) } else { String::new() };
        task(&format!("e{epic}.{n} parent-child>e{epic} {edge}"))
    };
    let epics = (0..10).map(|epic| Task { kind: Kind::Epic, ..task(&format!("e{epic}")) });
    epics.chain((0..500).map(|n| member(n / 50, n % 50))).collect()
}

#[test]
fn tasks_with_no_arrow_stay_in_their_epic_until_it_is_unfolded_or_they_are_searched_for() {
    let count = |query| draw(large(false), &query).nodes.len();
    assert_eq!(count(GraphQuery::default()), 10);
    assert_eq!(count(GraphQuery { unfolded: vec![key("e3")], ..GraphQuery::default() }), 60);
    assert_eq!(count(GraphQuery { search: "e3.17".into(), ..GraphQuery::default() }), 11);
}

#[test]
fn past_the_limit_epics_fold_and_the_critical_path_stays_open() {
    let scene = draw(large(true), &GraphQuery::default());
    assert_eq!((scene.nodes.len(), scene.legend.left_out), (260, 0));
    assert_eq!(scene.arrows.iter().filter(|arrow| arrow.look == Look::Critical).count(), 49);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_task_is_accounted_for_and_every_node_has_a_place(tasks in any_tasks(), with_done: bool) {
        let scene = draw(tasks, &GraphQuery { with_done, folded: vec![key("t0"), key("t1")], ..GraphQuery::default() });
        let in_scope = scene.nodes.iter().filter(|node| matches!(node.kind, NodeKind::Task { .. }) && !node.is_outside);
        prop_assert_eq!(in_scope.map(|node| 1 + node.hidden.unwrap_or(0)).sum::<usize>(), scene.legend.tasks);
        for index in 0..scene.nodes.len() {
            let has_arrow = scene.arrows.iter().any(|arrow| arrow.from == index || arrow.to == index);
            let groups = scene.groups.iter().filter(|group| group.nodes.contains(&index)).count();
            prop_assert!(groups == 1 || (groups == 0 && has_arrow));
        }
    }
}
