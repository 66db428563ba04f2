//! The actions that change only what FORGE itself believes or shows: correcting a link, and snoozing.

use forge_model::action::{Plan, Refusal, Relink, Step};
use forge_model::attention::attention;
use forge_model::format::{counted, span};
use forge_model::ids::{CauseId, ConversationId, WorkerId};
use forge_model::worker::{self, Correction};
use forge_model::{Timestamp, refuse};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::Work;
use super::execute::Execution;
use super::plan::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Noting {
    Bead(WorkerId, Correction),
    Conversation(WorkerId, ConversationId),
    Automatic(WorkerId),
    Dismiss(Vec<WorkerId>),
    Snooze(CauseId, Timestamp),
}

impl Planner<'_> {
    pub(super) fn relink(&self, id: WorkerId, to: Relink) -> Result<(Plan, Work), Refusal> {
        let Some(worker) = self.snapshot.worker(&id) else { refuse!("That worker has gone") };
        let (name, pane) = (&worker.name, worker.pane_among(&self.snapshot.fleet.panes));
        let (what, noting) = match to {
            Relink::Bead(bead) => {
                let find = |bead| match worker::locate(&self.snapshot.boards, &bead, worker.workspace.as_ref()) {
                    Some(task) if task.is_finished() => refuse!("{} is closed", task.id()),
                    Some(task) => Ok(task.key()),
                    None => refuse!("There is no task {bead} in {name}'s workspace, or in just one other"),
                };
                let task = bead.map(find).transpose()?;
                let what = task.as_ref().map_or("no bead".into(), |task| task.id.to_string());
                let in_file = || worker::status_file_of(&self.snapshot.fleet, &id)?.bead.clone();
                let stated = pane.and_then(|pane| pane.bead_tag.clone()).or_else(in_file);
                let stated = stated.map(|bead| {
                    worker::locate(&self.snapshot.boards, &bead, worker.workspace.as_ref())
                        .map_or(bead, |task| task.id().clone())
                });
                let since = worker.bead_since.unwrap_or(self.now);
                (what, Noting::Bead(id, Correction { task, instead_of: stated, made_at: self.now, since }))
            }
            Relink::Conversation(conversation) => {
                let candidates = pane.and_then(|pane| pane.agent()).map_or(&[][..], |process| &process.candidates);
                if candidates.iter().all(|one| one.id != conversation) {
                    refuse!("{conversation} is not among the conversations that {name} could be in");
                }
                (format!("the conversation {conversation}"), Noting::Conversation(id, conversation))
            }
            Relink::Automatic => ("what FORGE sees".into(), Noting::Automatic(id)),
        };
        Ok(self.noting(format!("Link {name} to {what}"), format!("Linked {name} to {what}"), noting))
    }

    pub(super) fn snooze(&self, id: CauseId, minutes: u16) -> Result<(Plan, Work), Refusal> {
        let Some(item) = attention(self.snapshot.situation(self.now)).into_iter().find(|item| item.id == id) else {
            refuse!("That no longer needs you");
        };
        let (until, title) = (self.now + SignedDuration::from_mins(minutes.into()), item.title);
        let (to_do, done) = match (minutes, span(self.now, until)) {
            (0, _) => (format!("Bring back: {title}"), format!("Brought back: {title}")),
            (_, time) => (format!("Snooze for {time}: {title}"), format!("Snoozed for {time}: {title}")),
        };
        Ok(self.noting(to_do, done, Noting::Snooze(id, until)))
    }

    pub(super) fn dismiss(&self, mut ids: Vec<WorkerId>) -> Result<(Plan, Work), Refusal> {
        ids.retain(|id| self.snapshot.records.lost.iter().any(|lost| lost.worker_id == *id));
        if ids.is_empty() {
            refuse!("That no longer needs you");
        }
        let what = format!("the loss of {}", counted(ids.len(), "worker"));
        Ok(self.noting(format!("Dismiss {what}"), format!("Dismissed {what}"), Noting::Dismiss(ids)))
    }

    fn noting(&self, title: String, done: String, noting: Noting) -> (Plan, Work) {
        (self.titled(title, vec![Step::Write("Keep this in forge.db".into())]), Work::Note { noting, done })
    }
}

impl Execution<'_> {
    pub(super) async fn note(&mut self, noting: Noting, done: String) -> Result<(), Refusal> {
        let store = &self.engine.store;
        let kept = async {
            match &noting {
                Noting::Bead(worker, correction) => {
                    // The wrong link is replaced from its start, so that its spend moves too.
                    let since = store.link_start(worker).await?.unwrap_or(correction.since);
                    store.set_correction(worker, Some(&Correction { since, ..correction.clone() })).await
                }
                Noting::Conversation(worker, conversation) => store.set_conversation(worker, Some(conversation)).await,
                Noting::Automatic(worker) => {
                    store.set_correction(worker, None).await?;
                    store.set_conversation(worker, None).await
                }
                Noting::Dismiss(workers) => {
                    let dismissals = workers.iter().map(|worker| store.dismiss_lost(worker, Timestamp::now()));
                    futures::future::try_join_all(dismissals.collect::<Vec<_>>()).await.map(drop)
                }
                Noting::Snooze(cause, until) => store.snooze(cause, *until).await,
            }
        };
        kept.await.map_err(Refusal::new)?;
        match noting {
            Noting::Bead(worker, correction) => self.settle(Ok(done), Some(&worker), correction.task),
            Noting::Conversation(worker, _) | Noting::Automatic(worker) => {
                self.moves_workers = true;
                self.settle(Ok(done), Some(&worker), None);
            }
            Noting::Dismiss(_) | Noting::Snooze(..) => self.settle(Ok(done), None, None),
        }
        Ok(())
    }
}
