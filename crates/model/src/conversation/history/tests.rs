use super::*;
use crate::conversation::names_in;

/// One step a second, each a prompt (`> TEXT`) or a call. The tasks are `t-a` to `t-d`, and `t-old` was closed long before.
/// It gives each call's bead as its last letter, or a dash.
fn beads_of(steps: &[&str]) -> String {
    let at = |second: usize| Timestamp::from_second(1_000 + second as i64).unwrap();
    let mut clues = Vec::new();
    let mut run = None;
    for (second, step) in steps.iter().enumerate() {
        let (verb, rest) = step.split_once(' ').unwrap_or((step, ""));
        let is_the_trackers = ["ready", "claim", "refused", "close", "release"].contains(&verb);
        run = is_the_trackers.then(|| run.unwrap_or(at(second)));
        let run = run.unwrap_or_default();
        let each = |clue: &dyn Fn(TaskId) -> Clue| names_in(rest).into_iter().map(clue).collect();
        let found = match verb {
            ">" => vec![Clue::of_a_prompt(rest)],
            "commit" => vec![Clue::Commit { names: names_in(rest) }],
            "branch" => vec![Clue::Branch { name: rest.into() }],
            "claim" => each(&|bead| Clue::Claim { bead, run }),
            "refused" => each(&|bead| Clue::RefusedClaim { bead }),
            "close" => each(&|bead| Clue::Close { bead, run }),
            "release" => each(&|bead| Clue::Release { bead }),
            _ => Vec::new(),
        };
        clues.extend(found.into_iter().map(|clue| (at(second), clue)));
    }
    let task = |id: &str| {
        let closed_at = (id == "t-old").then_some(Timestamp::UNIX_EPOCH);
        (id.into(), NamedTask { closed_at, ..NamedTask::unknown(&id.into()) })
    };
    let found = stretches(&clues, &["t-a", "t-b", "t-c", "t-d", "t-old"].map(task).into());
    let calls = (0..steps.len()).filter(|&second| !steps[second].starts_with('>'));
    let bead_at =
        |second| found.iter().find(|stretch| stretch.holds(at(second)))?.bead.as_ref()?.as_str().chars().last();
    calls.map(|second| bead_at(second).unwrap_or('-')).collect()
}

#[track_caller]
fn check(steps: &str, expected: &str) {
    assert_eq!(beads_of(&steps.split("; ").collect::<Vec<_>>()), expected, "{steps}");
}

#[test]
fn a_claim_covers_the_search_for_it_and_the_rest_of_its_turn() {
    check("> Go; look; ready; claim t-a; work; close t-a; push; done; > Thanks; answer", "-aaaaaa-");
    check("> Go; claim t-a; work; > More; work", "aaa");
    check("> Go; claim t-a; work; close t-a; ready; claim t-b; work; close t-b; done", "aaabbbbb");
    check("> Go; claim t-a; close t-a; claim t-b; close t-b; done", "aabbb");
    check("> Go; claim t-a; work; claim t-b; work; close t-b; work; close t-a; done", "aabbbaaa");
    check("> Go; claim t-a; work; release t-a; done; > Other; work", "aaaa-");
}

#[test]
fn a_refused_claim_counts_for_nothing() {
    check("> Go; refused t-a; done", "--");
    check("> Do t-a; look; refused t-a; done", "---");
    check("> Go; branch t-a; refused t-a; done", "---");
    check("> Do t-a; refused t-a; claim t-b; work", "bbb");
}

#[test]
fn several_claimed_in_one_go_are_told_apart_only_by_their_closes() {
    check("> Go; claim t-a t-b; work; close t-a; work; close t-b; done", "aaabbb");
    check("> Go; claim t-a; claim t-b; work; close t-a; close t-b; done", "------");
    check("> Go; claim t-a t-b; work; close t-a; work; done", "aaa--");
}

#[test]
fn a_commit_or_a_close_takes_the_work_before_it_in_its_turn() {
    check("> Look; work; > Go; work; commit Fix (t-a); work; commit t-b: tidy; done", "-aabbb");
    check("> Go; work; commit Tidy; work; commit Fix t-a; done", "--aaa");
    check("> Go; work; commit Tidy; close t-a; done", "aaaa");
    check("> Go; work; commit For t-a and t-b; done", "---");
    check("> Go; work; commit Undo t-old; done", "---");
    check("> Go; claim t-a; work; close t-b; work; close t-a; done", "aaaaaa");
    check("> Go; claim t-a; close t-a; work; close t-b t-c; done", "aa---");
}

