//! The hub, and one person's handle on it.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use forge_costs::parse_zone;
use forge_costs::zone_name;
use forge_host::files;
use forge_host::source::{Mode, SourceTask};
use forge_model::Timestamp;
use forge_model::access::Who;
use forge_model::action::{Action, Refusal};
use forge_model::alerts::TabNews;
use forge_model::ids::{DeviceId, PlanId};
use forge_model::live::Topic;
use forge_model::peer::{Affected, Asker, Client};
use forge_model::refuse;
use forge_render::layout;
use forge_settings::{Address, Environment, Settings};
use forge_store::Store;
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::access::{Access, AccessError};
use crate::chat_channels::{ChatChannel, ChatChannels};
use crate::commands::Commands;
use crate::costs::{OtherZones, Reports};
use crate::join::Join;
use crate::narrowing::{NarrowedPeer, Narrowing};
use crate::snapshot::Snapshot;

/// How long the first page waits for a source before it says "loading" instead.
pub const PAGE_WAIT: Duration = Duration::from_millis(800);
/// The first import of transcripts can take seconds, and must not hold the page up.
pub const PAGE_WAIT_FOR_COSTS: Duration = Duration::from_millis(100);
/// A program that asks a newly started server would rather wait than get half an answer.
pub const LISTING_WAIT: Duration = Duration::from_secs(20);
/// The inbox also needs snoozes and lost workers, but a locked database must not keep workers from being seen.
const RECORDS_WAIT: Duration = Duration::from_millis(300);

/// What all sessions share. Its tasks stop when it is dropped.
#[derive(Debug)]
pub struct Common {
    pub settings: Settings,
    pub store: Store,
    pub join: Join,
    pub own_records: Arc<SourceTask>,
    pub spend_status: SourceTask,
    pub lessons: SourceTask,
    pub is_demo: bool,
    pub started_at: tokio::time::Instant,
    /// Where the server listens.
    pub address: watch::Sender<Option<Address>>,
    /// What each browser is to show.
    pub tabs: watch::Sender<HashMap<DeviceId, TabNews>>,
    pub commands: Commands,
    pub layouts: Arc<layout::Cache>,
    pub chat_channels: ChatChannels,
    pub _tasks: JoinSet<()>,
}

/// The hub, as a session has it. A limited link has one of its own, from which the whole node cannot be reached.
#[derive(Debug)]
pub struct Hub {
    common: Arc<Common>,
    pub node: Client,
    pub other_zones: OtherZones,
    narrowing: Option<Narrowing>,
}

impl Deref for Hub {
    type Target = Common;

    fn deref(&self) -> &Common {
        &self.common
    }
}

impl Hub {
    fn narrowed(&self, narrowing: Narrowing) -> Self {
        let node = Arc::new(NarrowedPeer::new(self.node.clone(), narrowing.clone(), self.join.subscribe()));
        Self { common: self.common.clone(), node, other_zones: OtherZones::default(), narrowing: Some(narrowing) }
    }
}

/// One person's handle on the hub, which shows and does only what they may.
#[derive(Debug, Clone)]
pub struct Session {
    pub(crate) hub: Arc<Hub>,
    pub(crate) who: Who,
    /// The name of the time zone that their browser is in.
    zone: Option<String>,
    /// The name of the agent that they have let use it.
    agent: Option<String>,
}

impl Session {
    pub(crate) fn of_the_owner(common: Common, node: Client) -> Self {
        let hub = Hub { common: Arc::new(common), node, other_zones: OtherZones::default(), narrowing: None };
        Self { hub: Arc::new(hub), who: Who::Owner, zone: None, agent: None }
    }

    /// The one place where a session is narrowed to a link's workspaces. Nothing widens it again.
    pub fn for_person(&self, who: Who) -> Self {
        let narrowing = if let Who::Guest(share) = &who { Narrowing::of(share) } else { None };
        let hub = narrowing.map_or_else(|| self.hub.clone(), |narrowing| Arc::new(self.hub.narrowed(narrowing)));
        Self { hub, who, ..self.clone() }
    }

    /// For the same person's browser, when it shows its cookie alone.
    pub fn as_onlooker(&self) -> Self {
        self.for_person(Who::Onlooker)
    }

    /// Whether it shows only some workspaces.
    pub(crate) fn is_limited(&self) -> bool {
        self.hub.narrowing.is_some()
    }

    /// Refuses an action that is beyond the person's role or workspaces.
    pub(crate) fn admit(&self, action: Action) -> Result<Action, Refusal> {
        self.who.check(action.right())?;
        match &self.hub.narrowing {
            Some(narrowing) => narrowing.sight(&self.hub.join.latest().redacted_for(&self.who)).admit(action),
            None => Ok(action),
        }
    }

