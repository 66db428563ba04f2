use std::sync::Arc;

use proptest::prelude::*;

use super::*;
use crate::graph::{GraphQuery, Scope, scene};
use crate::task::testing::{NOW, any_tasks, board_at, seeded, task, tasks};
use crate::task::{DROPPED_LABEL, Remaining, Root, Scoring, Task, TaskSet, TaskState, causes, critical_path};
use crate::worker::Crew;
use crate::workspace::Tracker;

fn joined(boards: Vec<Board>) -> Vec<Arc<Board>> {
    join(&settle_cards(&boards.into_iter().map(Arc::new).collect::<Vec<_>>()))
}

fn labelled(spec: &str, label: &str) -> Task {
    Task { labels: vec![label.into()], ..task(spec) }
}

/// `pay-1`, then the bead `shop-1`, and then the card `site-1`. The first two have these statuses.
fn chain(head: &str, middle: &str) -> Vec<Arc<Board>> {
    joined(vec![
        board_at("pay", Tracker::Bd, vec![labelled(&format!("pay-1 {head}"), "export:refunds")], NOW),
        board_at("shop", Tracker::Bd, tasks(&format!("shop-1 {middle} blocks>external:pay:refunds")), NOW),
        board_at("site", Tracker::Cards, tasks("site-1 blocks>shop:shop-1, site-2 blocks>site-1"), NOW),
    ])
}

fn why(board: &Board, id: &str) -> Vec<String> {
    let describe = |cause: crate::task::Cause| {
        let root = match &cause.root {
            Root::Task(task) if task.is_unloaded => format!("{}?", task.id),
            Root::Task(task) => task.id.to_string(),
            Root::Decision { id, .. } | Root::Cycle(id) => format!("{id} again"),
        };
        [cause.way(), vec![root]].concat().join(" > ")
    };
    causes(board.get(id).unwrap(), &Crew::new(&[])).into_iter().map(describe).collect()
}

#[test]
fn a_chain_leads_through_three_workspaces() {
    let boards = chain("open", "open");
    let site = &boards[2];
    assert_eq!(why(site, "site-2"), ["site-1 > shop:shop-1 > pay:pay-1"]);
    let path = critical_path(site, |_| true).into_iter().map(|task| site.across().name(task).to_string());
    assert_eq!(path.collect::<Vec<_>>(), ["pay:pay-1", "shop:shop-1", "site-1", "site-2"]);
    let head = boards[0].get("pay-1").unwrap().downstream();
    assert_eq!((head.freed, head.waiting), (1, 3));
    assert_eq!(Remaining::of(site.get("site-1").unwrap()).work().count(), 3);
}

#[test]
fn a_bead_is_as_ready_as_its_tracker_says_and_a_card_waits() {
    let standing = |boards: Vec<Arc<Board>>| {
        let bead = boards[1].get("shop-1").unwrap();
        (bead.state(), boards[1].across().is_waiting(bead), boards[2].get("site-1").unwrap().state())
    };
    assert_eq!(standing(chain("open", "open")), (TaskState::Ready, true, TaskState::Blocked));
    assert_eq!(standing(chain("closed", "open")), (TaskState::Ready, false, TaskState::Blocked));
    assert_eq!(standing(chain("closed", "closed")), (TaskState::Done, false, TaskState::Ready));
}

#[test]
fn a_card_is_held_by_what_is_unknown_missing_dropped_or_ambiguous() {
    let cards = "a blocks>away:x, b blocks>pay:gone, c blocks>pay:dropped, d blocks>api:x, e blocks>red/api:x";
    let boards = joined(vec![
        board_at("site", Tracker::Cards, tasks(cards), NOW),
        board_at("pay", Tracker::Cards, vec![labelled("dropped closed", DROPPED_LABEL)], NOW),
        board_at("red/api", Tracker::Br, tasks("x closed"), NOW),
        board_at("blue/api", Tracker::Br, tasks("x closed"), NOW),
    ]);
    let roots = ["a", "b", "c", "d", "e"].map(|id| why(&boards[0], id).concat());
    assert_eq!(roots, ["away:x?", "pay:gone", "pay:dropped", "api:x?", ""]);
}

