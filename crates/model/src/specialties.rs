//! Who is good at what: the differences in cost between models, agents and workers that are too large to be chance.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::ids::WorkspaceName;
use crate::metrics::{Doer, Job, median};
use crate::spend::Money;
use crate::task::{Priority, Task};
use crate::worker::{Agent, Worker};

/// Each side of a claim has begun at least this many priced tasks.
const LEAST_TASKS: usize = 8;
/// A priority is compared only if each side has this many at it.
const LEAST_AT_A_PRIORITY: usize = 3;
/// Models and prices change, so a workspace's older tasks are left out.
const LATEST_TASKS: usize = 200;
/// A smaller saving is not worth a change.
const HIGHEST_PERCENT: u32 = 75;
/// For the Mann-Whitney test. It is about one in a thousand, since many pairs are compared.
const LEAST_DEVIATIONS: f64 = 3.0;
/// How much smaller a share of its tasks the cheaper may finish at the first attempt.
const MOST_SHORTFALL: f64 = 0.1;

/// Some of a workspace's tasks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    Type(String),
    Label(String),
    Priority(Priority),
}

/// In one field, one is clearly cheaper than another, and no less sure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Advantage {
    pub workspace: WorkspaceName,
    pub field: Field,
    /// Both have worked at these. FORGE's own tiers give urgent work to dear models, so only like is compared with like.
    pub priorities: Vec<Priority>,
    pub doer: Doer,
    pub name: String,
    pub over: String,
    /// Its median cost, as a share of the other's.
    pub percent: u32,
    /// How many tasks the two began together.
    pub tasks: usize,
    /// The agent that all of those tasks were begun in, if there is just one.
    pub agent: Option<Agent>,
}

impl Advantage {
    pub fn covers(&self, task: &Task) -> bool {
        let is_in_the_field = match &self.field {
            Field::Type(kind) => task.kind.as_str() == kind,
            Field::Label(label) => task.labels.contains(label),
            Field::Priority(priority) => task.priority == *priority,
        };
        is_in_the_field && self.priorities.contains(&task.priority)
    }

    pub fn favours(&self, worker: &Worker) -> bool {
        self.name_of(worker) == Some(&self.name)
    }

    pub fn disfavours(&self, worker: &Worker) -> bool {
        self.name_of(worker) == Some(&self.over)
    }

    fn name_of<'a>(&self, worker: &'a Worker) -> Option<&'a str> {
        match self.doer {
            Doer::Model => worker.model.as_deref(),
            Doer::Agent => worker.agent.map(|agent| agent.title()),
            Doer::Worker => Some(&worker.name),
        }
    }

    pub fn sentence(&self) -> String {
        let Self { field, name, over, percent, tasks, .. } = self;
        let field = match field {
            Field::Type(kind) if kind == "task" => "plain tasks".into(),
            Field::Type(kind) if ["bug", "feature", "chore"].contains(&kind.as_str()) => format!("{kind}s"),
            Field::Type(kind) => format!("{kind} tasks"),
            Field::Label(label) => format!("tasks labelled {label}"),
            Field::Priority(priority) => format!("{priority} tasks"),
        };
        format!("{name} finishes {field} here at {percent}% of {over}'s cost, over {tasks} tasks")
    }
}

/// A task that someone began. All that it cost counts, even if another had to finish it or nobody did.
#[derive(Clone, Copy)]
struct Try {
    priority: Priority,
    cost: Money,
    has_succeeded: bool,
    agent: Option<Agent>,
}

/// Two sides' tries, at the priorities that both have worked at.
struct Comparison {
    priorities: Vec<Priority>,
    own: Vec<Try>,
    other: Vec<Try>,
}

fn at(tries: &[Try], priority: Priority) -> impl Iterator<Item = Try> {
    tries.iter().copied().filter(move |one| one.priority == priority)
}

impl Comparison {
    fn of(own: &[Try], other: &[Try]) -> Self {
        let is_shared =
            |&priority: &Priority| at(own, priority).count().min(at(other, priority).count()) >= LEAST_AT_A_PRIORITY;
        let priorities: Vec<Priority> = Priority::ALL.into_iter().filter(is_shared).collect();
        let shared = |tries| priorities.iter().flat_map(|&priority| at(tries, priority)).collect();
        Self { own: shared(own), other: shared(other), priorities }
    }

