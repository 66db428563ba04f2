//! Who needs a person, ranked by what the wait holds up. Each kind of need is a file in `rules/`.

mod item;
mod remedy;
mod rule;
mod rules;
mod situation;
#[cfg(test)]
mod testing;

use std::collections::HashSet;

use jiff::Timestamp;
use strum::VariantArray;

pub use item::Item;
pub use remedy::{InboxRow, Remedy};
pub use rule::Tone;
pub use rules::Need;
pub use situation::Situation;

use crate::host::Host;
use crate::worker::Worker;

/// Most urgent first, and those that are snoozed last. One cause gives one item.
pub fn attention(situation: Situation<'_>) -> Vec<Item> {
    ranked(Need::VARIANTS.iter().copied(), situation)
}

/// The part of [`attention`] that the page's inbox shows.
pub fn inbox(situation: Situation<'_>) -> Vec<Item> {
    ranked(Need::VARIANTS.iter().copied().filter(|kind| kind.is_in_the_inbox()), situation)
}

fn ranked(kinds: impl Iterator<Item = Need>, situation: Situation<'_>) -> Vec<Item> {
    let is_current = |worker: &&Worker| worker.is_current(situation.workers_freshness);
    let workers: Vec<Worker> = situation.workers.iter().filter(is_current).cloned().collect();
    let fleet = Situation { workers: &workers, ..situation };

    let mut items: Vec<Item> = kinds.flat_map(|kind| kind.rule().items(&fleet)).collect();
    items.retain(|item| !is_out_of_reach(item, &fleet));
    for item in &mut items {
        item.snoozed_until = fleet.snoozes.get(&item.id).copied().filter(|&until| until > fleet.now);
    }
    items.sort_by_key(|item| {
        let rank = item.kind.rule().rank(item);
        (item.snoozed_until.is_some(), rank.sort_key(item), item.kind, item.since.unwrap_or(Timestamp::MAX))
    });
    // Several workers can die or go with one task.
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.id.clone()));
    items
}

/// Nothing can be done about a task, a run or a plan whose home does not answer, and that host has an item of its own.
fn is_out_of_reach(item: &Item, fleet: &Situation<'_>) -> bool {
    if item.worker_id.is_some() || item.kind == Need::Host || fleet.hosts.is_empty() {
        return false;
    }
    let board = item.workspace.as_ref().and_then(|name| fleet.board(name));
    let is_its_run = |host: &Host| item.run.as_ref().is_some_and(|run| host.name.unqualify(run.as_str()).is_some());
    board.is_some_and(|board| fleet.silent_host(&board.workspace.host()).is_some())
        || fleet.hosts.iter().any(|host| !host.is_live() && is_its_run(host))
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::testing::{Scene, on};
    use crate::health::Freshness;
    use crate::task::Task;
    use crate::task::testing::{NOW, board, task};
    use crate::worker::WorkerState::{Dead, Idle, Limited, Waiting, Working};
    use crate::worker::testing::worker;
    use crate::workspace::Tracker;

    #[test]
    fn each_cause_gives_one_item_and_the_dearest_wait_comes_first() {
        let mut scene = Scene::of([
            worker("idler", Idle),
            on("old", "late", Working),
            on("c", "one", Working),
            on("c", "two", Working),
            on("b", "gone", Dead),
            on("b", "gone-too", Dead),
            on("a", "api-1", Waiting),
            on("urgent", "api-3", Waiting),
            worker("capped-1", Limited),
            worker("capped-2", Limited),
            worker("crashed", Dead),
        ]);
        let expected = [
            "limited: | 2 workers are at a usage limit: a test says so",
            "waiting:api-3 | api-3 has waited 22 min for you; it holds a P0 and 2 tasks behind it",
            "waiting:api-1 | api-1 has waited 22 min for you; it holds a P2",
            "abandoned_claim:shop:b | gone is dead, and its task is still claimed; it holds a P2",
            "dead:crashed | crashed is dead. a test says so",
            "duplicate_claim:shop:c | one and two are each on c",
            "working_on_closed:late | late is working on old, which is closed",
            "idle_with_ready_work:idler | idler is idle, and free is ready",
        ];
        assert_eq!(scene.lines(), expected);
        scene.workers_freshness = Freshness::Stale { as_of: NOW };
        assert_eq!(scene.lines(), ["source_unhealthy:tmux | tmux hangs"]);
    }

    #[test]
    fn an_item_gives_its_tasks_title_on_one_line() {
        let mut scene = Scene::of([on("a", "api-1", Waiting)]);
        let titled = Task { title: "Round\nthe\u{1b}totals\u{202e}up".into(), ..task("a in_progress") };
        scene.boards = vec![board(Tracker::Br, vec![titled]).into()];
        let expected = "api-1 has waited 22 min for you; it holds a P2. Task: Round the totals up";
        assert_eq!(scene.items()[0].title_with_task(), expected);
    }

    #[test]
    fn a_snoozed_item_goes_last_until_its_time_is_up() {
        let top = |minutes| {
            let mut scene = Scene::of([on("urgent", "first", Waiting), on("a", "second", Waiting)]);
            scene.snoozes.insert("waiting:first".into(), NOW + SignedDuration::from_mins(minutes));
            scene.items().remove(0).worker.unwrap()
        };
        assert_eq!([top(1), top(0)], ["second", "first"]);
    }
}
