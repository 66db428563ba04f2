//! When one pull request is read in full: as soon as the poller's listing shows a change, and ever more seldom while it is quiet.

use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::ids::CommitId;
use forge_model::run::Sighting;
use tokio::time::Instant;

use super::fault::Fault;
use super::poller::{Poller, Shared, is_within};
use super::server::Server;

/// The listing shows no check and no conflict. These are the most polls between two readings, as powers of two.
const MOST_DOUBLINGS: u32 = 4;
const MOST_DOUBLINGS_FOR_CHECKS: u32 = 1;

/// What a loop remembers of its pull request. A new loop only reads it again.
#[derive(Default)]
pub(crate) struct Watch {
    pub server: Option<Arc<Server>>,
    /// The latest reading, until it has been acted on.
    pub news: Option<Sighting>,
    /// A head and a commit of the base that have been seen to merge, and a pair whose merge has passed the check too.
    pub merges: Option<(CommitId, CommitId)>,
    pub passes: Option<(CommitId, CommitId)>,
    /// How many orders the run had had when it last looked.
    pub orders: u32,
    /// The server has refused a look that could wait, and is not asked again until one cannot.
    pub is_refused: bool,
    /// This loop has pushed the work itself, so no earlier one can have opened its pull request.
    pub has_pushed: bool,
    /// It has asked what became of an earlier run's pull request.
    pub has_looked_back: bool,
    latest: Option<Reading>,
    is_hurried: bool,
}

struct Reading {
    number: u64,
    seen: Sighting,
    mark: Option<String>,
    at: Instant,
    checks_since: Instant,
    /// How many readings in a row have shown the same.
    repeats: u32,
}

impl Watch {
    /// The next look is a reading.
    pub fn hurry(&mut self) {
        self.news = None;
        self.is_hurried = true;
    }

    pub fn have_checks_settled(&self, poller: &Poller) -> bool {
        self.latest.as_ref().is_some_and(|latest| latest.at - latest.checks_since >= poller.interval)
    }

    /// `awaits_checks` keeps it from slowing down much.
    pub fn is_due(&self, poller: &Poller, number: u64, awaits_checks: bool) -> bool {
        let shared = poller.shared();
        is_listing_due(poller, &shared) || self.is_reading_due(poller, &shared, number, awaits_checks)
    }

    fn is_reading_due(&self, poller: &Poller, shared: &Shared, number: u64, awaits_checks: bool) -> bool {
        let Some(latest) = self.latest.as_ref().filter(|latest| latest.number == number) else { return true };
        let most = if awaits_checks { MOST_DOUBLINGS_FOR_CHECKS } else { MOST_DOUBLINGS };
        let has_changed = shared.marks.get(&number).is_some_and(|mark| Some(mark) != latest.mark.as_ref());
        self.is_hurried || has_changed || latest.at.elapsed() >= poller.interval * (1 << latest.repeats.min(most))
    }

    /// Does whichever of the listing and the reading is due.
    pub async fn look(
        &mut self,
        server: &Server,
        poller: &Poller,
        number: u64,
        awaits_checks: bool,
        may_merge: bool,
    ) -> Result<(), Fault> {
        let requests = async |shared: &mut Shared| {
            if is_listing_due(poller, shared) {
                shared.marks = server.api.marks().await?;
                shared.listed_at = Some(Timestamp::now());
            }
            if self.is_reading_due(poller, shared, number, awaits_checks) {
                let seen = server.sight(number, may_merge).await?;
                self.take_in(number, seen, shared.marks.get(&number).cloned());
            }
            Ok(())
        };
        poller.ask(requests).await
    }

    fn take_in(&mut self, number: u64, seen: Sighting, mark: Option<String>) {
        let at = Instant::now();
        let earlier = self.latest.take().filter(|earlier| earlier.number == number && earlier.seen.head == seen.head);
        let with_these_checks = earlier.as_ref().filter(|earlier| earlier.seen.checks == seen.checks);
        let checks_since = with_these_checks.map_or(at, |earlier| earlier.checks_since);
        let repeats = earlier.filter(|earlier| earlier.seen == seen).map_or(0, |earlier| earlier.repeats + 1);
        self.news = Some(seen.clone());
        self.latest = Some(Reading { number, seen, mark, at, checks_since, repeats });
        self.is_hurried = false;
        self.is_refused = false;
    }
}

fn is_listing_due(poller: &Poller, shared: &Shared) -> bool {
    !shared.listed_at.is_some_and(|at| is_within(poller.interval, at))
}
