//! What the hosts have spent, and their workers' time on tasks.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::{HostName, TaskId};
use forge_model::metrics::{Closure, Stint};
use forge_model::peer::{Answer, Query};
use forge_model::spend::usage::{CallGroup, Detail, Grain, Slice};

use super::asking::Asking;
use crate::clones::Clones;
use crate::copying::accepted;
use crate::layout::Layout;

/// The list of all stints is long, is wanted whenever anything is spent, and only feeds medians.
const STINTS_LIFE: Duration = Duration::from_mins(10);
const LONGEST_STINT: Duration = Duration::from_hours(10 * 365 * 24);
const QUARTER_SECONDS: i64 = 900;

#[derive(Debug)]
pub struct Spend {
    asking: Asking,
    all_stints: Mutex<HashMap<HostName, (Instant, Vec<Stint>)>>,
}

impl Spend {
    pub fn new(asking: Asking) -> Self {
        Self { asking, all_stints: Mutex::default() }
    }

    /// A call on a task in a clone is a call on that task in its home.
    pub async fn in_their_homes(&self, mut groups: Vec<CallGroup>) -> Vec<CallGroup> {
        if groups.iter().all(|group| group.host.is_local()) {
            return groups;
        }
        let environment = self.asking.network.settings.environment.clone();
        let clones = forge_host::blocking(move || Clones::read(&environment)).await;
        for CallGroup { owner, .. } in groups.iter_mut().filter(|group| !group.host.is_local()) {
            for folder in [&mut owner.folder, &mut owner.workspace_folder].into_iter().flatten() {
                clones.move_home(folder);
            }
        }
        groups
    }

    /// The copies know only quarters of an hour, so they stand in only for a host that does not say exactly.
    pub async fn since(&self, start: Timestamp, steps: Vec<u64>) -> Result<Vec<CallGroup>, Refusal> {
        let local = &self.asking.network.local;
        let quarter =
            Timestamp::from_second(start.as_second().div_euclid(QUARTER_SECONDS) * QUARTER_SECONDS).unwrap_or(start);
        let slice = Slice { period: quarter..Timestamp::MAX, grain: Grain::Quarter, detail: Detail::Owners };
        let mut copies = local.usage(slice, steps.clone()).await?;
        copies.retain(|group| !group.host.is_local() && group.latest >= start);
        let spenders: HashSet<HostName> = copies.iter().map(|group| group.host.clone()).collect();
        let question = Query::UsageSince { start, folder: None, steps: steps.clone() };
        let mut groups = local.usage_since(start, None, steps).await?;
        for (layout, answer) in
            self.asking.each(|layout| spenders.contains(&layout.host).then(|| question.clone())).await.given
        {
            let Answer::UsageSince(own) = answer else { continue };
            let Ok(own) = own.into_iter().map(|group| accepted(&layout.host, group)).collect::<Result<Vec<_>, _>>()
            else {
                continue;
            };
            copies.retain(|group| group.host != layout.host);
            add_other_conversations(&mut groups, own);
        }
        add_other_conversations(&mut groups, copies);
        Ok(self.in_their_homes(groups).await)
    }

    fn known_stints(&self) -> MutexGuard<'_, HashMap<HostName, (Instant, Vec<Stint>)>> {
        self.all_stints.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn stints(&self, beads: Vec<TaskId>) -> Result<Vec<Stint>, Refusal> {
        let is_known = |host: &HostName| {
            beads.is_empty() && self.known_stints().get(host).is_some_and(|(at, _)| at.elapsed() < STINTS_LIFE)
        };
        let question = |layout: &Layout| {
            (!layout.places.is_empty() && !is_known(&layout.host)).then(|| Query::Stints { beads: beads.clone() })
        };
        let (own, answers) = tokio::join!(self.asking.network.local.stints(beads.clone()), self.asking.each(question));
        let mut all = own?;
        for (layout, answer) in answers.given {
            let Answer::Stints(stints) = answer else { continue };
            let in_its_home = |stint: Stint| {
                let place = layout.at(stint.workspace_folder.as_ref()?)?;
                let is_sane = stint.working.max(stint.waiting) < LONGEST_STINT;
                is_sane.then(|| Stint { workspace_folder: Some(place.path.clone()), ..stint })
            };
            let stints: Vec<Stint> = stints.into_iter().filter_map(in_its_home).collect();
            if beads.is_empty() {
                self.known_stints().insert(layout.host, (Instant::now(), stints));
            } else {
                all.extend(stints);
            }
        }
        if beads.is_empty() {
            all.extend(self.known_stints().values().flat_map(|(_, stints)| stints.iter().cloned()));
        }
        Ok(all)
    }

    /// Each project's are those that its home has seen.
    pub async fn closures(&self, since: Timestamp) -> Result<Vec<Closure>, Refusal> {
        let mut all = self.asking.network.local.closures(since).await?;
        let question = |layout: &Layout| (!layout.home_folders().is_empty()).then_some(Query::Closures { since });
        for (layout, answer) in self.asking.each(question).await.given {
            let Answer::Closures(closures) = answer else { continue };
            let of_its_own = |(folder, task, at): Closure| {
                Some((layout.at(&folder).filter(|place| place.is_home)?.path.clone(), task, at))
            };
            all.extend(closures.into_iter().filter_map(of_its_own));
        }
        Ok(all)
    }
}

/// Machines that share a folder of logs have the same conversations.
fn add_other_conversations(groups: &mut Vec<CallGroup>, mut more: Vec<CallGroup>) {
    let known: HashSet<_> = groups.iter().filter_map(|group| group.owner.conversation.as_ref()).collect();
    more.retain(|group| group.owner.conversation.as_ref().is_none_or(|id| !known.contains(id)));
    groups.extend(more);
}
