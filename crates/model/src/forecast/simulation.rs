//! Plays the remaining work through, many times.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use jiff::Timestamp;

use super::history::Draws;
use super::spread::Spread;
use crate::task::{BoardTask, Remaining};

/// About how many milestones all the trials together pass, so that a large graph takes no longer than a small one.
const EFFORT: usize = 100_000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    IsFree(usize),
    IsReached(usize),
}

struct Trial {
    end: Duration,
    /// The task that ended last.
    last: Option<usize>,
    /// For each milestone, the one that freed it, unless a date did.
    causes: Vec<Option<usize>>,
}

pub(super) struct Simulation<'a, 'b> {
    remaining: &'b Remaining<'a>,
    past_times: &'b [Duration],
    /// For each milestone, how many others it waits for.
    waits: Vec<usize>,
    /// For each milestone, what is left of its task's deferral.
    deferrals: Vec<Duration>,
}

impl<'a, 'b> Simulation<'a, 'b> {
    pub fn new(remaining: &'b Remaining<'a>, past_times: &'b [Duration], now: Timestamp) -> Self {
        let milestones = &remaining.milestones;
        let mut waits = vec![0; milestones.len()];
        for &next in milestones.iter().flat_map(|milestone| &milestone.later) {
            waits[next] += 1;
        }
        let deferral = |task: BoardTask<'_>| task.deferred_until()?.duration_since(now).try_into().ok();
        let deferrals = milestones.iter().map(|milestone| deferral(milestone.task).unwrap_or_default()).collect();
        Self { remaining, past_times, waits, deferrals }
    }

    pub fn time(&self, workers: usize) -> Option<Spread<Duration>> {
        Spread::of(self.trials(workers).map(|trial| trial.end))
    }

    /// The task that the end would most often wait for however many workers there were.
    pub fn bottleneck(&self) -> Option<BoardTask<'a>> {
        let milestones = &self.remaining.milestones;
        let mut trials = 0;
        // For each milestone: in how many trials the end waited for it, and how many tasks came after it in those.
        let mut blame = vec![(0, 0); milestones.len()];
        for Trial { last, causes, .. } in self.trials(milestones.len()) {
            trials += 1;
            let chain = std::iter::successors(last, |&reached| causes[reached]);
            // Some task is always last, so that is no fault of its own.
            for (after, awaited) in chain.filter(|&one| milestones[one].is_work).enumerate().skip(1) {
                blame[awaited].0 += 1;
                blame[awaited].1 += after;
            }
        }
        let ((count, _), worst) = blame.into_iter().zip(milestones).max_by_key(|&(blame, _)| blame)?;
        (count * 4 >= trials).then_some(worst.task)
    }

    /// Every number of workers gets the same draws, so that they differ by the workers alone.
    fn trials(&self, workers: usize) -> impl Iterator<Item = Trial> {
        let tasks = self.remaining.work().count();
        let count = (EFFORT / self.remaining.milestones.len()).clamp(30, 1_000);
        let mut draws = Draws::from(self.past_times);
        (0..count).map(move |_| self.play(workers, draws.future(tasks)))
    }

    fn play(&self, mut idle: usize, times: Vec<Duration>) -> Trial {
        let milestones = &self.remaining.milestones;
        let mut times = times.into_iter();
        let mut waits = self.waits.clone();
        let mut causes = vec![None; milestones.len()];
        let mut ready = BinaryHeap::new();
        let free = (0..milestones.len()).filter(|&one| waits[one] == 0);
        let mut events: BinaryHeap<_> = free.map(|one| Reverse((self.deferrals[one], Event::IsFree(one)))).collect();
        let mut end = Duration::ZERO;
        let mut last = None;
        while let Some(Reverse((now, event))) = events.pop() {
            end = now;
            match event {
                Event::IsFree(one) if milestones[one].is_work => ready.push(Reverse(one)),
                Event::IsFree(one) => events.push(Reverse((now, Event::IsReached(one)))),
                Event::IsReached(one) => {
                    if milestones[one].is_work {
                        idle += 1;
                        last = Some(one);
                    }
                    for &next in &milestones[one].later {
                        waits[next] -= 1;
                        if waits[next] == 0 {
                            causes[next] = (self.deferrals[next] <= now).then_some(one);
                            events.push(Reverse((now.max(self.deferrals[next]), Event::IsFree(next))));
                        }
                    }
                }
            }
            // Workers choose once all that this moment frees is known.
            if events.peek().is_some_and(|Reverse((at, _))| *at == now) {
                continue;
            }
            while idle > 0
                && let Some(Reverse(one)) = ready.pop()
            {
                idle -= 1;
                events.push(Reverse((now + times.next().unwrap_or_default(), Event::IsReached(one))));
            }
        }
        Trial { end, last, causes }
    }
}
