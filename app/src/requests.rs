//! The calls that act. Each names the viewer's zone, and lasts until its action has ended, however many requests that takes.

use std::time::Duration;

use forge_model::action::{Action, InterimReply, Reply, Report};
use forge_model::ids::PlanId;

use crate::calls;
use crate::deadline::pause;
use crate::prelude::*;

const RETRY: Duration = Duration::from_secs(2);

pub async fn submit(action: Action) -> Result<Reply, ServerFnError> {
    Ok(follow(calls::submit_once(action, browsers_zone()).await?).await)
}

pub async fn confirm(plan: PlanId) -> Result<Report, ServerFnError> {
    Ok(follow(calls::confirm_once(plan, browsers_zone()).await?).await.into_report())
}

async fn follow(mut latest: InterimReply) -> Reply {
    loop {
        let running = match &latest {
            InterimReply::Planned(plan) => return Reply::Planned(plan.clone()),
            InterimReply::Finished(report) => return Reply::Finished(report.clone()),
            InterimReply::Running(plan) => plan.clone(),
        };
        // It has begun, so asking again starts nothing, and a lost connection only delays the news.
        match calls::confirm_once(running, browsers_zone()).await {
            Ok(reply) => latest = reply,
            Err(_) => pause(RETRY).await,
        }
    }
}

pub fn browsers_zone() -> Option<String> {
    let options = js_sys::Intl::DateTimeFormat::default().resolved_options();
    js_sys::Reflect::get(&options, &"timeZone".into()).ok()?.as_string()
}
