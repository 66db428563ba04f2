//! Entries for what differs between two looks at the workers or at a board.

use jiff::Timestamp;

use super::{Entry, Kind, Level};
use crate::format::counted;
use crate::task::{Board, BoardTask, Task};
use crate::worker::{Fleet, Occupant, StatusWord, Worker, WorkerState};

/// A `git checkout` or an import can change thousands of tasks at once.
const MOST_TASKS: usize = 50;

/// `fleets` are the later one and then the earlier, so that a lost worker has its last screen.
pub fn worker_changes(before: &[Worker], fleets: [&Fleet; 2], after: &[Worker], now: Timestamp) -> Vec<Entry> {
    let entry = |worker: &Worker, what: &str, level, headline: &str, reason: Option<&str>| {
        let id = format!("worker:{}:{what}:{}", worker.id, now.as_millisecond());
        let mut entry = Entry::of_worker(id, now, level, headline, reason).of(worker);
        if level == Level::Error {
            let last_screen = fleets.into_iter().find_map(|fleet| worker.pane_among(&fleet.panes)?.text.as_ref());
            entry.detail = last_screen.map(|text| text.to_string());
        }
        entry
    };
    let mut entries = Vec::new();
    // A run writes its own entries.
    for worker in after.iter().filter(|worker| worker.run.is_none()) {
        let earlier = before.iter().find(|earlier| earlier.id == worker.id);
        let reason = Some(worker.state_evidence.reason.as_str());
        let news = match (earlier.map(|earlier| earlier.state), worker.state) {
            (Some(was), is) if was == is => None,
            (was, WorkerState::Dead) if has_ended_on_purpose(worker, was, fleets) => {
                Some((Level::Info, "Ended".into(), reason))
            }
            (_, WorkerState::Dead) => Some((Level::Error, "Died".into(), reason)),
            (_, is) if is.needs_a_person() => Some((Level::Warning, format!("Became {is}"), reason)),
            (None, _) => Some((Level::Info, "Appeared".into(), None)),
            (Some(WorkerState::Unknown), is) | (_, is @ WorkerState::Unknown) => {
                Some((Level::Debug, format!("Became {is}"), None))
            }
            (_, is) => Some((Level::Info, format!("Became {is}"), None)),
        };
        entries.extend(news.map(|(level, headline, reason)| entry(worker, "state", level, &headline, reason)));
        if let Some((bead, evidence)) = worker.bead.as_ref().zip(worker.bead_evidence.as_ref())
            && earlier.is_none_or(|earlier| earlier.bead != worker.bead)
        {
            entries.push(entry(worker, "bead", Level::Info, &format!("Is on {bead}. {}", evidence.reason), None));
        }
    }
    for worker in before.iter().filter(|worker| worker.run.is_none() && after.iter().all(|later| later.id != worker.id))
    {
        let (level, text) = match worker.state {
            _ if says_it_was_stopped(worker, fleets) => (Level::Info, "Was stopped".into()),
            WorkerState::Working | WorkerState::Waiting | WorkerState::Stuck | WorkerState::Limited => {
                (Level::Error, format!("Went while it was {}", worker.state))
            }
            _ => (Level::Info, "Went".into()),
        };
        entries.push(entry(worker, "gone", level, &text, None));
    }
    entries
}

/// It was told to quit between turns, or its launcher stopped it.
fn has_ended_on_purpose(worker: &Worker, was: Option<WorkerState>, fleets: [&Fleet; 2]) -> bool {
    let occupant = worker.pane_among(&fleets[0].panes).map(|pane| &pane.occupant);
    let has_quit = matches!(occupant, Some(Occupant::Exited { status: Some(0), .. }));
    (has_quit && !was.is_some_and(WorkerState::is_busy)) || says_it_was_stopped(worker, fleets)
}

/// A status file that said so while an agent ran was an earlier worker's.
fn says_it_was_stopped(worker: &Worker, [later, earlier]: [&Fleet; 2]) -> bool {
    let says_so = |fleet: &Fleet| {
        fleet.status_files.iter().any(|file| file.worker_id == worker.name && file.status == StatusWord::Stopped)
    };
    says_so(later) && (worker.pane.is_none() || !says_so(earlier))
}

