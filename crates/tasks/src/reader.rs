//! Keeps the latest tasks of one store, and the last good ones while it cannot be read.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use forge_host::blocking;
use forge_host::files::Stamp;
use forge_host::process::Variables;
use forge_host::watch::Folder;
use forge_model::Timestamp;
use forge_model::health::{Freshness, Source, Warning};
use forge_model::task::{Ask, BdSeries, TaskSet};
use forge_model::workspace::{Tracker, Writer};
use tokio::time::Instant;

use crate::beads::dolt::{Database, ExportError, Fingerprint, Pacing};
use crate::beads::kept::KeptExport;
use crate::beads::layout::{self, Contents, Layout};
use crate::beads::recent::{self, Recent};
use crate::beads::{backstage, external, routes, series};
use crate::cards::asks;
use crate::jsonl::Parsed;
use crate::line::Known;
use crate::record::Dialect;
use crate::{Location, cards};

/// How long a file that had tasks must stay empty before that is believed. Rewriting in place empties it first.
const EMPTY_FILE_GRACE: Duration = Duration::from_millis(500);

/// What one read of a store found.
#[derive(Debug, Clone)]
pub struct Reading {
    pub tracker: Tracker,
    pub writer: Writer,
    pub set: Arc<TaskSet>,
    pub freshness: Freshness,
    pub warnings: Vec<Warning>,
}

impl PartialEq for Reading {
    /// A set is replaced only when its source changes, so its address stands for its contents.
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.set, &other.set)
            && (self.tracker, &self.writer, &self.freshness, &self.warnings)
                == (other.tracker, &other.writer, &other.freshness, &other.warnings)
    }
}

/// Reads one store, and keeps what it needs to read it again cheaply.
#[derive(Debug)]
pub struct StoreReader {
    location: Location,
    setting: Option<Tracker>,
    variables: Variables,
    set: Arc<TaskSet>,
    known: Arc<Known>,
    line_warnings: Vec<Warning>,
    cut_off: bool,
    /// When `set` was last known to be the store's true contents.
    confirmed_at: Option<Timestamp>,
    /// The files that `set` came from, as they were then.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    /// Beside beads: the two files as they were, and what was read from them.
    asks: ([Option<Stamp>; 2], Vec<Ask>, Vec<Warning>),
    pacing: Pacing,
    /// Only for a large Dolt store.
    recent: Option<Recent>,
    slowness: u32,
    export_failure: Option<Warning>,
    has_exported: bool,
    exports_folder: Option<PathBuf>,
    bd_memo: Option<PathBuf>,
    is_cards: bool,
    folders: Vec<Folder>,
    due: Option<Instant>,
}

impl StoreReader {
    /// `setting` is the workspace's `tracker` setting.
    pub fn new(location: Location, setting: Option<Tracker>, variables: Variables) -> Self {
        Self {
            folders: Vec::new(),
            location,
            setting,
            variables,
            set: Arc::default(),
            known: Arc::default(),
            line_warnings: Vec::new(),
            cut_off: false,
            confirmed_at: None,
            stamps: Vec::new(),
            asks: Default::default(),
            pacing: Pacing::default(),
            recent: None,
            slowness: 1,
            export_failure: None,
            has_exported: false,
            exports_folder: None,
            bd_memo: None,
            is_cards: false,
            due: None,
        }
    }

    /// Keeps each export of a Dolt store in `folder`, and starts from the one there if the data is still the same.
    pub fn keeping_exports_in(self, folder: PathBuf) -> Self {
        Self { exports_folder: Some(folder), ..self }
    }

    /// Keeps the installed bd's version in `file`, if it has to be asked for that.
    pub fn keeping_bd_version_in(self, file: PathBuf) -> Self {
        Self { bd_memo: Some(file), ..self }
    }

    /// The folders whose changes call for another read.
    pub fn folders(&self) -> &[Folder] {
        &self.folders
    }

    /// When to read again even if nothing changes.
    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Makes the next read show a change that FORGE has just made, however recent the last read was.
    pub fn expect_change(&mut self) {
        self.pacing.hurry();
    }

    /// Makes the pause before an export of unchanged data this many times as long.
    pub fn slow_down(&mut self, slowness: u32) {
        self.slowness = slowness;
    }

    /// The tasks with most of what has just changed, if that can be had much sooner than by [`Self::read`].
    pub async fn preview(&mut self) -> Option<Arc<TaskSet>> {
        self.set = self.recent.as_mut()?.update(&self.set, &self.variables).await?;
        Some(self.set.clone())
    }

    /// When [`Self::preview`] has a change to look at.
    pub fn preview_due(&self) -> Option<Instant> {
        self.recent.as_ref()?.due()
    }

