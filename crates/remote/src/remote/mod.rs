//! One host, which is connected to again for as long as anyone holds it.

mod link;
mod talking;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use forge_model::action::{Action, Refusal, Via};
use forge_model::ids::{HostName, PlanId, WorkerId};
use forge_model::peer::{Answer, Asker, Executed, Peer, Planned, Query, ScreenUpdates, Update};
use forge_model::refuse;
use forge_settings::Settings;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::status::{Presence, Status};
use crate::transport::Route;
use crate::wire::messages::{Reply, Request};
use link::Link;
pub use link::NoReply;

/// A host that answers pings and not a question is not waited for any longer than this.
const QUESTION_TIMEOUT: Duration = Duration::from_mins(5);
/// A command goes on without a host that has not greeted by then.
pub const FIRST_WAIT: Duration = Duration::from_secs(6);

/// What it is asked and what it answers are in the host's own names.
#[derive(Debug)]
pub struct Remote {
    link: Arc<Link>,
    _talking: AbortOnDropHandle<()>,
}

impl Remote {
    /// `changes` is told whenever its status changes.
    pub(crate) fn start(route: Route, presence: Presence, settings: &Settings, changes: watch::Sender<()>) -> Self {
        let link = Arc::new(Link::new(route, presence, settings, changes));
        Self { _talking: AbortOnDropHandle::new(tokio::spawn(talking::keep_talking(link.clone()))), link }
    }

    pub fn name(&self) -> &HostName {
        &self.link.name
    }

    pub(crate) fn route(&self) -> &Route {
        &self.link.route
    }

    pub(crate) fn status(&self) -> Status {
        self.link.status.borrow().clone()
    }

    pub(crate) fn statuses(&self) -> watch::Receiver<Status> {
        self.link.status.subscribe()
    }

    pub fn is_answering(&self) -> bool {
        self.link.status.borrow().is_answering
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.link.status.borrow().presence, Presence::Gone(_))
    }

    pub(crate) fn set_presence(&self, presence: Presence) {
        if self.link.status.borrow().presence != presence {
            self.link.update(|status| status.presence = presence);
        }
    }

    pub(crate) fn note_copying(&self, outcome: Result<(), Refusal>) {
        // Its silence is a cause of its own.
        let problem = outcome.err().filter(|_| self.is_answering()).map(|cause| cause.to_string());
        if self.link.status.borrow().copying_problem != problem {
            self.link.update(|status| status.copying_problem = problem);
        }
    }

    /// Waits for the first try to reach it, and says whether it answers.
    pub async fn reach(&self) -> bool {
        let mut statuses = self.statuses();
        let tried = statuses.wait_for(|status| status.is_answering || !status.is_connecting());
        if tokio::time::timeout_at(self.link.started_at + FIRST_WAIT, tried).await.is_err() {
            let problem = format!("It has not answered within {} s", FIRST_WAIT.as_secs());
            self.link.update(|status| status.problem = status.problem.take().or(Some(problem)));
        }
        self.is_answering()
    }

    /// Has the host send the tasks of these folders, and of no others.
    pub(crate) async fn want_boards(&self, folders: BTreeSet<String>) {
        self.link.set_wanted_boards(&folders);
        // The next connection asks for them as it starts.
        let _ = self.ask(Request::Boards(folders)).await;
    }

    pub(crate) fn wanted_boards(&self) -> BTreeSet<String> {
        self.link.wanted_boards()
    }

    pub(crate) async fn save(&self) {
        self.link.save().await;
    }

    /// It gives up as soon as the host stops answering.
    pub(crate) async fn request(&self, request: Request) -> Result<Result<Reply, Refusal>, NoReply> {
        self.link.request(request).await
    }

    async fn ask(&self, request: Request) -> Result<Reply, Refusal> {
        match tokio::time::timeout(QUESTION_TIMEOUT, self.request(request)).await {
            Ok(Ok(reply)) => reply,
            Ok(Err(_)) | Err(_) => Err(self.silence()),
        }
    }

    pub(crate) fn silence(&self) -> Refusal {
        let what = if self.is_gone() { "is gone" } else { "does not answer" };
        Refusal::new(format_args!("{} {what}", self.name()))
    }
}

#[async_trait]
impl Peer for Remote {
    /// It gives nothing. What a host tells of itself is seen only once it has been joined.
    fn subscribe(&self) -> watch::Receiver<Update> {
        watch::channel(Update::default()).1
    }

    fn subscribe_to_screen(&self, worker: WorkerId) -> ScreenUpdates {
        let updates = self.link.screens.subscribe(worker);
        self.link.screens_changed.notify_one();
        updates
    }

    async fn query(&self, query: Query) -> Result<Answer, Refusal> {
        match self.ask(Request::Query(query)).await? {
            Reply::Answer(answer) => Ok(answer),
            _ => refuse!("{} answered another question than it was asked", self.name()),
        }
    }

    async fn plan(&self, asker: Asker, via: Via, id: PlanId, action: Action) -> Result<Planned, Refusal> {
        match self.ask(Request::Plan { asker, via, id, action }).await? {
            Reply::Planned(planned) => Ok(planned),
            _ => refuse!("{} answered another question than it was asked", self.name()),
        }
    }

    /// An order needs an id to be remembered by, which only the joined hosts have.
    async fn confirm(&self, _: Asker, _: String) -> Executed {
        Err(Refusal::new("A host takes an order only with its id")).into()
    }
}