pub fn task_changes(before: &Board, after: &Board, workers: &[Worker], now: Timestamp) -> Vec<Entry> {
    let workspace = &after.workspace.name;
    let tracker = after.workspace.tracker;
    let news = |task: &Task| match before.get(task.id.as_str()).map(BoardTask::record) {
        None => Some("Created".to_owned()),
        Some(was) if was.status != task.status && task.is_finished() => Some("Closed".into()),
        Some(was) if was.status != task.status => Some(format!("Moved to {}", tracker.word(&task.status))),
        Some(was) if was.assignee != task.assignee => {
            Some(task.assignee.as_ref().map_or("Released".into(), |name| format!("Assigned to {name}")))
        }
        Some(was) if was.priority != task.priority => Some(format!("Set to {}", task.priority)),
        Some(_) => None,
    };
    let changed: Vec<_> = after.changed_since(before).filter_map(|task| Some((task, news(task.record())?))).collect();
    let entry = |what: &str, at: Timestamp, text: &str| {
        Entry::new(format!("task:{workspace}:{what}:{}", at.as_millisecond()), now, Kind::Task, Level::Info, text)
    };
    if changed.len() > MOST_TASKS {
        let entry = entry("many", now, &format!("{} changed in {workspace}", counted(changed.len(), "task")));
        return vec![Entry { workspace: Some(workspace.clone()), ..entry }];
    }
    let describe = |(task, news): (BoardTask<'_>, String)| {
        let is_on_it = |worker: &&Worker| {
            (worker.bead.as_ref(), worker.bead_workspace.as_ref()) == (Some(task.id()), Some(workspace))
                // Another workspace's run can have the same name.
                || (worker.run.is_none() && task.record().assignee.as_ref() == Some(&worker.name))
        };
        // By the tracker's own time where that tells changes apart, so that two servers make one entry.
        let was_updated = before.get(task.id().as_str()).and_then(|was| was.record().updated_at);
        let at = task.record().updated_at.filter(|&at| Some(at) > was_updated).unwrap_or(now);
        let entry = entry(task.id().as_str(), at, &format!("{news}: {}", task.record().title));
        workers.iter().find(is_on_it).into_iter().fold(entry, Entry::of).about(task.key())
    };
    changed.into_iter().map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::privacy::Redact;
    use crate::task::testing::{NOW, board, task, tasks};
    use crate::worker::WorkerState::{Dead, Idle, Waiting, Working};
    use crate::worker::testing::{file, pane, worker};
    use crate::workspace::Tracker;

    #[test]
    fn a_worker_that_goes_at_work_is_lost_and_one_that_goes_idle_is_not() {
        let before = [worker("asks", Working), worker("lost", Working), worker("left", Idle), worker("same", Idle)];
        let after = [worker("asks", Waiting), worker("same", Idle), worker("new", Idle)];
        let entries = worker_changes(&before, [&Fleet::default(); 2], &after, NOW);
        assert_eq!(
            entries.iter().map(|entry| (entry.worker.as_deref().unwrap(), entry.level)).collect::<Vec<_>>(),
            [("asks", Level::Warning), ("new", Level::Info), ("lost", Level::Error), ("left", Level::Info)]
        );
    }

    #[test]
    fn a_viewer_is_told_what_happened_and_not_why() {
        let entry = &worker_changes(&[], [&Fleet::default(); 2], &[worker("asks", Waiting)], NOW)[0];
        assert_eq!(entry.text, "Became waiting: a test says so");
        assert_eq!(entry.redacted().text, "Became waiting");
    }

    /// The level of the end of a worker in a pane. It leaves a dead pane if it has an exit status.
    fn end_of(was: WorkerState, status: Option<i32>, [earlier, later]: [Option<StatusWord>; 2]) -> Level {
        let exited = pane(1, "api", Occupant::Exited { status, agent: None });
        let in_state = |state| Worker { id: exited.id.worker(), ..worker("api", state) };
        let fleet = |word: Option<StatusWord>| Fleet {
            status_files: Vec::from_iter(word.map(|word| file("api", word))),
            ..Fleet::default()
        };
        let later = Fleet { panes: Vec::from_iter(status.map(|_| exited.clone())), ..fleet(later) };
        let after = Vec::from_iter(status.map(|_| in_state(Dead)));
        worker_changes(&[in_state(was)], [&later, &fleet(earlier)], &after, NOW)[0].level
    }

    #[test]
    fn a_clean_exit_is_on_purpose_only_between_turns() {
        let ends = [(Idle, 0), (Working, 0), (Waiting, 0), (Idle, 1)];
        let levels = ends.map(|(was, status)| end_of(was, Some(status), [None; 2]));
        assert_eq!(levels, [Level::Info, Level::Error, Level::Error, Level::Error]);
    }

    #[test]
    fn a_worker_that_its_launcher_stopped_is_not_lost() {
        for status in [None, Some(143)] {
            assert_eq!(end_of(Working, status, [Some(StatusWord::Active), Some(StatusWord::Stopped)]), Level::Info);
            assert_eq!(end_of(Working, status, [Some(StatusWord::Active); 2]), Level::Error);
        }
    }

    #[test]
    fn an_earlier_workers_status_file_excuses_no_agent_in_a_pane() {
        for status in [None, Some(143)] {
            assert_eq!(end_of(Working, status, [Some(StatusWord::Stopped); 2]), Level::Error);
        }
    }

    #[test]
    fn a_change_is_not_put_down_to_another_workspaces_run_of_the_same_name() {
        let run = |workspace: &str| Worker {
            id: workspace.into(),
            run: Some(workspace.into()),
            bead: Some("a".into()),
            bead_workspace: Some(workspace.into()),
            ..worker("run-a", Working)
        };
        let before = board(Tracker::Br, tasks("a"));
        let after = board(Tracker::Br, vec![Task { assignee: Some("run-a".into()), ..task("a in_progress") }]);
        let entries = task_changes(&before, &after, &[run("api"), run("shop")], NOW);
        assert_eq!(entries[0].worker_id, Some("shop".into()));
    }

    #[test]
    fn changed_tasks_are_listed_until_they_are_too_many() {
        let texts = |after: &str| {
            let [before, after] = ["a, b, c", after].map(|specs| board(Tracker::Br, tasks(specs)));
            task_changes(&before, &after, &[], NOW).into_iter().map(|entry| entry.text).collect::<Vec<_>>()
        };
        assert_eq!(
            texts("a closed, b in_progress, c, d"),
            ["Closed: Task a", "Moved to in_progress: Task b", "Created: Task d"]
        );
        assert_eq!(texts(&(0..60).map(|n| n.to_string()).collect::<Vec<_>>().join(",")), ["60 tasks changed in shop"]);
    }
}