    /// Brings the tasks up to date. It costs a few `stat` calls when nothing has changed.
    pub async fn read(&mut self) -> Reading {
        self.folders.clear();
        self.due = None;
        // Cards that have gone stay cards, and show as stale, unless there are beads to show instead.
        let has_cards = || self.location.has_cards() || (self.is_cards && !self.location.has_beads());
        let is_cards = self.setting.map_or_else(has_cards, |tracker| tracker == Tracker::Cards);
        if std::mem::replace(&mut self.is_cards, is_cards) != is_cards {
            self.pacing = Pacing::default();
        }
        let mut warnings = Vec::new();
        let (tracker, writer, outcome) = if is_cards {
            let root = self.location.root().to_owned();
            (Tracker::Cards, cards::writer(&root), self.read_cards(root).await)
        } else {
            self.read_beads(&mut warnings).await
        };
        let freshness = match outcome {
            Ok(()) if self.cut_off => Freshness::Stale { as_of: *self.confirmed_at.get_or_insert_with(Timestamp::now) },
            Ok(()) => {
                self.confirmed_at = Some(Timestamp::now());
                Freshness::Live
            }
            Err(warning) => {
                warnings.push(warning);
                Freshness::after_failure(self.confirmed_at)
            }
        };
        warnings.extend(self.line_warnings.iter().cloned());
        Reading { tracker, writer, set: self.set.clone(), freshness, warnings }
    }

    async fn read_beads(&mut self, warnings: &mut Vec<Warning>) -> (Tracker, Writer, Result<(), Warning>) {
        let store = self.location.beads().to_owned();
        let setting = self.setting;
        self.follow(&store);
        let variables = self.variables.clone();
        let (layout, external, routes) = blocking(move || {
            let mut layout = Layout::of(&store, setting, &variables);
            let routes = routes::read(&store, &layout.external_projects, &mut layout.warnings);
            let external = external::issue_files(&layout.external_projects, &variables);
            (layout, external, routes)
        })
        .await;
        let writer = layout.writer(setting, &self.variables, self.bd_memo.as_deref()).await;
        *warnings = layout.warnings;
        let outcome = match layout.contents {
            Contents::Files(files) => self.read_files(files, external).await,
            Contents::Dolt { database, export } => self.read_dolt(database, export).await,
            Contents::Unreadable(warning) => Err(warning),
        };
        if layout.tracker == Tracker::Bd {
            let series = series::of(self.location.beads());
            if self.set.bd != series {
                Arc::make_mut(&mut self.set).bd = series;
            }
        }
        if self.set.routes != routes {
            Arc::make_mut(&mut self.set).routes = routes;
        }
        self.read_asks(warnings).await;
        (layout.tracker, writer, outcome)
    }

    /// Beads have no place for decisions and questions, so those are kept where cards keep theirs.
    async fn read_asks(&mut self, warnings: &mut Vec<Warning>) {
        let root = self.location.root().to_owned();
        let stamps = asks::files_of(&root).map(|file| Stamp::of(&file));
        if cards::folder_of(&root).is_dir() {
            self.follow(&cards::folder_of(&root));
        }
        if stamps != self.asks.0 {
            self.asks = match blocking(move || asks::read(&root)).await {
                Ok((asks, problems)) => (stamps, asks, problems),
                Err(problem) => (stamps, std::mem::take(&mut self.asks.1), vec![problem]),
            };
        }
        let (_, asks, problems) = &self.asks;
        warnings.extend(problems.iter().cloned());
        if self.set.asks != *asks {
            Arc::make_mut(&mut self.set).asks.clone_from(asks);
        }
    }

    async fn read_cards(&mut self, root: PathBuf) -> Result<(), Warning> {
        let files = cards::files_of(&root);
        self.follow(&cards::folder_of(&root));
        self.load([files, asks::files_of(&root)].concat(), move || {
            let cards::Contents { parsed, asks, .. } = cards::Contents::read(&root)?;
            Ok((parsed, TaskSet { asks, ..TaskSet::default() }))
        })
        .await
    }

    async fn read_files(&mut self, files: Vec<PathBuf>, external: Vec<(String, PathBuf)>) -> Result<(), Warning> {
        let sources: Vec<PathBuf> = files.iter().chain(external.iter().map(|(_, file)| file)).cloned().collect();
        let checkpoint = Some(self.location.beads().join("checkpoint"))
            .filter(|checkpoint| files.iter().any(|file| file.starts_with(checkpoint)));
        for folder in sources.iter().filter_map(|file| file.parent()).chain(checkpoint.as_deref()) {
            self.follow(folder);
        }
        let known = self.known.clone();
        self.load(sources, move || {
            let mut parsed = Parsed::after(known);
            for file in &files {
                parsed.read_file(file, Dialect::Beads).map_err(|error| layout::unreadable(file, &error))?;
            }
            Ok((parsed, TaskSet { provided: external::provided(&external), ..TaskSet::default() }))
        })
        .await
    }

