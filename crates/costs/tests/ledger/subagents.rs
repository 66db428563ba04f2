//! Subagents that claim beads of their own.

use forge_model::spend::GroupBy;
use forge_testkit::Scratch;

use crate::{import, recorded, rows};

const EXPECTED: [(&str, [&str; 2]); 3] = [
    ("gateway", ["shop-b2 4 0.162018", "unattributed 3 0.121509"]),
    ("codex", ["shop-c3 2 1", "unattributed 4 2"]),
    ("gemini", ["shop-e5 2 0.4625", "unattributed 3 0.69375"]),
];

#[tokio::test]
async fn their_calls_are_on_their_beads_from_the_claim_on_however_the_log_arrives() {
    for (run, expected) in EXPECTED {
        let whole = Scratch::default();
        let one_by_one = Scratch::default();
        recorded::place(&whole, run);
        for (path, text) in recorded::logs(run) {
            for line in text.split_inclusive('\n') {
                one_by_one.append(&path, line);
                import(&one_by_one).await;
            }
        }
        assert_eq!(rows(&whole, GroupBy::Bead).await, expected);
        assert_eq!(rows(&one_by_one, GroupBy::Bead).await, expected);
    }
}

#[tokio::test]
async fn so_are_those_in_opencodes_database() {
    let scratch = Scratch::default();
    recorded::load(&scratch, "opencode.sql", "opencode/opencode.db").await;
    assert_eq!(rows(&scratch, GroupBy::Bead).await, ["shop-d4 2 0.75", "unattributed 3 1.125"]);
}

#[tokio::test]
async fn a_claim_that_the_tracker_refused_moves_nothing() {
    let scratch = Scratch::default();
    for (path, text) in recorded::logs("gateway") {
        let text = text.replace("✓ Updated issue: shop-b2", "Error claiming shop-b2: issue already claimed");
        scratch.write(&path, text.replace("✓ Closed shop-b2", "Error closing shop-b2: assigned to another"));
    }
    assert_eq!(rows(&scratch, GroupBy::Bead).await, ["unattributed 7 0.283527"]);
}
