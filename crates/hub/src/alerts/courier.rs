//! Sees to one route: sends each item there once, withdraws what is over, and waits after a failure.

use std::collections::HashSet;

use forge_model::attention::Item;
use forge_model::ids::CauseId;
use forge_store::{Store, StoreError};
use reqwest::StatusCode;

use super::buttons;
use super::delivery::Delivery;
use super::failure::Failure;
use super::message::Message;
use super::recipients::{Recipient, Route, Target};
use super::sending::Undelivered;
use crate::access::random_hex;

/// More items than these that come due together are one notification.
const MOST_APART: usize = 5;
const UNSUBSCRIBED: &str = "Its push service has ended the subscription; switch alerts on again on that device";

pub struct Courier {
    /// It starts afresh when this changes.
    pub target: Target,
    /// The causes that need not be sent again.
    told: HashSet<CauseId>,
    /// Those of them that the service would not take.
    refused: HashSet<CauseId>,
    may_have_withdrawals: bool,
    pub failure: Option<Failure>,
}

/// What one courier has to do just now.
pub struct Errand<'a> {
    pub store: &'a Store,
    pub delivery: Delivery<'a>,
    pub recipient: &'a Recipient,
    pub route: &'a Route,
    pub due: &'a [&'a Item],
}

impl Courier {
    pub fn new(target: Target) -> Self {
        Self { target, told: HashSet::new(), refused: HashSet::new(), may_have_withdrawals: true, failure: None }
    }

    fn forget(&mut self, cause: &CauseId) {
        self.told.remove(cause);
        self.refused.remove(cause);
    }

    /// For a cause whose alerts have been taken back.
    pub fn withdraw(&mut self, cause: &CauseId) {
        self.forget(cause);
        self.may_have_withdrawals = true;
    }

    pub async fn round(&mut self, errand: Errand<'_>) -> Result<(), StoreError> {
        if self.target == Target::Tab || self.failure.as_ref().is_some_and(Failure::is_waiting) {
            return Ok(());
        }
        // First, since an item that has come again has the tag that it had.
        if self.may_have_withdrawals {
            let Errand { store, route, .. } = errand;
            for message in store.withdrawals(&route.key).await? {
                match errand.delivery.withdraw(&self.target, &message).await {
                    // An older ntfy cannot withdraw.
                    Ok(()) | Err(Undelivered::Refused(_)) => store.end_withdrawal(&route.key, &message).await?,
                    Err(cause) => return self.fail(&errand, cause).await,
                }
            }
            self.may_have_withdrawals = false;
        }
        let news: Vec<&Item> = errand.due.iter().copied().filter(|item| !self.told.contains(&item.id)).collect();
        let has_buttons = self.target.is_ntfy() && errand.recipient.gets_buttons(errand.delivery.alerts);
        let stands_alone = |item: &&Item| match self.target {
            Target::Push(_) => news.len() <= MOST_APART,
            _ => has_buttons && buttons::can_be_answered(item),
        };
        let (alone, together): (Vec<&Item>, Vec<&Item>) = news.iter().copied().partition(stands_alone);
        for item in alone {
            if !self.send(&errand, &[item], has_buttons).await? {
                return Ok(());
            }
        }
        if self.send(&errand, &together, false).await? && self.refused.is_empty() {
            self.failure = None;
        }
        Ok(())
    }

    /// Sends one message about those of `items` that no other server has. It says whether all went well.
    async fn send(&mut self, errand: &Errand<'_>, items: &[&Item], has_buttons: bool) -> Result<bool, StoreError> {
        let Errand { store, route, .. } = errand;
        let mut claimed = Vec::new();
        for &item in items {
            claimed.extend(store.claim_alert(&item.id, &route.key).await?.then_some(item));
            self.told.insert(item.id.clone());
        }
        if claimed.is_empty() {
            return Ok(true);
        }
        let sent = async {
            let message = self.compose(errand, &claimed, has_buttons).await?;
            errand.delivery.send(&self.target, &message).await.map(|()| message.id)
        };
        match sent.await {
            Ok(message) => {
                for item in claimed.iter().filter(|_| self.target.can_withdraw()) {
                    store.note_message(&item.id, &route.key, &message).await?;
                }
                self.refused.clear();
                Ok(true)
            }
            Err(cause) => {
                for item in claimed {
                    // One that was refused is tried again only with other settings, or after a restart.
                    match cause {
                        Undelivered::Refused(_) => drop(self.refused.insert(item.id.clone())),
                        _ => self.forget(&item.id),
                    }
                    store.release_alert(&item.id, &route.key).await?;
                }
                self.fail(errand, cause).await.map(|()| false)
            }
        }
    }

    async fn compose(&self, errand: &Errand<'_>, items: &[&Item], has_buttons: bool) -> Result<Message, Undelivered> {
        let mut message = Message::about(items);
        if self.target.is_ntfy() {
            // ntfy would take an id that it has seen for a change to that message.
            message.id = random_hex::<12>().map_err(Undelivered::failed)?;
        }
        if let ([item], true) = (items, has_buttons) {
            message.prompt =
                buttons::make(errand.store, item, &errand.recipient.who).await.map_err(Undelivered::failed)?;
        }
        Ok(message)
    }

    async fn fail(&mut self, errand: &Errand<'_>, cause: Undelivered) -> Result<(), StoreError> {
        self.failure = Some(Failure::after(self.failure.as_ref(), &cause));
        let has_ended = matches!(cause, Undelivered::Refused(StatusCode::NOT_FOUND | StatusCode::GONE));
        if let (Target::Push(_), Some(device), true) = (&self.target, errand.route.device_id(), has_ended) {
            errand.store.stop_pushing(device, UNSUBSCRIBED).await?;
            *self = Self::new(Target::Tab);
        }
        Ok(())
    }
}
