//! The check of work that was done on another machine. It runs there, on a clean checkout.

use std::time::Duration;

use forge_model::action::Refusal;
use forge_model::peer::Client;
use forge_model::run::Submission;
use forge_model::run::guest::{GuestJobId, GuestWish};
use tokio::time::sleep;

use super::visit::Visit;
use crate::checking::failure_of;
use crate::executor::Executor;
use crate::job::{Job, Observer};
use crate::step::{Judged, fault, trouble};
use crate::trees::remove_all;

const LOOK_PAUSE: Duration = Duration::from_millis(200);

impl<J: Job, O: Observer> Executor<J, O> {
    pub(crate) async fn check_on_its_host(&mut self, work: &Submission) -> Judged {
        let folder = self.journal.attempt(self.run.attempts.len()).path;
        // Each check is a new job, since the command or the host may have changed.
        let id = GuestJobId { run: self.run.spec.id.clone(), name: format!("check-{:08x}", fastrand::u32(..)) };
        let visit = Visit { id, log: folder.join("check.log"), bundle: folder.join("check.bundle") };
        remove_all(&visit.log)?;
        // A bundle must have something, even if the host has the work's commit.
        let files = format!("{}^{{tree}}", work.commit);
        let words = ["commit-tree", "--no-gpg-sign", "-m", visit.id.name.as_str(), "-p", work.commit.as_str(), &files];
        let packed = self.checkout().as_someone().await.ask(&words).await?;
        let end = loop {
            let looking = async |this: &Self, host: Client| {
                let sight = visit.look(&host, GuestWish::GoOn, Vec::new()).await?;
                if !sight.has_started {
                    this.send(&host, &visit, [work.commit.clone(), packed.as_str().into()], None).await?;
                }
                Ok(sight.end)
            };
            match self.try_on_its_host(looking).await?.flatten() {
                Some(end) => break end,
                None => sleep(LOOK_PAUSE).await,
            }
        };
        if let Some((reason, detail)) = end.trouble {
            return trouble(Refusal::new(reason).on(&self.run.spec.host), detail);
        }
        match failure_of("The check", self.run.check.as_deref().unwrap_or_default(), end.exit, &visit.log)? {
            Some(failure) => fault(failure.reason, failure.detail),
            None => Ok(Ok(())),
        }
    }
}
