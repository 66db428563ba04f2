//! Answers a home's questions about its jobs. Each can be asked again, and changes nothing more.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use forge_host::files::{self, Lock, MIB};
use forge_model::action::Refusal;
use forge_model::ids::{CommitId, RunId};
use forge_model::run::guest::{GuestJob, GuestJobId, GuestLook, GuestSight, GuestWish, Piece};
use tokio::time::sleep;

use super::folder::{Guests, Item, JobFolder};
use super::guest_loop::GUEST_LOOP;
use super::leftovers::has_files_of_its_own;
use crate::git::Git;
use crate::journal::unusable;
use crate::programs::requests;
use crate::trees::remove_all;

const PIECE: usize = MIB as usize;
const GLANCE: Duration = Duration::from_millis(100);

fn piece_of(file: &Path, offset: u64) -> Piece {
    let mut bytes = vec![0; PIECE];
    let length = File::open(file).and_then(|file| file.read_at(&mut bytes, offset)).unwrap_or(0);
    bytes.truncate(length);
    Piece(bytes)
}

impl Guests {
    /// The clone's latest commits, those of its worktrees included.
    pub async fn known_commits(&self, project: &str) -> Result<Vec<CommitId>, Refusal> {
        let listed = Git::at(&self.variables, project).lines(&["rev-list", "--all", "--max-count=500"]).await?;
        Ok(listed.into_iter().map(Into::into).collect())
    }

    pub fn upload(&self, id: &GuestJobId, offset: u64, Piece(bytes): &Piece) -> Result<(), Refusal> {
        let folder = self.job_folder(id)?;
        if folder.has(Item::Job) {
            return Ok(());
        }
        let write = || {
            files::create_private_folder(&folder.0)?;
            let file =
                File::options().create(true).write(true).truncate(offset == 0).open(folder.file(Item::SentBundle))?;
            file.write_all_at(bytes, offset)
        };
        write().map_err(|error| unusable(&folder.0, &error))
    }

    /// The run's other jobs are told to stop, and this one waits for them.
    pub fn start(&self, job: &GuestJob) -> Result<(), Refusal> {
        let folder = self.job_folder(&job.id)?;
        if !folder.has(Item::Job) {
            for other in self.jobs_of(&job.id.run)?.iter().filter(|other| other.0 != folder.0) {
                other.write(Item::Stop, &())?;
            }
            folder.write(Item::Lease, &GuestWish::GoOn)?;
            folder.write(Item::Job, job)?;
        }
        self.ensure_loop(&job.id, &folder)
    }

    /// A loop that was killed, as by a restart of the machine, is replaced by one that ends the job and packs its work.
    fn ensure_loop(&self, id: &GuestJobId, folder: &JobFolder) -> Result<(), Refusal> {
        let start = || {
            let Some(lock) = Lock::if_free(&folder.file(Item::Lock))?.filter(|_| !folder.has(Item::End)) else {
                return Ok(());
            };
            let mut command = self.variables.command_at(&self.forge);
            command
                .args([GUEST_LOOP, id.run.as_str(), &id.name])
                .env("FORGE_HOME", &self.forge_home)
                .current_dir(&folder.0);
            // It has the lock as its input, and nothing of the connection's.
            command.stdin(lock.share()?).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().map(drop)
        };
        start().map_err(|error| unusable(&folder.0, &error))
    }

    pub fn look(&self, look: &GuestLook) -> Result<GuestSight, Refusal> {
        let folder = self.job_folder(&look.job)?;
        if !folder.has(Item::Job) {
            return Ok(GuestSight::default());
        }
        let lease = serde_json::to_vec(&look.wish).map_err(Refusal::new)?;
        fs::write(folder.file(Item::Lease), lease).map_err(|error| unusable(&folder.0, &error))?;
        if look.wish == GuestWish::Stop && !folder.has(Item::Stop) {
            folder.write(Item::Stop, &())?;
        }
        self.ensure_loop(&look.job, &folder)?;
        for reply in &look.replies {
            requests::give_the_homes_reply(&folder.file(Item::Requests), reply)
                .map_err(|error| unusable(&folder.0, &error))?;
        }
        // First, so that nothing is written after what is read below.
        let end = folder.read(Item::End);
        Ok(GuestSight {
            has_started: true,
            output: piece_of(&folder.file(Item::Log), look.output_offset),
            spend: folder.read(Item::Spend).unwrap_or_default(),
            requests: requests::waiting_for_the_home(&folder.file(Item::Requests)),
            bundle: if end.is_some() {
                piece_of(&folder.file(Item::WorkBundle), look.bundle_offset)
            } else {
                Piece::default()
            },
            end,
        })
    }

    /// Gives the agent's tree if that stays, because it has files that never went home.
    pub async fn dismiss(&self, run: &RunId, project: &str) -> Result<Option<String>, Refusal> {
        for job in self.jobs_of(run)? {
            job.write(Item::Stop, &())?;
            while matches!(Lock::if_free(&job.file(Item::Lock)), Ok(None)) {
                sleep(GLANCE).await;
            }
        }
        let clone = Git::at(&self.variables, project);
        self.tree(run, project.as_ref(), true).await?.remove(&clone).await?;
        let tree = self.tree(run, project.as_ref(), false).await?;
        let is_kept = tree.exists() && has_files_of_its_own(&tree).await?;
        if !is_kept {
            tree.remove(&clone).await?;
        }
        remove_all(&self.run_folder(run)?)?;
        Ok(is_kept.then(|| tree.git.folder.display().to_string()))
    }
}