    /// Its own median as a percentage of the other's, if it is clearly the better.
    fn saving(&self) -> Option<u32> {
        let middle = |tries: &[Try]| Some(f64::from(median(tries.iter().map(|one| one.cost))?.value));
        let percent = (100.0 * middle(&self.own)? / middle(&self.other).filter(|&cost| cost > 0.0)?).round() as u32;
        let sureness = |tries: &[Try]| tries.iter().filter(|one| one.has_succeeded).count() as f64 / tries.len() as f64;
        let is_large = self.own.len().min(self.other.len()) >= LEAST_TASKS;
        let is_as_sure = sureness(&self.own) >= sureness(&self.other) - MOST_SHORTFALL;
        (is_large && is_as_sure && percent <= HIGHEST_PERCENT && self.is_no_chance()).then_some(percent.max(1))
    }

    /// The Mann-Whitney test, summed over the priorities.
    fn is_no_chance(&self) -> bool {
        let mut excess = 0.0;
        let mut variance = 0.0;
        for &priority in &self.priorities {
            let dearer = |own: Try| at(&self.other, priority).filter(|other| other.cost > own.cost).count();
            let own = at(&self.own, priority).count() as f64;
            let other = at(&self.other, priority).count() as f64;
            excess += at(&self.own, priority).map(dearer).sum::<usize>() as f64 - own * other / 2.0;
            variance += own * other * (own + other + 1.0) / 12.0;
        }
        excess >= LEAST_DEVIATIONS * f64::sqrt(variance)
    }

    fn agent(&self) -> Option<Agent> {
        let agent = self.own.first()?.agent;
        agent.filter(|_| self.own.iter().chain(&self.other).all(|one| one.agent == agent))
    }
}

/// By workspace, and then models before agents and workers, types before labels and priorities, and the largest first.
///
/// `jobs` should have those that failed or were dropped too.
pub fn advantages(jobs: &[Job]) -> Vec<Advantage> {
    let mut by_workspace: BTreeMap<&WorkspaceName, Vec<&Job>> = BTreeMap::new();
    jobs.iter().for_each(|job| by_workspace.entry(&job.workspace).or_default().push(job));
    let mut found = Vec::new();
    for (workspace, mut jobs) in by_workspace {
        jobs.sort_by_key(|job| std::cmp::Reverse((job.ended_at, job.cost)));
        jobs.truncate(LATEST_TASKS);
        for &doer in Doer::VARIANTS {
            for (field, sides) in tries(&jobs, doer) {
                let first = found.len();
                let large = || sides.iter().filter(|(_, tries)| tries.len() >= LEAST_TASKS);
                for ((&name, own), (&over, other)) in large().flat_map(|own| large().map(move |other| (own, other))) {
                    let comparison = Comparison::of(own, other);
                    found.extend(comparison.saving().map(|percent| Advantage {
                        workspace: workspace.clone(),
                        field: field.clone(),
                        doer,
                        name: name.into(),
                        over: over.into(),
                        percent,
                        tasks: comparison.own.len() + comparison.other.len(),
                        agent: comparison.agent(),
                        priorities: comparison.priorities,
                    }));
                }
                found[first..].sort_by_key(|advantage| advantage.percent);
            }
        }
    }
    found
}

fn tries<'a>(jobs: &[&'a Job], doer: Doer) -> BTreeMap<Field, BTreeMap<&'a str, Vec<Try>>> {
    let mut tries: BTreeMap<Field, BTreeMap<&str, Vec<Try>>> = BTreeMap::new();
    for job in jobs {
        let Some((first, cost)) = job.first_attempt.as_ref().zip(job.cost) else { continue };
        let Some(name) = first.by.name(doer) else { continue };
        let one = Try { priority: job.priority, cost, has_succeeded: first.has_succeeded, agent: first.by.agent };
        let labels = job.labels.iter().cloned().map(Field::Label);
        for field in labels.chain([Field::Type(job.kind.clone()), Field::Priority(job.priority)]) {
            tries.entry(field).or_default().entry(name).or_default().push(one);
        }
    }
    tries
}

