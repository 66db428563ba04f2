//! Works out a thread's stretches from its clues. `docs/history.md` has the rules in words.

use std::collections::HashMap;
use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use super::clue::Clue;
use super::stretch::{Stretch, StretchSource};
use crate::ids::TaskId;
use crate::only;
use crate::worker::claims::is_same;

/// The trackers keep whole seconds.
const SLACK: SignedDuration = SignedDuration::from_secs(2);
const NEVER: Timestamp = Timestamp::MAX;
/// A task that someone closes this soon after a conversation's last prompt was still its subject.
const SOON: SignedDuration = SignedDuration::from_hours(1);

/// What the tracker says of a task that a clue names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NamedTask {
    pub id: TaskId,
    pub workspace_folder: Option<String>,
    pub closed_at: Option<Timestamp>,
    /// Its last change, if it is unfinished and no longer in progress.
    pub released_at: Option<Timestamp>,
}

impl NamedTask {
    fn unknown(id: &TaskId) -> Self {
        Self { id: id.clone(), workspace_folder: None, closed_at: None, released_at: None }
    }

    fn is(&self, other: &Self) -> bool {
        is_same(&self.id, &other.id)
    }

    /// A mention of a task that was closed long before is not work on it.
    fn was_open_at(&self, at: Timestamp) -> bool {
        self.closed_at.is_none_or(|closed_at| at.duration_since(closed_at) <= SLACK)
    }
}

/// `clues` are in the order of the log, with a person's after them in the order of their making.
/// `tasks` has those of their names and beads that are tasks.
pub fn stretches(clues: &[(Timestamp, Clue)], tasks: &HashMap<TaskId, NamedTask>) -> Vec<Stretch> {
    let history = History { clues, tasks };
    let mut timeline = Timeline::default();
    history.corrections(&mut timeline);
    history.fulfilled_prompts(&mut timeline);
    history.claims(&mut timeline);
    history.commits(&mut timeline);
    let prompted = history.prompted();
    if let Some((task, span)) = &prompted {
        timeline.fill(span.start..span.end.min(history.end_of_turn(span.start)), task, StretchSource::Prompt);
    }
    history.closes(&mut timeline);
    history.ends_of_turns(&mut timeline);
    if let Some((task, span)) = prompted.filter(|(task, _)| history.is_borne_out(task)) {
        timeline.fill(span, &task, StretchSource::Prompt);
    }
    history.branches(&mut timeline);
    // Again, since it can end what only those two have begun.
    history.ends_of_turns(&mut timeline);
    timeline.joined()
}

/// A clue has the time of the call that gave it, and that call is inside what it ends.
fn just_after(at: Timestamp) -> Timestamp {
    at.checked_add(SignedDuration::from_millis(1)).unwrap_or(NEVER)
}

/// Stretches that do not overlap. What is filled in first stands.
#[derive(Default)]
struct Timeline(Vec<Stretch>);

impl Timeline {
    fn fill(&mut self, span: Range<Timestamp>, task: &NamedTask, source: StretchSource) {
        self.fill_with(span, &stretch_on(task, source));
    }

    fn fill_with(&mut self, span: Range<Timestamp>, like: &Stretch) {
        let mut gaps = Vec::new();
        let mut start = span.start;
        for known in &self.0 {
            gaps.push(start..known.started_at.min(span.end));
            start = start.max(known.ended_at.unwrap_or(NEVER));
        }
        gaps.push(start..span.end);
        for gap in gaps.into_iter().filter(|gap| !gap.is_empty()) {
            let ended_at = (gap.end < NEVER).then_some(gap.end);
            self.0.push(Stretch { started_at: gap.start, ended_at, ..like.clone() });
        }
        self.0.sort_by_key(|stretch| stretch.started_at);
    }

    fn at(&self, at: Timestamp) -> Option<&Stretch> {
        self.0.iter().find(|stretch| stretch.holds(at))
    }

