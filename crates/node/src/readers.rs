//! The list of sources, and the ways to have them read at once.

use std::sync::Arc;
use std::time::Duration;

use forge_conversations::Transcripts;
use forge_host::source::{self, SourceTask};
use forge_model::live::Topic;
use forge_model::peer::{Affected, WatchedScreens};
use tokio::sync::watch;

use crate::machine;
use crate::publisher::Publisher;
use crate::recorder::Recorder;
use crate::snapshot::Snapshot;
use crate::sources::Context;
use crate::sources::branches::BranchesSource;
use crate::sources::clock::ClockSource;
use crate::sources::fleet::FleetSource;
use crate::sources::history::HistorySource;
use crate::sources::index::{Backlog, IndexSource};
use crate::sources::notes::NotesSource;
use crate::sources::runs::RunsSource;
use crate::sources::settings::SettingsSource;
use crate::sources::spend::SpendSource;
use crate::sources::traces::TracesSource;
use crate::sources::workspaces::{TaskReaders, WorkspacesSource};
use crate::state::Event;

/// How long an action's answer waits for its result to show. If that is slower, the stream brings it a little later.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(5);

/// Everything stops when this is dropped.
#[derive(Debug)]
pub struct Readers {
    publisher: Arc<Publisher>,
    pub screens: WatchedScreens,
    workspaces: SourceTask,
    pub tasks: TaskReaders,
    notes: SourceTask,
    pub fleet: SourceTask,
    runs: SourceTask,
    pub branches: SourceTask,
    spend: SourceTask,
    pub history: SourceTask,
    pub index: SourceTask,
    pub index_backlog: watch::Receiver<Backlog>,
    pub transcripts: Arc<Transcripts>,
    recorder: SourceTask,
    /// Nobody asks these for a read.
    _others: [SourceTask; 3],
}

fn spawn<S: source::Source>(context: &Context, new_source: impl Fn(Context) -> S + Send + 'static) -> SourceTask {
    let context = context.clone();
    SourceTask::spawn(context.settings.mode, move || new_source(context.clone()))
}

impl Readers {
    pub fn start(context: &Context) -> Self {
        let screens = WatchedScreens::default();
        let tasks = TaskReaders::default();
        let (notes, latest_notes) = watch::channel(None);
        let (backlog, index_backlog) = watch::channel(Ok(0));
        let transcripts = Arc::new(Transcripts::new(machine::scanner(&context.settings.environment)));
        Self {
            publisher: context.publisher.clone(),
            screens: screens.clone(),
            tasks: tasks.clone(),
            workspaces: spawn(context, move |context| WorkspacesSource::new(context, tasks.clone())),
            notes: spawn(context, move |context| NotesSource::new(context, notes.clone())),
            fleet: spawn(context, move |context| FleetSource::new(context, latest_notes.clone(), screens.clone())),
            runs: spawn(context, RunsSource::new),
            branches: spawn(context, BranchesSource::new),
            spend: spawn(context, SpendSource::new),
            history: spawn(context, HistorySource::new),
            transcripts: transcripts.clone(),
            index: spawn(context, move |context| IndexSource::new(context, transcripts.clone(), backlog.clone())),
            index_backlog,
            recorder: spawn(context, Recorder::new),
            _others: [
                spawn(context, ClockSource::new),
                spawn(context, SettingsSource::new),
                spawn(context, TracesSource::new),
            ],
        }
    }

    /// The workspaces are always looked for. Their tasks are read only for that topic.
    pub async fn refresh(&self, topics: &[Topic]) {
        let tasks = async {
            self.workspaces.read_again().await;
            // What a change to a task does depends on its run.
            if topics.contains(&Topic::Tasks) {
                tokio::join!(self.tasks.read_again(|_| true), self.runs.read_again());
            }
        };
        let workers = async {
            if topics.contains(&Topic::Workers) {
                self.refresh_workers().await;
            }
        };
        let spend = async {
            if topics.contains(&Topic::Costs) {
                self.spend.read_again().await;
            }
        };
        tokio::join!(tasks, workers, spend);
        if topics.contains(&Topic::Tasks) && topics.contains(&Topic::Costs) {
            self.history.read_again().await;
        }
        self.publisher.publish(Event::Tick).await;
        if topics.contains(&Topic::Activity) {
            self.recorder.read_again().await;
        }
        if topics.contains(&Topic::Tasks) && topics.contains(&Topic::Workers) {
            self.branches.read_again().await;
        }
    }

    /// Looks at the workers, and writes down what it sees.
    pub async fn record(&self) {
        self.refresh(&[Topic::Workers, Topic::Activity]).await;
    }

    pub async fn refresh_workers(&self) {
        self.notes.read_again().await;
        tokio::join!(self.runs.read_again(), self.fleet.read_again());
    }

    pub async fn catch_up(&self, affected: Affected) {
        let catching_up = async {
            if let Some(folder) = &affected.new_workspace {
                drop(self.workspaces.read_again());
                let is_writable = |snapshot: &Snapshot| {
                    snapshot.workspaces().any(|(board, at)| at.root() == folder && board.workspace.writer.can_write())
                };
                let _ = self.publisher.snapshots.subscribe().wait_for(is_writable).await;
            }
            self.tasks.read_again(|root| affected.workspaces.iter().any(|folder| folder == root)).await;
            self.notes.read_again().await;
            self.recorder.read_again().await;
            if affected.ledger {
                self.spend.read_again().await;
            }
            if affected.workers {
                tokio::join!(self.runs.read_again(), self.fleet.read_again());
            }
            if affected.branches {
                self.branches.read_again().await;
            }
        };
        let _ = tokio::time::timeout(CATCH_UP_TIMEOUT, catching_up).await;
    }
}
