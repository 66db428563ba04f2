//! The four things that a hub can do with a node: subscribe, query, plan and confirm.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::acting::{Affected, Asker, Executed, Planned};
use super::observed::Update;
use crate::action::{Action, Refusal, Unanswered, Via};
use crate::activity::{Entry, FeedNews, FeedQuery};
use crate::conversation::{ConversationQuery, Details, Found, Reading, Thread, Transcript};
use crate::health::Check;
use crate::ids::{PlanId, RunId, TaskId, TaskKey, WorkerId, WorkspaceName};
use crate::live::Topic;
use crate::metrics::{Closure, Share, Stint};
use crate::privacy::Private;
use crate::run::guest::{GuestJob, GuestJobId, GuestLook, GuestSight, GuestSurvey, Piece};
use crate::run::{Changes, FileDiff, Outline, Replay, RunChoices, WorkSpan};
use crate::settings::{FoundProject, Section};
use crate::spend::usage::{CallGroup, LedgerCursor, LedgerNews, Slice};
use crate::spend::{Closing, RateLimit};
use crate::task::Happening;
use crate::views::SpawnChoices;
use crate::worker::Closeup;

/// One worker's screen, which is `None` until it has been captured.
pub type ScreenUpdates = watch::Receiver<Option<Arc<Closeup>>>;

/// A node, as its hub sees it.
#[async_trait]
pub trait Peer: std::fmt::Debug + Send + Sync {
    /// It always holds the latest, so a slow reader skips ahead. What a query has made the node read is here before the answer.
    fn subscribe(&self) -> watch::Receiver<Update>;

    /// The screen is captured for as long as someone holds this.
    fn subscribe_to_screen(&self, worker: WorkerId) -> ScreenUpdates;

    async fn query(&self, query: Query) -> Result<Answer, Refusal>;

    /// Says exactly what an action would do, and changes nothing.
    async fn plan(&self, asker: Asker, via: Via, id: PlanId, action: Action) -> Result<Planned, Refusal>;

    /// Carries out the `work` of a plan. The hub sees to it that this happens once.
    async fn confirm(&self, asker: Asker, work: String) -> Executed;
}

/// A peer, with a typed method for each query.
pub type Client = Arc<dyn Peer>;

/// What a run has made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunWork {
    pub changes: Option<Changes>,
    /// It has been committed to since it passed, so it will be checked again.
    pub is_outdated: bool,
}