    /// Neighbours on one bead become one, with the weightier evidence. A person's word keeps its own bounds.
    fn joined(self) -> Vec<Stretch> {
        let mut joined: Vec<Stretch> = Vec::new();
        for next in self.0 {
            let goes_on_from = |last: &Stretch| {
                let are_alike =
                    (last.source == StretchSource::Correction) == (next.source == StretchSource::Correction);
                are_alike && last.ended_at == Some(next.started_at) && last.bead == next.bead
            };
            match joined.last_mut() {
                Some(last) if goes_on_from(last) => {
                    last.ended_at = next.ended_at;
                    last.source = last.source.min(next.source);
                    last.is_unreleased = next.is_unreleased;
                }
                _ => joined.push(next),
            }
        }
        joined
    }
}

fn stretch_on(task: &NamedTask, source: StretchSource) -> Stretch {
    Stretch {
        bead: Some(task.id.clone()),
        workspace_folder: task.workspace_folder.clone(),
        source,
        started_at: Timestamp::UNIX_EPOCH,
        ended_at: None,
        is_unreleased: false,
    }
}

struct History<'a> {
    clues: &'a [(Timestamp, Clue)],
    tasks: &'a HashMap<TaskId, NamedTask>,
}

impl History<'_> {
    /// Each with its place.
    fn all(&self) -> impl DoubleEndedIterator<Item = (usize, Timestamp, &Clue)> {
        self.clues.iter().enumerate().map(|(place, (at, clue))| (place, *at, clue))
    }

    fn before(&self, place: usize) -> impl Iterator<Item = &(Timestamp, Clue)> {
        self.clues[..place].iter().rev()
    }

    fn after(&self, place: usize) -> impl Iterator<Item = &(Timestamp, Clue)> {
        self.clues[place + 1..].iter()
    }

    fn task(&self, bead: &TaskId) -> NamedTask {
        self.tasks.get(bead).cloned().unwrap_or_else(|| NamedTask::unknown(bead))
    }

    /// The tasks that a clue is about, each once.
    fn tasks_of(&self, clue: &Clue) -> Vec<NamedTask> {
        let mut tasks: Vec<NamedTask> = clue.bead().map(|bead| self.task(bead)).into_iter().collect();
        for task in clue.names().iter().filter_map(|name| self.tasks.get(name)) {
            if !tasks.contains(task) {
                tasks.push(task.clone());
            }
        }
        tasks
    }

    fn names(&self, clue: &Clue, task: &NamedTask) -> bool {
        self.tasks_of(clue).iter().any(|named| named.is(task))
    }

    fn names_only_others(&self, clue: &Clue, task: &NamedTask) -> bool {
        !self.tasks_of(clue).is_empty() && !self.names(clue, task)
    }

    fn gives_up(&self, clue: &Clue, task: &NamedTask) -> bool {
        matches!(clue, Clue::Close { .. } | Clue::Release { .. }) && self.names(clue, task)
    }

    /// Whether the tracker kept it from taking the task, and it never did.
    fn was_refused(&self, task: &NamedTask) -> bool {
        let mut about_it =
            self.clues.iter().map(|(_, clue)| clue).filter(|clue| clue.bead().is_some() && self.names(clue, task));
        about_it.clone().any(|clue| matches!(clue, Clue::RefusedClaim { .. }))
            && !about_it.any(|clue| matches!(clue, Clue::Claim { .. } | Clue::Close { .. }))
    }

    fn end_of_turn(&self, during: Timestamp) -> Timestamp {
        let prompts = self.clues.iter().filter(|(at, clue)| matches!(clue, Clue::Prompt { .. }) && *at > during);
        prompts.map(|(at, _)| *at).next().unwrap_or(NEVER)
    }

    /// When the log gives the task up after `place`, or else the end of the turn in which someone else closed it.
    fn end_of_work(&self, place: usize, task: &NamedTask) -> Timestamp {
        match self.after(place).find(|(_, clue)| self.gives_up(clue, task)) {
            Some((at, _)) => just_after(*at),
            None => {
                let closed_at = task.closed_at.filter(|_| task.was_open_at(self.clues[place].0));
                closed_at.map_or(NEVER, |at| self.end_of_turn(at.max(self.clues[place].0)))
            }
        }
    }

    /// The later word stands.
    fn corrections(&self, timeline: &mut Timeline) {
        let standing = self.all().rev().take_while(|(.., clue)| !matches!(clue, Clue::CorrectionsDropped { .. }));
        for (_, at, clue) in standing {
            let Clue::Correction { until, bead, workspace_folder, .. } = clue else { continue };
            let stretch = Stretch {
                bead: bead.clone(),
                workspace_folder: workspace_folder.clone(),
                source: StretchSource::Correction,
                started_at: at,
                ended_at: *until,
                is_unreleased: false,
            };
            timeline.fill_with(at..until.unwrap_or(NEVER), &stretch);
        }
    }

    /// The one open task that a prompt names.
    fn subject_of(&self, at: Timestamp, clue: &Clue) -> Option<NamedTask> {
        only(self.tasks_of(clue)).filter(|task| matches!(clue, Clue::Prompt { .. }) && task.was_open_at(at))
    }

    /// A prompt that names one task and the close of that task say together what was between them, up to any claim.
    fn fulfilled_prompts(&self, timeline: &mut Timeline) {
        let claims = self.claim_starts();
        for (place, mut start, clue) in self.all() {
            let Some(task) = self.subject_of(start, clue) else { continue };
            let was_claimed = |other: &Clue| claims.iter().any(|(at, held, _)| *at < place && self.names(other, held));
            for (at, clue) in self.after(place) {
                let is_about_others = self.names_only_others(clue, &task);
                match clue {
                    Clue::Claim { .. } => break,
                    Clue::Prompt { .. } if is_about_others => break,
                    // As after "finish what you are on, and then do shop-2".
                    Clue::Close { .. } if is_about_others && was_claimed(clue) => start = just_after(*at),
                    // A later turn that closes another task was on that.
                    Clue::Close { .. } if is_about_others && *at >= self.end_of_turn(start) => break,
                    Clue::Close { .. } if !is_about_others => {
                        // A claim of it says as much, and more surely.
                        if !was_claimed(clue) {
                            timeline.fill(start..just_after(*at), &task, StretchSource::Prompt);
                        }
                        break;
                    }
                    _ => {}
                }
            }
        }
    }

    /// Whether the first prompt's task is more than the subject of a question.
    fn is_borne_out(&self, task: &NamedTask) -> bool {
        let mut deeds = self.clues.iter().filter(|(_, clue)| !matches!(clue, Clue::Prompt { .. }));
        let last_prompt = self.clues.iter().rfind(|(_, clue)| matches!(clue, Clue::Prompt { .. }));
        let was_closed_soon =
            task.closed_at.zip(last_prompt).is_some_and(|(at, (last, _))| at.duration_since(*last) < SOON);
        let first_prompt = self.clues.iter().find(|(_, clue)| matches!(clue, Clue::Prompt { .. }));
        let was_asked = matches!(first_prompt, Some((_, Clue::Prompt { has_a_question: true, .. })));
        !was_asked || was_closed_soon || deeds.any(|(_, clue)| self.names(clue, task))
    }

    /// Each claim's place, task and start. It starts with the tracker's commands that led up to it.
    fn claim_starts(&self) -> Vec<(usize, NamedTask, Timestamp)> {
        let mut starts = Vec::new();
        let mut free_since = Timestamp::UNIX_EPOCH;
        for (place, at, clue) in self.all() {
            match clue {
                Clue::Claim { bead, run } => starts.push((place, self.task(bead), free_since.max(*run))),
                Clue::Close { .. } | Clue::Release { .. } => free_since = just_after(at),
                _ => {}
            }
        }
        starts
    }

    fn claims(&self, timeline: &mut Timeline) {
        let starts = self.claim_starts();
        for (place, task, start) in &starts {
            let mut others = starts.iter().filter(|(_, other, _)| !other.is(task));
            // Several that are claimed in one go do not tell which the work was for.
            if others.clone().any(|(.., other_start)| other_start == start) {
                continue;
            }
            let next_claim = others.find(|(other_place, ..)| other_place > place).map_or(NEVER, |(.., start)| *start);
            let is_unreleased = !self.after(*place).any(|(_, clue)| self.gives_up(clue, task));
            let claimed_at = self.clues[*place].0;
            let released_at = task.released_at.filter(|at| is_unreleased && at.duration_since(claimed_at) > SLACK);
            let lapse = released_at.map_or(NEVER, |at| self.end_of_turn(at));
            let turns_to_another = |(at, clue): &&(Timestamp, Clue)| {
                let is_another = self.subject_of(*at, clue).is_some_and(|subject| !subject.is(task));
                is_unreleased && is_another
            };
            let left_at = self.after(*place).find(turns_to_another).map_or(NEVER, |(at, _)| *at);
            let end = self.end_of_work(*place, task).min(next_claim).min(lapse).min(left_at);
            timeline.fill_with(*start..end, &Stretch { is_unreleased, ..stretch_on(task, StretchSource::Claim) });
        }
    }

    /// Where the work began that a commit or a close at `place` finishes: with the turn or its claim, or after other work.
    fn start_of_work(&self, place: usize, is_a_commit: bool) -> Timestamp {
        let start_after = |(at, clue): &(Timestamp, Clue)| match clue {
            Clue::Prompt { .. } => Some(*at),
            Clue::Claim { bead, run } if self.names(&self.clues[place].1, &self.task(bead)) => Some(*run),
            Clue::Close { .. } | Clue::Release { .. } => Some(just_after(*at)),
            // One that names nothing is part of the work that a close finishes.
            Clue::Commit { .. } if is_a_commit || !self.tasks_of(clue).is_empty() => Some(just_after(*at)),
            _ => None,
        };
        self.before(place).find_map(start_after).unwrap_or(Timestamp::UNIX_EPOCH)
    }

    fn commits(&self, timeline: &mut Timeline) {
        for (place, at, clue) in self.all().filter(|(.., clue)| matches!(clue, Clue::Commit { .. })) {
            let start = self.start_of_work(place, true);
            if let Some(task) = only(self.tasks_of(clue)).filter(|task| task.was_open_at(start)) {
                timeline.fill(start..just_after(at), &task, StretchSource::Commit);
            }
        }
    }

    fn closes(&self, timeline: &mut Timeline) {
        for (place, at, clue) in self.all() {
            let Clue::Close { bead, run } = clue else { continue };
            let task = self.task(bead);
            let is_in_the_same_go = |(_, other): &(Timestamp, Clue)| {
                matches!(other, Clue::Close { run: other_run, .. } if other_run == run) && !self.names(other, &task)
            };
            if !self.clues.iter().any(is_in_the_same_go) {
                timeline.fill(self.start_of_work(place, false)..just_after(at), &task, StretchSource::Close);
            }
        }
    }

    /// What follows a close or a commit in its turn, as a push and the last words do, is on the same bead.
    fn ends_of_turns(&self, timeline: &mut Timeline) {
        let starts = self.claim_starts();
        for (place, at, clue) in self.all() {
            if !matches!(clue, Clue::Close { .. } | Clue::Release { .. } | Clue::Commit { .. }) {
                continue;
            }
            let Some(stretch) = timeline.at(at).filter(|stretch| stretch.source != StretchSource::Correction).cloned()
            else {
                continue;
            };
            let Some(task) = stretch.bead.as_ref().map(|bead| self.task(bead)).filter(|task| self.names(clue, task))
            else {
                continue;
            };
            let next_claim = starts.iter().find(|(other, ..)| *other > place).map_or(NEVER, |(.., start)| *start);
            let end = self.end_of_turn(at).min(next_claim);
            if !self.has_other_work(place, end, &task) {
                timeline.fill_with(just_after(at)..end, &stretch);
            }
        }
    }

    /// Whether the time from `place` to `end` may have gone into another task.
    fn has_other_work(&self, place: usize, end: Timestamp, task: &NamedTask) -> bool {
        let now = self.clues[place].0;
        let ends_other_work = |(_, clue): &(Timestamp, Clue)| match clue {
            Clue::Close { run, .. } => *run > now && self.names_only_others(clue, task),
            Clue::Commit { .. } => self.names_only_others(clue, task),
            _ => false,
        };
        let mut given_up: Vec<&TaskId> = Vec::new();
        for (_, clue) in self.before(place).take_while(|(_, clue)| !matches!(clue, Clue::Prompt { .. })) {
            match clue {
                Clue::Close { bead, .. } | Clue::Release { bead } => given_up.push(bead),
                Clue::Claim { bead, .. }
                    if !self.names(clue, task) && !given_up.iter().any(|own| is_same(own, bead)) =>
                {
                    return true;
                }
                _ => {}
            }
        }
        self.after(place).take_while(|(at, _)| *at < end).any(ends_other_work)
    }

    /// The one task that the first prompt names, and for how long nothing speaks against it.
    fn prompted(&self) -> Option<(NamedTask, Range<Timestamp>)> {
        let (place, start, prompt) = self.all().find(|(.., clue)| matches!(clue, Clue::Prompt { .. }))?;
        let task = only(self.tasks_of(prompt)).filter(|task| task.was_open_at(start) && !self.was_refused(task))?;
        let mut end = self.end_of_work(place, &task);
        let mut has_worked_on_it = false;
        for (at, clue) in self.after(place) {
            let is_about_others = self.names_only_others(clue, &task);
            match clue {
                // As after "shop-1 is blocked, so take the next".
                Clue::Claim { .. } if is_about_others && !has_worked_on_it && *at < self.end_of_turn(start) => {
                    return None;
                }
                Clue::Claim { .. } | Clue::Commit { .. } | Clue::Prompt { .. } if is_about_others => {
                    end = end.min(*at);
                    break;
                }
                Clue::Claim { .. } | Clue::Commit { .. } | Clue::Close { .. } => {
                    has_worked_on_it |= self.names(clue, &task)
                }
                _ => {}
            }
        }
        Some((task, start..end))
    }

    fn branches(&self, timeline: &mut Timeline) {
        let is_a_branch = |clue: &Clue| matches!(clue, Clue::Branch { .. });
        for (place, start, clue) in self.all().filter(|(.., clue)| is_a_branch(clue)) {
            let Some(task) =
                only(self.tasks_of(clue)).filter(|task| task.was_open_at(start) && !self.was_refused(task))
            else {
                continue;
            };
            let moves_on = |clue: &Clue| match clue {
                Clue::Claim { .. } | Clue::Commit { .. } | Clue::Prompt { .. } => self.names_only_others(clue, &task),
                _ => is_a_branch(clue),
            };
            let last_prompt = self.before(place).find(|(_, clue)| matches!(clue, Clue::Prompt { .. }));
            let was_given_up = self.before(place).any(|(_, clue)| self.gives_up(clue, &task));
            // A branch stays checked out after its work.
            if was_given_up || last_prompt.is_some_and(|(_, prompt)| moves_on(prompt)) {
                continue;
            }
            let left_at = self.after(place).find(|(_, clue)| moves_on(clue)).map_or(NEVER, |(at, _)| *at);
            timeline.fill(start..left_at.min(self.end_of_work(place, &task)), &task, StretchSource::Branch);
        }
    }
}

#[cfg(test)]
mod tests;