#[test]
fn a_route_says_whose_an_id_is_and_an_epics_children_wait_with_it() {
    let shop = board_at("shop", Tracker::Bd, tasks("e blocks>pay-1, c parent-child>e, d blocks>tax-1"), NOW);
    let prefixes = [("pay-".into(), "/w/pay".into()), ("tax-".into(), "/w/tax".into())].into();
    let set = TaskSet { routes: Routes { prefixes, ..Routes::default() }, ..TaskSet::clone(shop.set()) };
    let boards = joined(vec![
        Board::new(shop.workspace, Arc::new(set), &Scoring::default(), NOW),
        board_at("fork", Tracker::Bd, tasks("pay-1, tax-1"), NOW),
        board_at("pay", Tracker::Bd, tasks("pay-1"), NOW),
    ]);
    assert_eq!([why(&boards[0], "c"), why(&boards[0], "d")], [["e > pay:pay-1"], ["tax-1?"]]);
    assert_eq!([1, 2].map(|board| boards[board].get("pay-1").unwrap().downstream().waiting), [0, 2]);
}

#[test]
fn joining_some_of_the_boards_again_forgets_the_others() {
    let narrowed = join(&chain("open", "open")[2..]);
    assert_eq!(why(&narrowed[0], "site-1"), ["shop:shop-1?"]);
    assert_eq!(narrowed[0].across().boards().count(), 1);
    assert_eq!(join(&chain("closed", "closed")[2..])[0].get("site-1").unwrap().state(), TaskState::Ready);
}

#[test]
fn a_cycle_through_two_workspaces_is_found() {
    let boards = joined(vec![
        board_at("one", Tracker::Cards, tasks("a blocks>two:a"), NOW),
        board_at("two", Tracker::Cards, tasks("a blocks>one:a"), NOW),
    ]);
    assert_eq!(why(&boards[0], "a"), ["two:a > a again"]);
    assert!(Remaining::of(boards[0].get("a").unwrap()).cycle.is_some());
}

#[test]
fn the_graph_has_one_path_for_joined_workspaces_and_draws_it_in_each_scope() {
    let boards = chain("open", "open");
    let drawn = |scope| {
        let scene = scene(&boards, &Crew::new(&[]), &GraphQuery { scope, ..GraphQuery::default() });
        let id = |node: usize| &scene.nodes[node].key.id;
        let arrows = scene.arrows.iter().map(|arrow| format!("{}>{} {}", id(arrow.from), id(arrow.to), arrow.look));
        (arrows.collect::<Vec<_>>().join(", "), scene.legend.critical_paths.len())
    };
    let whole = "pay-1>shop-1 critical, shop-1>site-1 critical, site-1>site-2 critical";
    assert_eq!(drawn(Scope::Everything), (whole.into(), 1));
    assert_eq!(drawn(Scope::Workspace("site".into())), (whole.into(), 1));
    assert_eq!(drawn(Scope::Around(boards[0].get("pay-1").unwrap().key())), (whole.into(), 1));
    assert_eq!(drawn(Scope::Workspace("pay".into())), ("pay-1>shop-1 waiting".into(), 0));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn cards_split_between_two_workspaces_wait_as_they_would_in_one(mut all in any_tasks()) {
        let is_left = |id: &TaskId| id.as_str().ends_with(['0', '2', '4', '6', '8']);
        all.iter_mut().for_each(|task| task.edges.retain(|edge| edge.kind.is_blocking()));
        let whole = board_at("all", Tracker::Cards, all.clone(), NOW);
        for task in &mut all {
            for edge in task.edges.iter_mut().filter(|edge| is_left(&edge.target) != is_left(&task.id)) {
                edge.target = format!("{}:{}", if is_left(&edge.target) { "left" } else { "right" }, edge.target).into();
            }
        }
        let (left, right) = all.into_iter().partition(|task| is_left(&task.id));
        let halves = joined(vec![board_at("left", Tracker::Cards, left, NOW), board_at("right", Tracker::Cards, right, NOW)]);
        for task in halves.iter().flat_map(|board| board.tasks()) {
            let same = whole.get(task.id().as_str()).unwrap();
            prop_assert_eq!((task.state(), task.downstream().waiting), (same.state(), same.downstream().waiting));
        }
    }
}
