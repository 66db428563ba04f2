//! The whole state at one moment. Cloning it is cheap, and nothing changes it once it is published.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use forge_model::action::Refusal;
use forge_model::attention::{Item, Situation, inbox};
use forge_model::health::{Source, Warning};
use forge_model::ids::{CauseId, ViewName};
use forge_model::live::Revisions;
use forge_model::own_views::ViewLink;
use forge_model::peer::{Observed, Recorded};
use forge_model::privacy::Redact;
use forge_model::spend::{Limits, SpendStatus};
use forge_model::{Timestamp, showing};
use forge_settings::Config;
use forge_settings::views::View;

use crate::own_records::OwnRecords;

/// What each workspace's history teaches about the order of its tasks, by its folder.
pub type Lessons = HashMap<String, Arc<forge_learning::Lesson>>;

/// What the node has observed, joined to what the hub knows.
#[derive(Debug, Clone)]
pub struct Snapshot {
    /// Its workers have their track records, and its warnings are all that there are.
    pub observed: Observed,
    pub recorded: Arc<Recorded>,
    pub own: Arc<OwnRecords>,
    pub config: Arc<Config>,
    pub views: Arc<[View]>,
    /// Rises when a view's command has ended, or is due again.
    pub command_changes: u64,
    /// `None` until the ledger and the tasks have been read.
    pub spend_status: Option<Arc<SpendStatus>>,
    pub lessons: Arc<Lessons>,
    /// Counts the quarters of an hour. Each one is midnight somewhere, where open pages must ask for the new day.
    pub quarter: i64,
    pub revisions: Revisions,
}

impl Deref for Snapshot {
    type Target = Observed;

    fn deref(&self) -> &Observed {
        &self.observed
    }
}

pub fn quarter(now: Timestamp) -> i64 {
    now.as_second().div_euclid(15 * 60)
}

impl Snapshot {
    pub fn advantages(&self) -> &[forge_model::specialties::Advantage] {
        self.spend_status.as_ref().map_or(&[], |status| &status.advantages)
    }

    pub fn situation(&self, now: Timestamp) -> Situation<'_> {
        Situation {
            boards: &self.boards,
            workers: &self.workers,
            seen: &self.fleet,
            workers_freshness: &self.workers_freshness,
            warnings: &self.warnings,
            hosts: &self.hosts,
            holdings: self.holdings.as_deref().unwrap_or_default(),
            lost: &self.recorded.lost,
            restorable: &self.recorded.restorable,
            branches: &self.branches,
            snoozes: &self.own.snoozes,
            spend_status: self.spend_status.as_deref().unwrap_or(SpendStatus::none()),
            least_runaway: self.config.spending.allowances.runaway,
            runs: &self.runs.all,
            proposals: &self.own.proposals,
            plannings: &self.runs.plannings,
            now,
        }
    }

    /// Whether the first reads of `forge.db` have ended, well or badly.
    pub fn has_tried_its_records(&self) -> bool {
        (self.own.are_read || self.own.problem.is_some()) && (self.recorded.is_read || self.recorded.problem.is_some())
    }

    pub fn view_links(&self) -> Vec<ViewLink> {
        self.views.iter().map(|view| ViewLink { name: view.name.clone(), title: view.title.clone() }).collect()
    }

    pub fn view(&self, name: &ViewName) -> Result<View, Refusal> {
        let found = self.views.iter().find(|view| view.name == *name).cloned();
        found.ok_or_else(|| Refusal::new(format_args!("There is no view {name}; `forge views` lists them")))
    }

    pub fn limits(&self) -> Limits {
        let SpendStatus { budgets, subscriptions, windows, .. } =
            self.spend_status.as_deref().unwrap_or(SpendStatus::none());
        let outlook = self.spend_status.as_ref().map(|spend_status| spend_status.outlook);
        Limits { budgets: budgets.clone(), subscriptions: subscriptions.clone(), windows: windows.clone(), outlook }
    }

    /// The warnings of one source, with those about the settings, which bear on all.
    pub fn warnings_of(&self, source: Source) -> Vec<Warning> {
        self.warnings.iter().filter(|warning| [source, Source::Config].contains(&warning.source)).cloned().collect()
    }
}

/// Every view and listing is made from a snapshot, so a new one cannot show more.
impl Redact for Snapshot {
    fn redacted(&self) -> Self {
        let own = showing!(self.own => OwnRecords { are_read, shares, problem; proposals: Vec::new(), snoozes: redacted_snoozes(self), devices: Vec::new(), choices: HashMap::new() });
        showing!(self => Self {
            recorded, config, command_changes, spend_status, lessons, quarter, revisions;
            observed: self.observed.redacted(), own: Arc::new(own), views: self.views.iter().map(without_quotes).collect(),
        })
    }
}

/// A mistake can quote a command.
fn without_quotes(view: &View) -> View {
    let mut view = view.clone();
    let of_widgets = view.widgets.iter_mut().filter_map(|widget| widget.definition.as_mut().err());
    view.mistakes.iter_mut().chain(of_widgets).for_each(|mistake| mistake.message = "This line has a mistake".into());
    view
}

/// An item's id is made from its prompt, so it has another once that is blank.
fn redacted_snoozes(whole: &Snapshot) -> HashMap<CauseId, Timestamp> {
    let mut snoozes = whole.own.snoozes.clone();
    let blanked = |item: Item| Some((item.redacted_id(), item.snoozed_until?));
    if !snoozes.is_empty() {
        snoozes.extend(inbox(whole.situation(Timestamp::now())).into_iter().filter_map(blanked));
    }
    snoozes
}