    /// Someone else's plan can be about anything, so a limited link has only its own.
    pub(crate) async fn check_plan(&self, id: &PlanId) -> Result<(), Refusal> {
        if self.is_limited() && !self.hub.store.is_plan_of(id, &self.who.person()).await? {
            refuse!("Your link has no such plan; it may have expired");
        }
        Ok(())
    }

    /// For a person whose browser names this zone. Times are then read and written in it.
    pub fn in_zone(self, zone: Option<String>) -> Self {
        Self { zone, ..self }
    }

    /// It has the same rights, and its changes are made in this name.
    pub(crate) fn acting_as(&self, agent: String) -> Self {
        Self { agent: Some(agent), ..self.clone() }
    }

    pub fn who(&self) -> &Who {
        &self.who
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        let snapshot = self.hub.join.latest().redacted_for(&self.who);
        match &self.hub.narrowing {
            Some(narrowing) => Arc::new(narrowing.sight(&snapshot).snapshot()),
            None => snapshot,
        }
    }

    /// Has a command read the sources of these topics. With [`Topic::Activity`] the node also records what it has seen.
    pub async fn refresh(&self, topics: &[Topic]) -> Result<(), Refusal> {
        let hub = &self.hub;
        hub.node.refresh(topics.into()).await?;
        if topics.contains(&Topic::Workers) {
            hub.own_records.read_again().await;
            if topics.contains(&Topic::Costs) {
                hub.spend_status.read_again().await;
            }
        }
        hub.join.update();
        Ok(())
    }

    /// A server is always current. A command that lasts looks again.
    pub async fn make_current(&self, topics: &[Topic]) -> Result<(), Refusal> {
        if self.is_a_server() {
            self.settled(Topic::Workers, LISTING_WAIT).await;
            return Ok(());
        }
        self.hub.settings.reload();
        self.refresh(topics).await
    }

    /// Reads the owner's token, creating it on first use.
    pub fn access(&self) -> Result<Access, AccessError> {
        Access::open(&self.environment().token_file(), self.hub.store.clone())
    }

    /// Where others reach the server.
    pub(crate) fn link(&self) -> Option<Address> {
        self.hub.settings.config().alerts.link.clone().or_else(|| self.hub.address.borrow().clone())
    }

    /// Says where the server is reached, for alerts and for links, which another process may make.
    pub fn announce(&self, address: &str) {
        self.hub.address.send_replace(address.parse().ok());
        if let Err(error) = files::replace(&self.environment().address_file(), address.as_bytes()) {
            tracing::warn!("`forge share` will not know this server's address: {error}");
        }
    }

    pub async fn close(&self) {
        self.hub.store.close().await;
    }

    /// The first snapshot in which `topic` has been read, or the latest one after the `wait`.
    pub(crate) async fn settled(&self, topic: Topic, wait: Duration) -> Arc<Snapshot> {
        if self.is_a_server() {
            let mut snapshots = self.hub.join.subscribe();
            let _ = tokio::time::timeout(wait, snapshots.wait_for(|snapshot| snapshot.has_read(topic))).await;
            if topic == Topic::Workers {
                let _ =
                    tokio::time::timeout(RECORDS_WAIT, snapshots.wait_for(|snapshot| snapshot.has_tried_its_records()))
                        .await;
            }
        }
        self.snapshot()
    }

    /// Has what an action has changed read again, so that the person sees it at once. A command is about to end.
    pub(crate) async fn catch_up(&self, affected: Affected) {
        if self.is_a_server() {
            // If this fails, the stream brings the change a little later.
            let _ = tokio::join!(self.hub.node.catch_up(affected), self.hub.own_records.read_again());
            self.hub.join.update();
        }
    }

    pub(crate) fn is_a_server(&self) -> bool {
        self.hub.settings.mode == Mode::Server
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.hub.settings.environment
    }

    /// The name that their changes are made in.
    pub(crate) fn actor(&self) -> String {
        match (&self.agent, &self.who) {
            (Some(agent), _) => agent.clone(),
            (None, Who::Guest(share)) => share.name.clone(),
            (None, Who::Owner | Who::Onlooker) => self.environment().actor(),
        }
    }

    pub(crate) fn asker(&self) -> Asker {
        Asker { name: self.actor(), zone: self.zone.clone() }
    }

    /// The asker's zone, or else this machine's.
    pub(crate) fn zone(&self) -> TimeZone {
        self.zone.as_deref().and_then(|name| parse_zone(name).ok()).unwrap_or_else(TimeZone::system)
    }

    pub(crate) fn zone_name(&self) -> String {
        zone_name(&self.zone())
    }

    pub(crate) fn now(&self) -> ZonedDateTime {
        Timestamp::now().to_zoned_datetime(self.zone())
    }

    pub(crate) fn reports<'a>(&'a self, snapshot: &'a Snapshot) -> Reports<'a> {
        Reports::new(snapshot, &snapshot.config, &self.hub.node)
    }

    pub(crate) fn chat_channel(&self) -> Arc<ChatChannel> {
        self.hub.chat_channels.of(self.who.person())
    }
}
