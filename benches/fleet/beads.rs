//! Generates one project's beads, about 1.3 KB each like those of real projects.

use forge_testkit::Scratch;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub const FILE: &str = "code/shop/.beads/issues.jsonl";
/// In the title and the assignee of the task that is first in every list. A change counts it up.
pub const MARK: &str = "change-0000";
const IN_AN_EPIC: usize = 50;
const WORDS: &str = "the a of to when cart total price invoice refund retry webhook migration index cache session token \
    login search filter export report email queue worker timeout fails shows rounds sends should must never after before \
    customer order payment address stock coupon currency `src/cart.rs` endpoint test schema rollback latency";
const LABELS: [&str; 8] = ["api", "web", "billing", "infra", "docs", "security", "mobile", "data"];

fn words(count: usize) -> String {
    let all: Vec<&str> = WORDS.split(' ').collect();
    (0..count).map(|_| *fastrand::choice(&all).unwrap()).collect::<Vec<_>>().join(" ")
}

fn id(number: usize) -> String {
    format!("shop-{number:05x}")
}

/// Seven in ten are closed, the older ones first. Each is in an epic, and waits for up to two earlier tasks of it.
pub fn generate(scratch: &Scratch, count: usize) {
    fastrand::seed(1);
    let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
    let bead = |number: usize| {
        let epic = number - number % IN_AN_EPIC;
        let age = 1.0 - number as f64 / count as f64;
        let created = now - SignedDuration::from_mins((age * 180.0 * 1440.0) as i64 + 120);
        let edge = |kind, target| json!({"issue_id": id(number), "depends_on_id": id(target), "type": kind});
        let mut blockers: Vec<usize> =
            (0..fastrand::usize(..3)).filter_map(|_| fastrand::choice(epic + 1..number)).collect();
        blockers.dedup();
        let parent = (number != epic).then(|| edge("parent-child", epic));
        let edges: Vec<Value> = parent.into_iter().chain(blockers.into_iter().map(|on| edge("blocks", on))).collect();
        let is_closed = fastrand::f64() < age * 2.0 - 0.1;
        let updated = created + SignedDuration::from_hours(1);
        json!({
            "id": id(number), "title": words(8), "description": (0..6).map(|_| words(fastrand::usize(5..40))).collect::<Vec<_>>().join(".\n"),
            "status": if is_closed { "closed" } else { "open" }, "priority": fastrand::u8(1..5),
            "issue_type": if number == epic { "epic" } else { "task" }, "labels": [fastrand::choice(LABELS)],
            "created_at": created, "updated_at": updated, "closed_at": is_closed.then_some(updated), "dependencies": edges,
        })
    };
    let first = json!({
        "id": "shop-first", "title": MARK, "assignee": MARK, "status": "open", "priority": 0, "issue_type": "bug",
        "labels": ["critical"], "created_at": "2020-01-01T00:00:00Z", "updated_at": "2020-01-01T00:00:00Z",
    });
    // With three that wait for it, it has the top score.
    let waiting = (0..3).map(|number| {
        let id = format!("shop-next{number}");
        let edge = json!({"issue_id": id, "depends_on_id": "shop-first", "type": "blocks"});
        json!({"id": id, "title": words(8), "status": "open", "priority": 4, "issue_type": "task", "dependencies": [edge]})
    });
    let all: Vec<Value> = [first].into_iter().chain(waiting).chain((0..count - 4).map(bead)).collect();
    scratch.write_beads("code/shop", &all);
}
