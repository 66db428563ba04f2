//! Starts one job on the host, and copies what comes of it into files here. Each part can be done again.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use forge_host::files::{MIB, Stamp};
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::peer::Client;
use forge_model::refuse;
use forge_model::run::RunEvent;
use forge_model::run::guest::{
    GuestAttempt, GuestJob, GuestJobId, GuestLook, GuestReply, GuestSight, GuestWish, Piece,
};
use tokio::time::sleep;

use crate::executor::{Executor, REST};
use crate::job::{Job, Observer};
use crate::journal::unusable;
use crate::step::{Step, trouble};

const PIECE: u64 = MIB;
/// Of a job's output, and of the bundle with its work.
const LARGEST_FILE: u64 = 512 * MIB;
/// So many fit on any command line.
const MOST_KNOWN_COMMITS: usize = 500;

/// One job on the host.
pub(super) struct Visit {
    pub id: GuestJobId,
    pub log: PathBuf,
    pub bundle: PathBuf,
}

fn size_of(file: &Path) -> u64 {
    Stamp::of(file).map_or(0, |stamp| stamp.size)
}

fn append(file: &Path, Piece(bytes): &Piece) -> Result<(), Refusal> {
    if size_of(file) + bytes.len() as u64 > LARGEST_FILE {
        refuse!("Its host has sent more than {} MiB for {}", LARGEST_FILE / MIB, file.display());
    }
    let opened = File::options().create(true).append(true).open(file);
    opened.and_then(|mut opened| opened.write_all(bytes)).map_err(|error| unusable(file, &error))
}

impl Visit {
    /// It has an `end` only once all of the job's output and work are here.
    pub async fn look(&self, host: &Client, wish: GuestWish, replies: Vec<GuestReply>) -> Result<GuestSight, Refusal> {
        let look = GuestLook {
            job: self.id.clone(),
            output_offset: size_of(&self.log),
            bundle_offset: size_of(&self.bundle),
            wish,
            replies,
        };
        let mut sight = host.guest_look(look).await?;
        append(&self.log, &sight.output)?;
        append(&self.bundle, &sight.bundle)?;
        sight.end.take_if(|_| has_more(&sight.output, &sight.bundle));
        Ok(sight)
    }
}

pub(super) fn has_more(output: &Piece, bundle: &Piece) -> bool {
    !output.0.is_empty() || !bundle.0.is_empty()
}

impl<J: Job, O: Observer> Executor<J, O> {
    pub(super) fn project_on_its_host(&self) -> String {
        self.run.spec.clone.clone().unwrap_or_default()
    }

    /// While it does not answer, the run says that it waits for it.
    pub(super) async fn host_if_it_answers(&mut self) -> Step<Option<Client>> {
        let host = self.job.host().await.or_else(|cause| trouble(cause, ""))?;
        let is_said = self.run.inner.awaits_its_host && self.run.reason.is_some();
        if (host.is_none() && !is_said) || (host.is_some() && self.run.inner.awaits_its_host) {
            self.record(RunEvent::HostAwaited { is_back: host.is_some() }).await?;
        }
        Ok(host)
    }

    /// `None` if the host did not answer, or was lost on the way. That costs nothing.
    pub(super) async fn try_on_its_host<T>(
        &mut self,
        asking: impl AsyncFnOnce(&Self, Client) -> Result<T, Refusal>,
    ) -> Step<Option<T>> {
        let Some(host) = self.host_if_it_answers().await? else {
            sleep(REST).await;
            return Ok(None);
        };
        match asking(self, host).await {
            Ok(answer) => Ok(Some(answer)),
            Err(_) if self.host_if_it_answers().await?.is_none() => Ok(None),
            Err(cause) => Err(cause.on(&self.run.spec.host).into()),
        }
    }

    /// `files` is a commit on top of `head`.
    pub(super) async fn send(
        &self,
        host: &Client,
        visit: &Visit,
        [head, files]: [CommitId; 2],
        attempt: Option<GuestAttempt>,
    ) -> Result<(), Refusal> {
        let project = self.project_on_its_host();
        let mut known = host.guest_survey(project.clone()).await?.commits;
        known.truncate(MOST_KNOWN_COMMITS);
        let bundle = visit.log.with_extension("sent");
        self.checkout().write_bundle(&bundle, &files, &known).await?;
        let mut file = File::open(&bundle).map_err(|error| unusable(&bundle, &error))?;
        for offset in (0..size_of(&bundle)).step_by(PIECE as usize) {
            let mut piece = Vec::new();
            Read::take(&mut file, PIECE).read_to_end(&mut piece).map_err(|error| unusable(&bundle, &error))?;
            host.guest_upload(visit.id.clone(), offset, Piece(piece)).await?;
        }
        fs::remove_file(&bundle).map_err(|error| unusable(&bundle, &error))?;
        let run = &self.run;
        host.guest_start(Box::new(GuestJob {
            id: visit.id.clone(),
            project,
            task: run.spec.task.clone(),
            worker: run.spec.worker.clone(),
            head,
            files,
            setup: run.setup.clone(),
            check: run.check.clone(),
            limits: run.spec.settings.limits,
            attempt,
        }))
        .await
    }
}