/// Makes [`Query`], [`Answer`], and a method that asks each query. An answer is `public` or `private`, and there is no default.
macro_rules! queries {
    ($($(#[$doc:meta])* $name:ident: $privacy:ident fn $method:ident($($field:ident: $type:ty),*) -> $answer:ty;)*) => {
        #[derive(Debug, Clone, Serialize, Deserialize)]
        pub enum Query {
            $($(#[$doc])* $name { $($field: $type),* },)*
        }

        /// Each variant answers the query of its name.
        #[derive(Debug, Clone, Serialize, Deserialize)]
        pub enum Answer {
            $($name($answer),)*
        }

        impl dyn Peer {
            $($(#[$doc])* pub async fn $method(&self, $($field: $type),*) -> Result<queries!(@type $privacy $answer), Refusal> {
                match self.query(Query::$name { $($field),* }).await? {
                    Answer::$name(answer) => Ok(queries!(@value $privacy answer)),
                    _ => Err(Refusal::new("The node answered another question than it was asked")),
                }
            })*
        }
    };
    (@type public $answer:ty) => { $answer };
    (@type private $answer:ty) => { Private<$answer> };
    (@value public $answer:ident) => { $answer };
    (@value private $answer:ident) => { Private::new($answer) };
}

queries! {
    /// Reads the sources of these topics now. With `Activity` it also records what it has seen.
    Refresh: public fn refresh(topics: Vec<Topic>) -> ();
    /// Reads again what an action has changed.
    CatchUp: public fn catch_up(affected: Affected) -> ();

    /// Newest first. Unless it `searches_all`, a search goes only by the text that is not private.
    Feed: private fn feed(query: FeedQuery, limit: usize, searches_all: bool) -> Vec<Entry>;
    FeedLength: public fn feed_length() -> usize;
    /// For a worker that has gone.
    LastName: public fn last_name_of(worker: WorkerId) -> Option<String>;
    WorkersLost: public fn workers_lost(since: Timestamp) -> usize;
    SpawnChoices: public fn spawn_choices() -> SpawnChoices;
    /// The doctor's findings that bear on one section of the settings.
    Checkup: public fn checkup(section: Section) -> Vec<Check>;
    /// Where agents have worked, outside the folders that are searched. The likeliest are first.
    FoundProjects: public fn found_projects() -> Vec<FoundProject>;
    /// The latest `limit` changes to a card, oldest first.
    CardHistory: public fn card_history(task: TaskKey, limit: usize) -> Vec<Happening>;

    /// `steps` are the prompt sizes above which some price changes.
    Usage: public fn usage(slice: Slice, steps: Vec<u64>) -> Vec<CallGroup>;
    UsageSince: public fn usage_since(start: Timestamp, folder: Option<String>, steps: Vec<u64>) -> Vec<CallGroup>;
    /// The times of the first call and the last.
    UsageSpan: public fn usage_span() -> Option<(Timestamp, Timestamp)>;
    /// The agents' own totals that hold more than their logs, each with the calls that were logged.
    Closings: public fn closings_with_more(period: Range<Timestamp>) -> Vec<(Vec<Closing>, Vec<CallGroup>)>;
    RateLimits: public fn rate_limits() -> Vec<RateLimit>;
    /// Those on these beads, or with none named on any.
    Stints: public fn stints(beads: Vec<TaskId>) -> Vec<Stint>;
    Closures: public fn closures(since: Timestamp) -> Vec<Closure>;
    ToolFailures: public fn tool_failures(since: Timestamp, workspace: Option<WorkspaceName>) -> Vec<(String, Share)>;

    /// Works out the stretches of the conversations that have new clues.
    SettleHistory: public fn settle_history() -> ();
    /// Those with a call in `period`, which stands for the query's days. They have no totals.
    Conversations: private fn conversations(query: ConversationQuery, period: Range<Timestamp>) -> Found;
    /// `id` may be only its start.
    Conversation: private fn conversation(id: String) -> Details;
    Transcript: private fn transcript(reading: Reading) -> Transcript;
    /// One group for each call.
    CallsOf: public fn calls_of(thread: Thread, period: Range<Timestamp>, steps: Vec<u64>) -> Vec<CallGroup>;
    WorkerOutline: private fn worker_outline(worker: WorkerId) -> Outline;
    WorkerFile: private fn worker_file(worker: WorkerId, path: String) -> FileDiff;

    RunChoices: private fn run_choices(workspace: WorkspaceName) -> RunChoices;
    RunsWithNoLoop: public fn runs_with_no_loop() -> Vec<RunId>;
    RunOutline: private fn run_outline(run: RunId, span: WorkSpan) -> Outline;
    RunWork: private fn run_work(run: RunId) -> RunWork;
    RunFile: private fn run_file(run: RunId, span: WorkSpan, path: String) -> FileDiff;
    RunReplay: private fn run_replay(run: RunId, attempt: usize) -> Replay;

    /// For a hub that keeps a copy.
    LedgerNews: public fn ledger_news(after: LedgerCursor) -> LedgerNews;
    /// Likewise. It also gives those of the `open` entries that have ended.
    FeedNews: private fn feed_news(after: usize, open: Vec<String>) -> FeedNews;
    /// What came of an order whose answer was lost, once its host can say.
    Recall: public fn recall(order: Unanswered) -> Option<Executed>;

    /// These five let a run on another machine work here. `project` is the folder of this machine's clone.
    GuestSurvey: public fn guest_survey(project: String) -> GuestSurvey;
    /// Adds to the git bundle of a job that has yet to start.
    GuestUpload: public fn guest_upload(job: GuestJobId, offset: u64, piece: Piece) -> ();
    /// A job starts once, however often this is asked.
    GuestStart: public fn guest_start(job: Box<GuestJob>) -> ();
    GuestLook: public fn guest_look(look: GuestLook) -> GuestSight;
    /// Ends all of a run's jobs and removes their trees. It names a tree that stays because it has other files.
    GuestDismiss: public fn guest_dismiss(run: RunId, project: String) -> Option<String>;
}
