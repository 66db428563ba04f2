//! Sends an alert or a report to ntfy or a webhook. An alert holds titles only: a prompt's command may have a secret in it.

use std::time::Duration;

use forge_model::action::Step;
use forge_model::attention::Item;
use forge_model::chat::Proposal;
use forge_model::format::counted;
use forge_model::report::WorkReport;
use forge_model::run::RunReport;
use forge_secrets::mask;
use forge_settings::{Address, Channel, Service};
use reqwest::RequestBuilder;
use serde::Serialize;

use crate::web::{client_for, explain};

const DEADLINE: Duration = Duration::from_secs(10);
/// ntfy turns a message of over 4 KB into an attachment.
const MOST_LINES: usize = 10;
const NTFY_BYTES: usize = 3_900;
/// Slack cuts a text at 40,000 characters, and the link would go with the rest.
const SLACK_BYTES: usize = 38_000;

/// These fields are the public JSON. Chat services that take a webhook show `text`.
#[derive(Serialize)]
struct Payload<'a> {
    text: &'a str,
    link: Option<&'a str>,
    items: Vec<Item>,
}

#[derive(Serialize)]
struct ReportPayload<'a> {
    text: &'a str,
    link: Option<&'a str>,
    #[serde(flatten)]
    data: ReportData,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum ReportData {
    Report(Box<WorkReport>),
    RunReport(Box<RunReport>),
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
    let request = request_to(channel)?;
    deliver(match channel.service {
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
    })
    .await
}

/// `link` leads to the same report on the page.
pub async fn send_report(channel: &Channel, report: WorkReport, link: Option<&str>) -> Result<(), String> {
    let markdown = forge_render::report::markdown(&report);
    send_markdown(channel, &markdown, ReportData::Report(Box::new(report)), link).await
}

pub async fn send_run_report(channel: &Channel, mut report: RunReport, link: Option<&str>) -> Result<(), String> {
    report.texts_mut().for_each(|text| *text = mask(text));
    let markdown = forge_render::report::run_markdown(&report);
    send_markdown(channel, &markdown, ReportData::RunReport(Box::new(report)), link).await
}

async fn send_markdown(channel: &Channel, markdown: &str, data: ReportData, link: Option<&str>) -> Result<(), String> {
    let request = request_to(channel)?;
    deliver(match channel.service {
        Service::Ntfy => {
            let request = request.header("Title", "FORGE report").header("Markdown", "yes");
            link.into_iter()
                .fold(request.body(cut(markdown, NTFY_BYTES)), |request, link| request.header("Click", link))
        }
        Service::Webhook => {
            let text = cut(markdown, SLACK_BYTES) + link.unwrap_or_default();
            request.json(&ReportPayload { text: &text, link, data })
        }
    })
    .await
}

/// The whole lines that fit in about `most_bytes`, and how many more there are.
fn cut(text: &str, most_bytes: usize) -> String {
    if text.len() <= most_bytes {
        return text.into();
    }
    let end = text.as_bytes()[..most_bytes].iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
    format!("{}\n\nand {}\n", &text[..end], counted(text[end..].trim().lines().count(), "more line"))
}

fn request_to(channel: &Channel) -> Result<RequestBuilder, String> {
    let client = client_for(&channel.address.0).timeout(DEADLINE).redirect(reqwest::redirect::Policy::none());
    let request = client.build().map_err(explain)?.post(channel.address.0.clone());
    Ok(channel.token.iter().fold(request, |request, token| request.bearer_auth(token)))
}

async fn deliver(request: RequestBuilder) -> Result<(), String> {
    match request.send().await.map_err(explain)?.status() {
        status if status.is_success() => Ok(()),
        status => Err(format!("it answered {status}")),
    }
}
