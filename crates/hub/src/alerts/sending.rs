//! Sends an alert to ntfy or a webhook. It holds titles only: a prompt's command may have a secret in it.

use std::time::Duration;

use forge_model::action::Step;
use forge_model::attention::Item;
use forge_model::chat::Proposal;
use forge_model::format::counted;
use forge_secrets::mask;
use forge_settings::{Address, Channel, Service};
use serde::Serialize;

use crate::web::{client_for, explain};

const DEADLINE: Duration = Duration::from_secs(10);
/// ntfy turns a message of over 4 KB into an attachment.
const MOST_LINES: usize = 10;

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

/// Items that come due together go as one message.
pub async fn send(channel: &Channel, items: &[&Item], link: Option<&Address>) -> Result<(), String> {
    let items: Vec<Item> = items.iter().map(|item| without_secrets(item.for_an_alert())).collect();
    let mut lines: Vec<String> = items.iter().take(MOST_LINES).map(|item| item.title.clone()).collect();
    match items.len() - lines.len() {
        _ if items.is_empty() => return Ok(()),
        0 => {}
        more => lines.push(format!("and {}", counted(more, "more item"))),
    }
    let link = link.map(|link| link.0.as_str());
    let client = client_for(&channel.address.0).timeout(DEADLINE).redirect(reqwest::redirect::Policy::none());
    let request = client.build().map_err(explain)?.post(channel.address.0.clone());
    let request = channel.token.iter().fold(request, |request, token| request.bearer_auth(token));
    let request = match channel.service {
        Service::Ntfy => {
            let request = request.header("Title", "FORGE needs you").header("Tags", "warning").body(lines.join("\n"));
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
