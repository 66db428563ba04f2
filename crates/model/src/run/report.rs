//! What has come of the tasks that an epic's run, or a run of the ready tasks, has started.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::epic::tasks_left;
use super::{PauseCause, Run, RunState};
use crate::format::{counted, list, some_of};
use crate::ids::{RunId, TaskId};
use crate::spend::Totals;
use crate::task::{Board, BoardTask};

/// These fields are the public JSON, as are those of its lines.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RunReport {
    pub title: String,
    /// Why the run is paused, if it is.
    pub pause: Option<String>,
    pub failed: Vec<ReportLine>,
    pub waiting: Vec<ReportLine>,
    pub under_way: Vec<ReportLine>,
    pub landed: Vec<ReportLine>,
    pub stopped: Vec<ReportLine>,
    /// The rest of an epic, or the tasks that wait for those above.
    pub not_started: Vec<ReportLine>,
    pub totals: Totals,
}

/// One task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReportLine {
    pub task: TaskId,
    pub title: String,
    pub run: Option<RunId>,
    /// Where it landed, whom it waits for, or why it failed.
    pub note: String,
    pub attempts: usize,
    pub totals: Totals,
}

impl RunReport {
    /// Without the workspace's `board` it has no tasks that were not started.
    pub fn of(run: &Run, all: &[Run], board: Option<&Board>) -> Self {
        let mut report = Self { title: run.spec.title.clone(), totals: run.totals(all), ..Self::default() };
        for child in run.children(all) {
            let (lines, note) = match child.failure() {
                Some(why) => (&mut report.failed, why),
                None if child.has_succeeded() => (&mut report.landed, child.status()),
                None if child.has_ended() => (&mut report.stopped, child.status()),
                None if child.state == RunState::Retrying => {
                    (&mut report.under_way, format!("{}. It tries again", child.status()))
                }
                None if child.is_under_way() => (&mut report.under_way, child.status()),
                None => (&mut report.waiting, waits_for(child)),
            };
            lines.push(ReportLine {
                task: child.spec.task.clone(),
                title: child.spec.title.clone(),
                run: Some(child.spec.id.clone()),
                note,
                attempts: child.attempts.len(),
                totals: child.totals(&[]),
            });
        }
        report.not_started = board.map(|board| not_started(run, all, board)).unwrap_or_default();
        report.pause = (run.state == RunState::Paused).then(|| pause_in_words(run, board));
        report
    }

    /// Those that have any lines, trouble first.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &[ReportLine])> {
        let all: [(&str, &[ReportLine]); 6] = [
            ("Failed", &self.failed),
            ("Waiting", &self.waiting),
            ("Under way", &self.under_way),
            ("Landed", &self.landed),
            ("Stopped", &self.stopped),
            ("Not started", &self.not_started),
        ];
        all.into_iter().filter(|(_, lines)| !lines.is_empty())
    }

    /// All that people or programs have written in it.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let Self { title, pause, failed, waiting, under_way, landed, stopped, not_started, totals: _ } = self;
        let lines = [failed, waiting, under_way, landed, stopped, not_started].into_iter().flatten();
        lines.flat_map(|line| [&mut line.title, &mut line.note]).chain([title]).chain(pause)
    }

    /// `1 failed and 4 landed, for $12.30`
    pub fn summary(&self) -> String {
        let counts: Vec<String> =
            self.sections().map(|(title, lines)| format!("{} {}", lines.len(), title.to_lowercase())).collect();
        match self.totals.calls {
            _ if counts.is_empty() => "No task was started".into(),
            0 => list(&counts, "and"),
            _ => format!("{}, for {}", list(&counts, "and"), self.totals.cost_text()),
        }
    }
}

fn pause_in_words(run: &Run, board: Option<&Board>) -> String {
    let ready = run
        .spec
        .ready
        .as_ref()
        .zip(board)
        .map_or(0, |(rules, board)| board.tasks().filter(|&task| rules.admits(task)).count());
    let rest = if ready > 0 { format!(", with {} still ready", counted(ready, "task")) } else { String::new() };
    format!("It is paused{rest}. {}", run.status())
}

fn waits_for(run: &Run) -> String {
    let person = &run.spec.by;
    match run.state {
        RunState::Review => format!("For {person} to review it. {}", run.status()),
        RunState::Blocked => format!("For {person} to answer its agent's decision"),
        RunState::Paused if run.inner.pause == Some(PauseCause::Epic) => run.status(),
        RunState::Paused => format!("For {person} to resume it. {}", run.status()),
        _ => run.status(),
    }
}

fn not_started(run: &Run, all: &[Run], board: &Board) -> Vec<ReportLine> {
    let mut tasks = if run.spec.ready.is_none() {
        board.get(run.spec.task.as_str()).map(tasks_left).unwrap_or_default()
    } else {
        let open: Vec<&TaskId> =
            run.children(all).filter(|child| !child.has_ended()).map(|child| &child.spec.task).collect();
        let is_held_up = |task: &BoardTask<'_>| task.dependencies().any(|on| open.contains(&on.id()));
        board.tasks().filter(|task| !open.is_empty() && !task.is_finished()).filter(is_held_up).collect()
    };
    tasks.retain(|task| run.children(all).all(|child| child.spec.task != *task.id()));
    let line = |task: BoardTask<'_>| ReportLine {
        task: task.id().clone(),
        title: task.record().title.clone(),
        run: None,
        note: match task.blocked_by() {
            [] => format!("It is {}", task.state()),
            holds => format!("It waits for {}", some_of(holds)),
        },
        attempts: 0,
        totals: Totals::default(),
    };
    tasks.into_iter().map(line).collect()
}

impl Run {
    /// If its work has come to rest, a time that names that rest, so that each is reported once.
    /// An epic has its first and its end. A run of the ready tasks has one each time that it has started more.
    pub fn rest_to_report(&self, all: &[Self]) -> Option<Timestamp> {
        let is_at_rest = match self.state {
            RunState::Merged | RunState::Finished | RunState::Blocked => true,
            RunState::Paused => self.is_in_trouble,
            RunState::Working => self.inner.is_idle,
            _ => false,
        };
        if !self.is_a_parent() || !is_at_rest || self.children(all).any(Self::is_under_way) {
            return None;
        }
        let latest_start = self.children(all).map(|child| child.started_at).max()?;
        Some(match self.spec.ready {
            Some(_) => latest_start,
            None if self.has_ended() => self.since,
            None => self.started_at,
        })
    }
}
