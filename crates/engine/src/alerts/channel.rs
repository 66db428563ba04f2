//! Sends an alert to ntfy or a webhook. It holds titles only: a prompt's command may have a secret in it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use forge_model::BadValue;
use forge_model::action::Step;
use forge_model::attention::Item;
use forge_model::chat::Proposal;
use forge_model::format::counted;
use reqwest::Url;
use serde::Serialize;

use crate::feed::mask;
use crate::web::{client_for, explain};

const DEADLINE: Duration = Duration::from_secs(10);
/// ntfy turns a message of over 4 KB into an attachment.
const MOST_LINES: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Service {
    Ntfy,
    Webhook,
}

/// A web address. A webhook's is its password, so only its host is ever shown.
#[derive(Clone, PartialEq, Eq)]
pub struct Address(Url);

impl FromStr for Address {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let start = text.split(['/', '@', '?']).next().unwrap_or_default();
        url.map(Self).ok_or_else(|| BadValue::new(start, "the start of a web address", "http:// or https://"))
    }
}

impl From<Address> for Url {
    fn from(address: Address) -> Self {
        address.0
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.host_str().unwrap_or_default())
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Channel {
    pub service: Service,
    pub address: Address,
    pub token: Option<String>,
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:?}", self.service, self.address)
    }
}

impl fmt::Debug for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// These fields are the public JSON. Chat services that take a webhook show `text`.
#[derive(Serialize)]
struct Payload<'a> {
    text: &'a str,
    link: Option<&'a str>,
    items: Vec<Item>,
}

fn without_secrets(mut item: Item) -> Item {
    item.title = mask(&item.title);
    if let Some(Proposal { plan, .. }) = &mut item.plan {
        let steps = plan.steps.iter_mut().map(|(Step::Run(text) | Step::Write(text))| text);
        steps.chain(&mut plan.cautions).chain([&mut plan.title]).for_each(|text| *text = mask(text));
    }
    item
}

impl Channel {
    /// Items that come due together go as one message.
    pub(super) async fn send(&self, items: &[&Item], link: Option<&Address>) -> Result<(), String> {
        let items: Vec<Item> = items.iter().map(|item| without_secrets(item.for_an_alert())).collect();
        let mut lines: Vec<String> = items.iter().take(MOST_LINES).map(|item| item.title.clone()).collect();
        match items.len() - lines.len() {
            _ if items.is_empty() => return Ok(()),
            0 => {}
            more => lines.push(format!("and {}", counted(more, "more item"))),
        }
        let link = link.map(|link| link.0.as_str());
        let client = client_for(&self.address.0).timeout(DEADLINE).redirect(reqwest::redirect::Policy::none());
        let request = client.build().map_err(explain)?.post(self.address.0.clone());
        let request = self.token.iter().fold(request, |request, token| request.bearer_auth(token));
        let request = match self.service {
            Service::Ntfy => {
                let request =
                    request.header("Title", "FORGE needs you").header("Tags", "warning").body(lines.join("\n"));
                link.into_iter().fold(request, |request, link| request.header("Click", link))
            }
            Service::Webhook => {
                // Slack takes these three for markup, by which a name could call the whole channel.
                let text = lines.join("\n").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                let text = [Some(text.as_str()), link].into_iter().flatten().collect::<Vec<_>>().join("\n");
                request.json(&Payload { text: &text, link, items })
            }
        };
        match request.send().await.map_err(explain)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered {status}")),
        }
    }
}
