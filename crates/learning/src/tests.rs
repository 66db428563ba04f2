use std::sync::Arc;
use std::time::Duration;

use forge_model::task::{Priority, Status, Task, TaskSet};
use forge_model::workspace::Workspace;

use super::*;

const START: Timestamp = Timestamp::constant(1_800_000_000, 0);
const QUEUE: usize = 12;

/// Each hour a task is added, and the team does the one that it likes best.
fn team(hours: usize, seed: u64, mut liking: impl FnMut(&Task) -> u32) -> Board {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut tasks: Vec<Task> = Vec::new();
    for hour in 0..hours + QUEUE {
        let now = START + Duration::from_hours(hour as u64);
        let mut task = Task::new(format!("t{hour:03}").into(), "Mend a thing".into());
        task.priority = Priority::ALL[random.usize(..5)];
        task.labels.extend((random.usize(..3) == 0).then(|| "billing".into()));
        task.created_at = Some(now);
        tasks.push(task);
        let open = tasks.iter_mut().rev().filter(|task| hour >= QUEUE && !task.is_finished());
        if let Some((_, best)) = open.map(|task| (liking(task), task)).max_by_key(|(liking, _)| *liking) {
            best.status = Status::Closed;
            best.closed_at = Some(now + Duration::from_mins(30));
        }
    }
    tasks.push(Task {
        labels: vec!["billing".into()],
        created_at: Some(START + Duration::from_hours(9_000)),
        ..Task::new("liked".into(), "Mend a thing".into())
    });
    let set = TaskSet { tasks: tasks.into_iter().map(Arc::new).collect(), ..TaskSet::default() };
    Board::new(Workspace::loading("shop".into(), "/shop".as_ref()), Arc::new(set), &Scoring::default(), START)
}

fn likes_billing(task: &Task) -> u32 {
    task.labels.len() as u32
}

#[test]
fn a_habit_that_the_score_misses_is_learned_and_given_as_the_reason() {
    let board = team(150, 1, likes_billing);
    let lesson = learn(&board, &Scoring::default());
    let verdicts = lesson.model().unwrap().judge(&board, START + Duration::from_hours(170));
    let best = verdicts.iter().max_by(|one, other| one.merit.total_cmp(&other.merit)).unwrap();
    assert_eq!(best.task.id().as_str(), "liked");
    assert!(best.reasons.contains(&"it is labelled billing".to_owned()), "{:?}", best.reasons);
    assert_eq!(lesson.trial(), learn(&board, &Scoring::default()).trial());
}

#[test]
fn it_is_not_offered_to_a_team_that_goes_by_the_score() {
    let mut hour = 0;
    let by_score = |task: &Task| {
        hour = hour.max(task.id.as_str()[1..].parse().unwrap());
        let score = Scoring::default().score(task, 0, START + Duration::from_hours(hour)).total();
        u32::from(score) * 10 + u32::from(4 - task.priority.number())
    };
    assert!(matches!(learn(&team(150, 1, by_score), &Scoring::default()), Lesson::NoBetter(_)));
}

#[test]
fn it_is_seldom_offered_to_teams_that_choose_by_chance() {
    let is_offered = |seed: &u64| {
        let mut random = fastrand::Rng::with_seed(seed + 100);
        learn(&team(100, *seed, |_| random.u32(..)), &Scoring::default()).model().is_some()
    };
    assert!((0..20).filter(is_offered).count() <= 2);
}

#[test]
fn a_short_history_teaches_nothing() {
    let lesson = learn(&team(20, 1, likes_billing), &Scoring::default());
    assert!(lesson.sentence("shop").ends_with("and it has 20"), "{lesson:?}");
}

#[test]
fn tasks_that_were_written_down_as_they_were_closed_are_no_choices() {
    let task = |hour: u64| {
        let at = START + Duration::from_hours(hour);
        let closed_at = (hour > 0).then(|| at + Duration::from_secs(1));
        let status = if hour > 0 { Status::Closed } else { Status::Open };
        Arc::new(Task { status, created_at: Some(at), closed_at, ..Task::new(hour.to_string().into(), String::new()) })
    };
    let set = TaskSet { tasks: (0..100).map(task).collect(), ..TaskSet::default() };
    let board =
        Board::new(Workspace::loading("shop".into(), "/shop".as_ref()), Arc::new(set), &Scoring::default(), START);
    assert!(matches!(learn(&board, &Scoring::default()), Lesson::TooLittleHistory { choices: 0 }));
}