#[test]
fn a_first_prompt_counts_if_it_names_one_open_task() {
    check("> Do t-a in utf-8; work; done; > Add tests; work", "aaa");
    check("> Can you do t-a?; work; > Add tests; work; > Commit; commit For t-a", "aaa");
    check("> What is t-a about?; look; > Rewrite the build; work", "a-");
    check("> Do t-a; work; close t-a; done; > Other; work", "aaa-");
    check("> Do t-a; work; > Now t-b; work", "a-");
    check("> Do t-a; work; > Next; work; close t-b; done", "abbb");
    check("> Do t-a; work; close t-b; work", "aaa");
    check("> Compare t-a and t-b; work", "-");
    check("> Why did t-old fail?; work", "-");
    check("> Hello; work; > Do t-a; work", "--");
    check("> t-a is blocked, take another; look; claim t-b; work", "-bb");
}

#[test]
fn a_prompt_and_a_close_that_agree_outweigh_what_is_between() {
    check("> Hello; done; > Now do t-a; work; close t-c; work; close t-a; done", "-aaaaa");
    check("> Do t-a; work; commit Round. Tax is left for t-b; close t-a; done", "aaaa");
    check("> Go; claim t-a; work; > Leave that and do t-b; work; close t-b; done", "aabbb");
    check("> Go; claim t-a; > Finish and then do t-b; work; close t-a; work; close t-b", "aaabb");
}

#[test]
fn a_claim_that_is_never_given_up_ends_at_a_prompt_about_another_task() {
    check("> Go; claim t-a; work; > Leave that and do t-b; work", "aa-");
    check("> Go; claim t-a; > See how t-b did it; work; > Go on; work; close t-a", "aaaa");
}

#[test]
fn a_branch_counts_until_it_is_left_or_its_task_is_closed() {
    check("> Go; branch fix/t-a-totals; work; > More; work; branch main; work", "aaa--");
    check("> Go; branch t-a; close t-a; done; > Other; work", "aaa-");
    check("> Go; branch t-a; work; > Now t-b; work", "aa-");
    check("> Do t-b; branch t-a; work", "bb");
    check("> Go; branch t-old; work", "--");
}

#[test]
fn a_claim_ends_with_the_turn_in_which_someone_else_closed_its_task() {
    let at = |second| Timestamp::from_second(second).unwrap();
    let prompt = |second| (at(second), Clue::of_a_prompt("Go"));
    let clues = [prompt(1), (at(2), Clue::Claim { bead: "a".into(), run: at(2) }), prompt(10), prompt(20)];
    let task = NamedTask { closed_at: Some(at(15)), ..NamedTask::unknown(&"t-a".into()) };
    let found = stretches(&clues, &[("a".into(), task)].into());
    assert_eq!(
        found.iter().map(|one| (one.bead.clone(), one.ended_at)).collect::<Vec<_>>(),
        [(Some("t-a".into()), Some(at(20)))]
    );
}

#[test]
fn a_persons_last_word_stands_until_it_is_dropped() {
    let at = |second| Timestamp::from_second(second).unwrap();
    let says = |from, bead: Option<&str>| {
        (
            at(from),
            Clue::Correction {
                until: Some(at(30)),
                bead: bead.map(Into::into),
                workspace_folder: None,
                made_at: at(99),
            },
        )
    };
    let mut clues =
        vec![(at(1), Clue::Claim { bead: "t-a".into(), run: at(1) }), says(10, Some("t-b")), says(20, None)];
    let beads = |clues: &[_]| stretches(clues, &HashMap::new()).into_iter().map(|one| one.bead).collect::<Vec<_>>();
    assert_eq!(beads(&clues), [Some("t-a".into()), Some("t-b".into()), None, Some("t-a".into())]);
    clues.push((at(0), Clue::CorrectionsDropped { made_at: at(100) }));
    assert_eq!(beads(&clues), [Some("t-a".into())]);
}
