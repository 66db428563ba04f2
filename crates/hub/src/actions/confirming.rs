//! Carries a plan out once, and tells a page how that ended however long it took and however often it asks.

use std::path::PathBuf;
use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::access::Right;
use forge_model::action::{Action, InterimReply, Refusal, Report, Risk, Via};
use forge_model::ids::PlanId;
use forge_model::{Timestamp, refuse};

use super::entries::entries_for;
use super::kinds;
use super::planning::plan;
use crate::proposals::settle_proposal;
use crate::session::Session;

/// Well within the deadline of the server, and of any proxy before it. The page then asks again.
const REQUEST_WAIT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(50);

/// Held while a plan is carried out, by whichever process. So whoever gets it knows that the plan is not under way.
struct Turn {
    file: PathBuf,
    _lock: Lock,
}

impl Drop for Turn {
    fn drop(&mut self) {
        // One that stays behind is empty, and does no harm.
        let _ = std::fs::remove_file(&self.file);
    }
}

/// For a click: a small action is done at once, and any other comes back as a plan to confirm.
pub async fn submit(session: &Session, action: Action) -> InterimReply {
    let risk = action.risk();
    match plan(session, Via::Page, action).await {
        Ok(plan) if risk == Risk::Small && !plan.is_destructive => confirm_from_page(session, plan.id).await,
        Ok(plan) => InterimReply::Planned(plan),
        Err(refusal) => InterimReply::Finished(refusal.into()),
    }
}

/// For a typed command, which is its own confirmation.
pub async fn act(session: &Session, action: Action) -> Report {
    match plan(session, Via::CommandLine, action).await {
        Ok(plan) => confirm(session, &plan.id).await,
        Err(refusal) => refusal.into(),
    }
}

/// Says whether it was there to cancel. A plan that stays behind expires by itself.
pub async fn cancel(session: &Session, id: &PlanId) -> bool {
    let is_allowed = session.who.may(Right::Act) && session.check_plan(id).await.is_ok();
    let is_cancelled = is_allowed && session.hub.store.remove_plan(id).await.unwrap_or(false);
    if is_cancelled && let Err(cause) = settle_proposal(session, id, None).await {
        tracing::warn!("a plan is cancelled, and that is not on record: {cause}");
    }
    is_cancelled
}

pub async fn confirm(session: &Session, id: &PlanId) -> Report {
    let confirming = async {
        let _turn = turn_for(session, id).await?;
        let report = carry_out_once(session, id).await?;
        report.ok_or_else(|| Refusal::new("This plan has expired or has been used; nothing was run now"))
    };
    confirming.await.unwrap_or_else(Report::from)
}

/// It goes on even if the caller is dropped, as the handler of a request can be.
pub async fn confirm_to_the_end(session: &Session, id: PlanId) -> Report {
    let session = session.clone();
    let confirming = tokio::spawn(async move { confirm(&session, &id).await });
    confirming
        .await
        .unwrap_or_else(|cause| Refusal::new(format_args!("FORGE failed while it was doing this: {cause}")).into())
}

/// A plan that has been confirmed before is not run again: this waits for it, and gives its result.
pub async fn confirm_from_page(session: &Session, id: PlanId) -> InterimReply {
    let confirming = async {
        let turn = turn_for(session, &id).await?;
        // Neither closing the tab nor the end of this request stops an action half way.
        let running = tokio::spawn(carry_out_or_recall(session.clone(), id.clone(), turn));
        running.await.or_else(|cause| refuse!("FORGE failed while it was doing this: {cause}"))?
    };
    match tokio::time::timeout(REQUEST_WAIT, confirming).await {
        Ok(ended) => InterimReply::Finished(ended.unwrap_or_else(Report::from)),
        Err(_) => InterimReply::Running(id),
    }
}

async fn turn_for(session: &Session, id: &PlanId) -> Result<Turn, Refusal> {
    session.who.check(Right::Act)?;
    session.check_plan(id).await?;
    let folder = session.environment().forge_home.join("actions");
    // The id is the asker's text, so it is no part of a path.
    let file = folder.join(format!("{:08x}.lock", crc32fast::hash(id.as_str().as_bytes())));
    loop {
        match files::create_private_folder(&folder).and_then(|()| Lock::if_free(&file)) {
            Ok(Some(lock)) => return Ok(Turn { file, _lock: lock }),
            Ok(None) => tokio::time::sleep(PAUSE).await,
            Err(error) => refuse!("{} cannot be used: {}", folder.display(), files::describe(&error)),
        }
    }
}

async fn carry_out_or_recall(session: Session, id: PlanId, _turn: Turn) -> Result<Report, Refusal> {
    // First, since claiming writes, and a failure of that would say that nothing was changed.
    match session.hub.store.report_of(&id).await? {
        Some(Some(report)) => return Ok(report),
        Some(None) => {
            refuse!("FORGE was stopped or failed while it was doing this, so only some of it may be done")
        }
        None => {}
    }
    let report = carry_out_once(&session, &id).await?;
    report.ok_or_else(|| Refusal::new("This plan has expired or was cancelled; nothing was run"))
}

/// `None` if the plan is not there to confirm.
async fn carry_out_once(session: &Session, id: &PlanId) -> Result<Option<Report>, Refusal> {
    let store = &session.hub.store;
    let claimed = store.confirm_plan(id, &session.actor(), Timestamp::now()).await;
    let Some(work) = claimed.or_else(|cause| refuse!("Nothing was changed: {cause}"))? else { return Ok(None) };
    let (executed, link) = match serde_json::from_str(&work) {
        Ok(work) => kinds::carry_out(session, work).await,
        Err(_) => (Err(Refusal::new("Another version of FORGE made this plan; ask again")).into(), None),
    };
    let mut report = Report { link: link.map(Box::new), ..executed.report() };
    let finished = store.finish_action(id, &report, &executed.changes).await;
    if let Err(cause) =
        finished.and(store.add_to_feed(&entries_for(&session.snapshot(), &session.actor(), id, &executed)).await)
    {
        report.cautions.push(format!("The result is not in the audit log: {cause}"));
    }
    // Its next prompt can have the same words, and an alert's button was for the one before. Even a refused order may have answered it.
    for worker in executed.steps.iter().filter_map(|step| step.worker.as_ref()) {
        report.cautions.extend(store.remove_buttons_of(worker).await.err().map(|cause| cause.to_string()));
    }
    session.catch_up(executed.affected).await;
    let untold = settle_proposal(session, id, Some(&report)).await.err();
    report.cautions.extend(untold.map(|cause| cause.to_string()));
    Ok(Some(report))
}
