use forge_model::action::Seen;
use forge_model::task::Kind;
use serde_json::Value;

use super::*;

const ACTOR: &str = "sonnet-alpha";

fn target(id: &str, status: Status) -> Target {
    Target { id: id.into(), seen: Seen { status, assignee: None } }
}

fn for_br(id: &str, wanted: TaskChange) -> Call {
    change(Program::Br, &target(id, Status::Deferred), &wanted, "dev").remove(0)
}

#[test]
fn the_arguments_for_br_are_those_that_real_br_was_seen_to_take() {
    let recording = forge_testkit::sample("beads/br-replies.jsonl");
    let recording = std::fs::read_to_string(recording).unwrap();
    let runs: Vec<Value> = recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let titled = |title: &str| Fields { title: Some(title.into()), ..Fields::default() };
    let full = Fields {
        prose: vec![(Prose::Description, "- first".into())],
        kind: Some(Kind::Bug),
        priority: "1".parse().ok(),
        ..titled("Round totals")
    };
    let calls = [
        create(Program::Br, &NewTask { fields: full, labels: vec!["tax".into()], ..NewTask::default() }),
        create(Program::Br, &NewTask { fields: titled("--force"), ..NewTask::default() }),
        for_br("shop-2ny", TaskChange::AddDependency { on: "shop-pcs".into() }),
        for_br("shop-2ny", TaskChange::RemoveDependency { on: "shop-pcs".into() }),
        for_br("shop-pcs", TaskChange::Assign { worker: ACTOR.into() }),
        for_br("shop-pcs", TaskChange::Release),
        for_br("shop-pcs", TaskChange::Comment { text: "-hi".into() }),
        for_br("shop-pcs", TaskChange::AddLabels { labels: vec!["urgent".into()] }),
        for_br("shop-pcs", TaskChange::RemoveLabels { labels: vec!["urgent".into()] }),
        for_br("shop-2ny", TaskChange::Undefer),
        for_br("shop-pcs", TaskChange::Close { reason: "done".into(), drop: false }),
        for_br("shop-pcs", TaskChange::Reopen { reason: "again".into() }),
        for_br("shop-nope", TaskChange::set(Fields { priority: "0".parse().ok(), ..Fields::default() })),
    ];
    for call in calls {
        let arguments = Value::from(call.arguments(ACTOR));
        assert!(runs.iter().any(|run| run["args"] == arguments), "br was never seen to take {arguments}");
    }
}

#[test]
fn a_timed_deferral_leaves_the_issue_open_so_that_it_returns() {
    let defer = TaskChange::Defer { until: "2031-05-01T00:00:00.5Z".parse().ok() };
    let shown = |program| change(program, &target("a", Status::Open), &defer, ACTOR)[0].shown(program);
    assert_eq!(shown(Program::Br), "br update a --defer=2031-05-01T00:00:00Z");
    assert_eq!(shown(Program::Bd(BdSeries::Current)), "bd update a --defer=2031-05-01T00:00:00Z --status=open");
}

#[test]
fn a_command_is_shown_as_it_would_be_typed() {
    let assign = for_br("bd-abc", TaskChange::Assign { worker: ACTOR.into() });
    assert_eq!(assign.shown(Program::Br), "br update bd-abc --assignee=sonnet-alpha --status=in_progress");
    for call in
        [for_br("a", TaskChange::Comment { text: "--x=it's $(id)\n!".into() }), for_br("a", TaskChange::Release)]
    {
        assert_eq!(shlex::split(&call.shown(Program::Br)).unwrap()[1..], [call.leading, call.texts].concat());
    }
}
