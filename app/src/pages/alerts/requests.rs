//! Sends what a person asks for on the Alerts page.

use forge_model::alerts::{AlertReply, AlertRequest};

use crate::actions::unanswered;
use crate::calls;

pub async fn ask(request: AlertRequest) -> AlertReply {
    calls::change_alerts(request).await.unwrap_or_else(|error| AlertReply { report: unanswered(error), topic: None })
}
