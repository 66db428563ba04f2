//! `forge forecast`

use forge_testkit::bead;
use serde_json::{Value, json};

use crate::{check_failure, forge, json, scratch};

#[test]
fn it_gives_days_from_the_board_alone_and_no_cost_without_one() {
    let scratch = scratch();
    let done = |day: u8| {
        let mut done = bead(&format!("old-{day}"), "closed", &[]);
        done["created_at"] = json!("2026-03-01T00:00:00Z");
        done["closed_at"] = json!(format!("2026-03-{day:02}T00:00:00Z"));
        done
    };
    let open = [bead("a", "open", &[]), bead("b", "open", &[]), bead("last", "open", &["a", "b"])];
    scratch.write_beads("code", &(2..=11).map(done).chain(open).collect::<Vec<_>>());
    let forecast = json(&scratch, &["forecast", "last", "--workers", "2"]);
    assert_eq!((&forecast["days"], &forecast["cost_usd"]), (&json!({"p50": 2.0, "p90": 2.0}), &Value::Null));
    assert_eq!(
        forge(&scratch, &["forecast", "last"]).lines().collect::<Vec<_>>(),
        [
            "last: 3 tasks left",
            "  Time        About 3 d; 9 in 10 within 3 d",
            "  +1 worker   Saves about 1 d",
            "  Bottleneck  b",
            "The time supposes 1 worker on this and nothing else.",
            "A cost needs 10 finished tasks whose cost is known, and this workspace has 0.",
        ]
    );
    let refusal = r#"error: invalid value '0' for '--workers <N>': "0" is not a number of workers; use 1 to 1000"#;
    check_failure(&scratch, &["forecast", "last", "--workers", "0"], 2, refusal);
}