/// The reason to begin a task with another model than the `planned` one. With none planned, the agent would choose.
pub fn better_model<'a>(advantages: &'a [Advantage], task: &Task, planned: Option<&str>) -> Option<&'a Advantage> {
    let of_models = || advantages.iter().filter(|one| one.doer == Doer::Model && one.covers(task));
    // A planned model is often a family's name, and the ledger has the whole one.
    let is_over_the_planned = |one: &&Advantage| planned.is_none_or(|planned| one.over.contains(planned));
    of_models().filter(is_over_the_planned).find(|one| of_models().all(|other| other.over != one.name))
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::metrics::{Doers, FirstAttempt};
    use crate::task::Kind;
    use crate::task::testing::task;

    /// P2 bugs in `shop` that cost about this much.
    pub fn bugs(model: &str, dollars: f64, count: usize) -> Vec<Job> {
        let by = Doers { model: Some(model.into()), agent: Some(Agent::ClaudeCode), worker: None };
        let job = |number: usize| Job {
            workspace: "shop".into(),
            kind: "bug".into(),
            priority: Priority::default(),
            labels: Vec::new(),
            ended_at: None,
            by: by.clone(),
            first_attempt: Some(FirstAttempt { by: by.clone(), has_succeeded: true }),
            cost: Some((dollars * (1.0 + number as f64 / 100.0)).into()),
            cycle_seconds: None,
            lead_seconds: None,
            working_seconds: None,
        };
        (0..count).map(job).collect()
    }

    #[test]
    fn a_clear_saving_is_claimed_and_chooses_the_model_for_its_field() {
        let found = advantages(&[bugs("claude-sonnet", 1.0, 8), bugs("claude-opus", 3.0, 8)].concat());
        assert_eq!(found[0].sentence(), "claude-sonnet finishes bugs here at 33% of claude-opus's cost, over 16 tasks");
        let bug = Task { kind: Kind::Bug, ..task("a") };
        let chosen = |task: &Task, planned| better_model(&found, task, planned).map(|one| one.name.as_str());
        assert_eq!(
            [Some("opus"), None, Some("haiku")].map(|planned| chosen(&bug, planned)),
            [Some("claude-sonnet"), Some("claude-sonnet"), None]
        );
        assert_eq!(chosen(&Task { priority: Priority::HIGHEST, ..bug }, None), None);
    }

    #[test]
    fn a_small_sample_a_small_saving_or_more_failures_make_no_claim() {
        let mut unsure = bugs("sonnet", 1.0, 10);
        unsure[..3].iter_mut().flat_map(|job| &mut job.first_attempt).for_each(|first| first.has_succeeded = false);
        for cheaper in [bugs("sonnet", 1.0, 7), bugs("sonnet", 2.7, 30), unsure] {
            assert_eq!(advantages(&[cheaper, bugs("opus", 3.0, 30)].concat()), []);
        }
    }

    #[test]
    fn easy_work_is_not_compared_with_urgent_work_nor_one_agents_model_offered_to_another() {
        let mut urgent = bugs("opus", 3.0, 30);
        urgent.iter_mut().for_each(|job| job.priority = Priority::HIGHEST);
        assert_eq!(advantages(&[bugs("haiku", 1.0, 30), urgent].concat()), []);

        let mut of_codex = bugs("gpt", 3.0, 8);
        of_codex
            .iter_mut()
            .flat_map(|job| &mut job.first_attempt)
            .for_each(|first| first.by.agent = Some(Agent::Codex));
        assert_eq!(advantages(&[bugs("haiku", 1.0, 8), of_codex].concat())[0].agent, None);
    }

    #[test]
    fn equals_with_scattered_costs_are_seldom_told_apart() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut has_a_claim = || {
            let mut jobs = [bugs("one", 1.0, 12), bugs("other", 1.0, 12)].concat();
            jobs.iter_mut().for_each(|job| job.cost = Some((random.f64() * 5.0).exp().into()));
            !advantages(&jobs).is_empty()
        };
        assert!((0..300).filter(|_| has_a_claim()).count() <= 3);
    }
}
