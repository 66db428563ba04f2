//! Sends one message to one place, or withdraws it.

use forge_settings::{Address, Alerts, Environment, Service};

use super::forms::{send_alert, withdraw_from_ntfy};
use super::message::Message;
use super::push::{Push, PushKey, Receiver};
use super::recipients::Target;
use super::sending::Undelivered;

#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    pub environment: &'a Environment,
    pub alerts: &'a Alerts,
    /// Where the reader reaches FORGE.
    pub link: Option<&'a Address>,
}

impl Target {
    pub fn is_ntfy(&self) -> bool {
        matches!(self, Self::Channel(channel) if channel.form() == Service::Ntfy)
    }

    /// A chat's messages stay, as its history.
    pub fn can_withdraw(&self) -> bool {
        self.is_ntfy() || matches!(self, Self::Push(_))
    }
}

impl Delivery<'_> {
    pub async fn send(self, target: &Target, message: &Message) -> Result<(), Undelivered> {
        match target {
            Target::Channel(channel) => send_alert(channel, message, self.link).await,
            Target::Push(_) => self.push(target, Push::Show(message.notice())).await,
            Target::Tab => Ok(()),
        }
    }

    pub async fn withdraw(self, target: &Target, message: &str) -> Result<(), Undelivered> {
        match target {
            Target::Channel(channel) if target.is_ntfy() => withdraw_from_ntfy(channel, message).await,
            _ => self.push(target, Push::Withdraw(message)).await,
        }
    }

    async fn push(self, target: &Target, push: Push<'_>) -> Result<(), Undelivered> {
        let Target::Push(subscription) = target else { return Ok(()) };
        let receiver = Receiver::new(subscription, &self.alerts.push_services).map_err(Undelivered::Failed)?;
        if matches!(push, Push::Withdraw(_)) && !receiver.takes_withdrawals() {
            return Ok(());
        }
        receiver.send(&push, &PushKey::open(self.environment).map_err(Undelivered::Failed)?).await
    }
}
