//! Plays the remaining work through, many times.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use jiff::Timestamp;

use super::history::Draws;
use super::spread::Spread;
use crate::task::{BoardTask, Remaining};

/// About how many milestones all the trials together pass, so that a large graph takes no longer than a small one.
const EFFORT: usize = 150_000;

/// What many trials with one number of workers came to.
pub(super) struct Outcome<'a> {
    pub time: Option<Spread<Duration>>,
    /// The task that the end most often waited for, if that was so in a quarter of the trials or more.
    pub bottleneck: Option<BoardTask<'a>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    IsFree(usize),
    IsReached(usize),
}

struct Trial {
    end: Duration,
    /// For each milestone, the one that it followed with no wait for a worker or a date.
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

    /// Every number of workers gets the same draws, so that they differ by the workers alone.
    pub fn with(&self, workers: usize) -> Outcome<'a> {
        let milestones = &self.remaining.milestones;
        let tasks = self.remaining.work().count();
        let trials = (EFFORT / milestones.len()).clamp(30, 1_000);
        let mut draws = Draws::from(self.past_times);
        let mut ends = Vec::new();
        // For each milestone: in how many trials the end waited for it, and how many tasks came after it in those.
        let mut blame = vec![(0, 0); milestones.len()];
        for _ in 0..trials {
            let Trial { end, causes } = self.play(workers, draws.future(tasks));
            ends.push(end);
            let chain = std::iter::successors(Some(self.remaining.goal), |&reached| causes[reached]);
            // Some task is always last, so that is no fault of its own.
            for (after, awaited) in chain.filter(|&one| milestones[one].is_work).enumerate().skip(1) {
                blame[awaited].0 += 1;
                blame[awaited].1 += after;
            }
        }
        let worst = blame.iter().zip(milestones).max_by_key(|(blame, _)| *blame);
        let bottleneck = worst.filter(|((count, _), _)| count * 4 >= trials).map(|(_, milestone)| milestone.task);
        Outcome { time: Spread::of(ends.into_iter()), bottleneck }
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
        while let Some(Reverse((now, event))) = events.pop() {
            end = now;
            match event {
                Event::IsFree(one) if milestones[one].is_work => ready.push(Reverse((one, now))),
                Event::IsFree(one) => events.push(Reverse((now, Event::IsReached(one)))),
                Event::IsReached(one) => {
                    idle += usize::from(milestones[one].is_work);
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
                && let Some(Reverse((one, ready_at))) = ready.pop()
            {
                idle -= 1;
                if ready_at < now {
                    causes[one] = None;
                }
                events.push(Reverse((now + times.next().unwrap_or_default(), Event::IsReached(one))));
            }
        }
        Trial { end, causes }
    }
}
