//! Decides whether the page may say "Live": only while all that it shows was known to be current a moment ago.

use forge_model::Timestamp;
use forge_model::live::{Revisions, Topic};

use super::Connection;

/// A time by the browser's clock, in milliseconds.
pub type Moment = f64;

/// Data that was last known to be current longer ago than this is not live.
const OLDEST_LIVE_MS: f64 = 8_000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StreamState {
    Opening,
    Open,
    Broken,
}

/// Names one view whose freshness is tracked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ViewId(u64);

struct View {
    id: ViewId,
    topics: &'static [Topic],
    shown: Revisions,
    current_at: Moment,
    has_failed: bool,
}

/// Decides whether what is on screen may be called live.
pub struct Freshness {
    pub stream: StreamState,
    /// The server's clock less the browser's, in milliseconds.
    pub skew: f64,
    /// When the server last vouched for the revisions that the tab knows.
    vouched_at: Moment,
    /// Those that show data.
    views: Vec<View>,
    views_made: u64,
}

impl Freshness {
    pub fn new() -> Self {
        Self { stream: StreamState::Opening, skew: 0.0, vouched_at: 0.0, views: Vec::new(), views_made: 0 }
    }

    pub fn new_view(&mut self) -> ViewId {
        self.views_made += 1;
        ViewId(self.views_made)
    }

    /// A view shows what it asked for at `asked_at`, when the tab knew these revisions.
    pub fn show(&mut self, id: ViewId, topics: &'static [Topic], shown: Revisions, asked_at: Moment) {
        self.forget(id);
        self.views.push(View { id, topics, shown, current_at: asked_at, has_failed: false });
    }

    pub fn fail(&mut self, id: ViewId) {
        self.views.iter_mut().filter(|view| view.id == id).for_each(|view| view.has_failed = true);
    }

    pub fn forget(&mut self, id: ViewId) {
        self.views.retain(|view| view.id != id);
    }

    /// The server had these revisions at that time.
    pub fn vouch(&mut self, revisions: Revisions, at: Moment) {
        self.vouched_at = at;
        for view in &mut self.views {
            if view.topics.iter().all(|&topic| view.shown.get(topic) == revisions.get(topic)) {
                view.current_at = at;
            }
        }
    }

    pub fn connection(&self, now: Moment) -> Connection {
        let oldest = self.views.iter().map(|view| view.current_at).fold(self.vouched_at, f64::min);
        let since = self.server_time(oldest);
        let is_behind = now - oldest > OLDEST_LIVE_MS || self.views.iter().any(|view| view.has_failed);
        match self.stream {
            StreamState::Broken => Connection::Lost { since },
            _ if is_behind => Connection::Behind { since },
            StreamState::Opening => Connection::Connecting,
            StreamState::Open => Connection::Live,
        }
    }

    pub fn server_time(&self, moment: Moment) -> Timestamp {
        Timestamp::from_millisecond((moment + self.skew) as i64).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_that_has_not_caught_up_keeps_the_page_from_being_live() {
        let mut freshness = Freshness { stream: StreamState::Open, ..Freshness::new() };
        let view = freshness.new_view();
        let mut revisions = Revisions::default();
        freshness.show(view, &[Topic::Tasks], revisions, 0.0);
        revisions.bump(Topic::Costs);
        freshness.vouch(revisions, 60_000.0);
        assert_eq!(freshness.connection(61_000.0), Connection::Live);

        let behind = Connection::Behind { since: Timestamp::from_second(60).unwrap() };
        assert_eq!(freshness.connection(70_000.0), behind, "the stream is silent");
        revisions.bump(Topic::Tasks);
        freshness.vouch(revisions, 70_000.0);
        assert_eq!(freshness.connection(70_000.0), behind, "the fetch is not back");
        freshness.show(view, &[Topic::Tasks], revisions, 70_000.0);
        assert_eq!(freshness.connection(71_000.0), Connection::Live);
        freshness.fail(view);
        assert_ne!(freshness.connection(71_000.0), Connection::Live);
    }
}