    /// Runs `parse` if any of `sources` has changed. It gives the tasks, and the rest of the set.
    async fn load(
        &mut self,
        sources: Vec<PathBuf>,
        parse: impl FnOnce() -> Result<(Parsed, TaskSet), Warning> + Send + 'static,
    ) -> Result<(), Warning> {
        let was_emptied = |(file, before): &(PathBuf, Option<Stamp>)| {
            before.is_some_and(|stamp| stamp.size > 0) && Stamp::of(file).is_some_and(|stamp| stamp.size == 0)
        };
        if self.stamps.iter().any(was_emptied) {
            tokio::time::sleep(EMPTY_FILE_GRACE).await;
        }
        let stamps: Vec<_> = sources.iter().map(|file| (file.clone(), Stamp::of(file))).collect();
        if stamps == self.stamps && !stamps.is_empty() {
            return Ok(());
        }
        let earlier = self.set.clone();
        let (parsed, rest) = blocking(move || {
            let (mut parsed, rest) = parse()?;
            if parsed.cut_off {
                parsed.keep_missing_from(&earlier.tasks);
            }
            Ok::<_, Warning>((parsed, rest))
        })
        .await?;
        if parsed.tasks.is_empty() && parsed.has_bad_lines {
            self.line_warnings = parsed.warnings;
            self.stamps.clear();
            let folder = sources.first().and_then(|file| file.parent()).unwrap_or(self.location.root());
            return Err(Warning::new(Source::Tasks, "No line of the issue file could be read").in_file(folder));
        }
        (self.stamps, self.known) = (stamps, parsed.known.into());
        self.recent = None;
        (self.line_warnings, self.cut_off) = (parsed.warnings, parsed.cut_off);
        self.set = Arc::new(TaskSet { tasks: parsed.tasks, ..rest });
        Ok(())
    }

    async fn read_dolt(&mut self, database: Database, export: Option<PathBuf>) -> Result<(), Warning> {
        for folder in database.data_folders() {
            self.follow(&folder);
        }
        let fingerprint = database.fingerprint();
        if self.pacing.next(&fingerprint).is_none() {
            let started = Instant::now();
            let outcome = self.export(&database, &fingerprint).await;
            let refresh = database.refresh(&fingerprint, self.slowness);
            self.pacing.record(fingerprint, started, outcome.is_ok().then_some(refresh));
            self.export_failure = outcome.err().map(|cause| self.explain(&cause, export.as_deref()));
        }
        self.due = Some(self.pacing.next(&database.fingerprint()).unwrap_or_else(Instant::now));
        let Some(failure) = self.export_failure.clone() else { return Ok(()) };
        if let Some(export) = export
            && !self.has_exported
        {
            let written = Stamp::of(&export).and_then(|stamp| Timestamp::try_from(stamp.modified).ok());
            if self.read_files(vec![export], Vec::new()).await.is_ok() {
                self.confirmed_at = written;
            }
        }
        Err(failure)
    }

    async fn export(&mut self, database: &Database, fingerprint: &Fingerprint) -> Result<(), ExportError> {
        let started = Timestamp::now();
        let folder = self.exports_folder.as_ref().filter(|_| database.is_told_by(fingerprint));
        let kept = folder.map(|folder| KeptExport::new(folder, self.location.beads(), fingerprint));
        let to_start_from = if self.has_exported { None } else { kept.clone() };
        let (text, to_write) = match blocking(move || to_start_from?.read()).await {
            Some(text) => (text, None),
            None => (database.export(&self.variables).await?, kept),
        };
        let name = PathBuf::from(format!("bd export in {}", self.location.root().display()));
        let known = self.known.clone();
        let parsed = blocking(move || {
            let mut parsed = Parsed::after(known);
            parsed.read(&text, &name, Dialect::Beads);
            if parsed.cut_off || (parsed.tasks.is_empty() && !parsed.warnings.is_empty()) {
                return Err(ExportError::Nonsense);
            }
            to_write.inspect(|kept| kept.write(&text));
            Ok(parsed)
        })
        .await?;
        self.known = parsed.known.into();
        // Earlier releases of bd were not checked to list all of a task.
        let is_worth_previews =
            parsed.tasks.len() >= recent::LARGE && series::of(self.location.beads()) == BdSeries::Current;
        self.recent = is_worth_previews.then(|| Recent::new(database, fingerprint, &parsed.tasks, started));
        let tasks = backstage::work_and_what_holds_it(parsed.tasks);
        if tasks != self.set.tasks {
            self.set = Arc::new(TaskSet { tasks, ..TaskSet::default() });
        }
        (self.line_warnings, self.cut_off, self.has_exported) = (parsed.warnings, false, true);
        self.stamps.clear();
        Ok(())
    }

    fn explain(&self, cause: &ExportError, export: Option<&Path>) -> Warning {
        let shown = match export.and_then(Path::file_name) {
            _ if self.has_exported => "Showing the tasks as they were last read, which may be stale".into(),
            Some(name) => format!("Showing the export in {}, which may be stale", name.display()),
            None => "There is no export to show instead".into(),
        };
        let message = format!("These beads are in a Dolt database, and {cause}. {shown}");
        Warning::new(Source::Tasks, message).in_file(self.location.beads())
    }

    fn follow(&mut self, folder: &Path) {
        let folder = Folder::Flat(folder.into());
        if !self.folders.contains(&folder) {
            self.folders.push(folder);
        }
    }
}
