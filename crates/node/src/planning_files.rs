//! `FORGE_HOME/plannings/`, with a folder for each planning. Its state is one file, which is replaced whole.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use forge_host::files::{self, Lock, MIB, Stamp};
use forge_model::action::Refusal;
use forge_model::ids::PlanningId;
use forge_model::planning::{Planning, PlanningState};
use forge_model::{Timestamp, refuse};
use forge_settings::Environment;
use jiff::SignedDuration;

/// Longer than a tracker may take over storing a plan.
const TURN_TIMEOUT: Duration = Duration::from_secs(180);
const STATE_LIMIT: u64 = 64 * MIB;
/// How long one stays after it has been stored or discarded.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Debug, Clone)]
pub struct Plannings {
    folder: PathBuf,
    /// Those that have no planner, and so change only when their file does.
    at_rest: HashMap<PlanningId, (Stamp, Arc<Planning>)>,
}

/// The right to change one planning, among all processes.
pub(crate) struct Turn {
    pub planning: Planning,
    file: PathBuf,
    _lock: Lock,
}

fn unusable(path: &Path, error: &io::Error) -> Refusal {
    Refusal::new(format_args!("{} cannot be used: {}", path.display(), files::describe(error)))
}

fn write(file: &Path, planning: &Planning) -> Result<(), Refusal> {
    let text = serde_json::to_vec(planning).map_err(Refusal::new)?;
    files::replace(file, &text).map_err(|error| unusable(file, &error))
}

impl Turn {
    pub fn save(&self) -> Result<(), Refusal> {
        write(&self.file, &self.planning)
    }
}

impl Plannings {
    pub fn of(environment: &Environment) -> Self {
        Self { folder: environment.real_forge_home().join("plannings"), at_rest: HashMap::new() }
    }

    pub(crate) fn folder_of(&self, id: &PlanningId) -> PathBuf {
        self.folder.join(id.as_str())
    }

    /// Its name is like no project's, since an agent's rules are moved to it by where the two paths differ.
    pub(crate) fn copy_of(&self, id: &PlanningId) -> PathBuf {
        self.folder_of(id).join(format!("copy-{id}"))
    }

    pub(crate) fn loop_lock_of(&self, id: &PlanningId) -> PathBuf {
        self.folder_of(id).join("loop.lock")
    }

    fn file_of(&self, id: &PlanningId) -> PathBuf {
        self.folder_of(id).join("planning.json")
    }

    fn read_file(&self, id: &PlanningId) -> Result<Planning, Refusal> {
        let file = self.file_of(id);
        if !id.is_well_formed() || !file.exists() {
            refuse!("There is no plan {id}");
        }
        let text = files::read_text(&file, STATE_LIMIT).map_err(|error| unusable(&file, &error))?;
        serde_json::from_str(&text).or_else(|cause| refuse!("{} cannot be read: {cause}", file.display()))
    }

    /// One whose loop has been killed waits for a person, and says so.
    pub fn read(&self, id: &PlanningId) -> Result<Planning, Refusal> {
        let planning = self.read_file(id)?;
        if !planning.state.has_a_planner() {
            return Ok(planning);
        }
        let Ok(Some(_no_loop)) = Lock::if_free(&self.loop_lock_of(id)) else { return Ok(planning) };
        // Its loop may have ended in good order just now.
        let mut planning = self.read_file(id)?;
        if planning.state.has_a_planner() {
            planning.state = PlanningState::Waiting;
            planning.problem = Some("The planner was interrupted, as by a restart of its machine".into());
        }
        Ok(planning)
    }

    /// Oldest first. One that cannot be read is left out.
    pub fn all(&mut self) -> Vec<Arc<Planning>> {
        let mut known = std::mem::take(&mut self.at_rest);
        let mut all = Vec::new();
        for folder in files::list(&self.folder) {
            let id = PlanningId::from(&*folder.file_name().unwrap_or_default().to_string_lossy());
            let Some(stamp) = Stamp::of(&self.file_of(&id)) else { continue };
            let unchanged = known.remove(&id).filter(|(seen, _)| *seen == stamp).map(|(_, planning)| planning);
            let Some(planning) = unchanged.or_else(|| self.read(&id).ok().map(Arc::new)) else { continue };
            if !planning.state.has_a_planner() {
                self.at_rest.insert(id, (stamp, planning.clone()));
            }
            all.push(planning);
        }
        all.sort_by_key(|planning| planning.started_at);
        all
    }

    /// Is held while one is started, so that two requests see each other.
    pub(crate) async fn turn_to_start(&self) -> Result<Lock, Refusal> {
        files::create_private_folder(&self.folder).map_err(|error| unusable(&self.folder, &error))?;
        Lock::on_folder(&self.folder, TURN_TIMEOUT).await.map_err(|error| unusable(&self.folder, &error))
    }

    pub(crate) async fn turn(&self, id: &PlanningId) -> Result<Turn, Refusal> {
        self.read_file(id)?;
        let lock = self.lock(id).await?;
        Ok(Turn { planning: self.read(id)?, file: self.file_of(id), _lock: lock })
    }

    /// For a new one, which is there once the turn has been saved.
    pub(crate) async fn first_turn(&self, planning: Planning) -> Result<Turn, Refusal> {
        let folder = self.folder_of(&planning.id);
        files::create_private_folder(&folder).map_err(|error| unusable(&folder, &error))?;
        let lock = self.lock(&planning.id).await?;
        Ok(Turn { file: self.file_of(&planning.id), planning, _lock: lock })
    }

    async fn lock(&self, id: &PlanningId) -> Result<Lock, Refusal> {
        let folder = self.folder_of(id);
        Lock::on_folder(&folder, TURN_TIMEOUT).await.map_err(|error| unusable(&folder, &error))
    }

    pub(crate) async fn change(&self, id: &PlanningId, change: impl FnOnce(&mut Planning)) -> Result<(), Refusal> {
        let mut turn = self.turn(id).await?;
        change(&mut turn.planning);
        turn.save()
    }

    /// Removes those that ended long ago. What they cost stays in the ledger.
    pub(crate) fn sweep(&self, all: &[Arc<Planning>], now: Timestamp) {
        for old in all.iter().filter(|one| one.state.has_ended() && now.duration_since(one.since) > KEPT_FOR) {
            // The next sweep tries again.
            let _ = std::fs::remove_dir_all(self.folder_of(&old.id));
        }
    }
}
