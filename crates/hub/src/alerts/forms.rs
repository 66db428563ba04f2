//! An alert or a report in the form of ntfy, Slack, Discord or a webhook.

use forge_model::attention::Item;
use forge_model::format::{counted, shorten};
use forge_model::report::WorkReport;
use forge_model::run::RunReport;
use forge_render::chat_markup::Markup::{self, Discord, Slack};
use forge_secrets::mask;
use forge_settings::{Address, Channel, Service};
use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use serde_json::{Value, json};

use super::buttons::ANSWER_PATH;
use super::message::Message;
use super::sending::{Undelivered, request, send};

/// ntfy turns a message of over 4 KB into an attachment.
const NTFY_BYTES: usize = 3_900;
/// In characters, of a text that does not fit whole.
const LONGEST_LINE: usize = 400;
/// Slack cuts a text at 40,000 characters, and the link would go with the rest.
const SLACK_BYTES: usize = 38_000;
/// Discord refuses over 2,000 characters, and the link needs some.
const DISCORD_BYTES: usize = 1_500;

/// These fields are the public JSON. Chat services that take a webhook show `text`.
#[derive(Serialize)]
struct Payload<'a> {
    text: &'a str,
    link: Option<&'a str>,
    #[serde(flatten)]
    data: Data<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Data<'a> {
    Items(&'a [Item]),
    Report(&'a WorkReport),
    RunReport(&'a RunReport),
}

fn post(channel: &Channel) -> Result<RequestBuilder, Undelivered> {
    request(Method::POST, channel.address.0.clone(), channel.token.as_ref())
}

fn with_header(request: RequestBuilder, name: &str, value: Option<&str>) -> RequestBuilder {
    value.into_iter().fold(request, |request, value| request.header(name, value))
}

pub async fn send_alert(channel: &Channel, message: &Message, link: Option<&Address>) -> Result<(), Undelivered> {
    let page = link.map(|link| link.with_path(&message.page));
    let text = message.lines.join("\n");
    let marked_up = |markup: Markup| format!("{}\n{}", markup.bold(message.title), markup.escape(&text));
    send(match channel.form() {
        Service::Ntfy => {
            let prompt = message.prompt.iter().map(|prompt| format!("\n\n{}", prompt.text)).collect::<String>();
            let request = post(channel)?
                .header("Title", message.title)
                .header("Tags", "warning")
                .header("X-Sequence-ID", &message.id);
            let request = with_header(request, "Actions", link.and_then(|link| ntfy_actions(message, link)).as_deref());
            with_header(request, "Click", page.as_deref()).body(cut(&text, NTFY_BYTES) + &prompt)
        }
        Service::Slack => to_slack(channel, &marked_up(Slack), page.as_deref())?,
        Service::Discord => to_discord(channel, &marked_up(Discord), page.as_deref())?,
        Service::Webhook => {
            let text = [Some(Slack.escape(&text)), page].into_iter().flatten().collect::<Vec<_>>().join("\n");
            post(channel)?.json(&Payload {
                text: &text,
                link: link.map(|link| link.0.as_str()),
                data: Data::Items(&message.items),
            })
        }
    })
    .await
}

pub async fn withdraw_from_ntfy(channel: &Channel, message: &str) -> Result<(), Undelivered> {
    let mut url = channel.address.0.clone();
    url.set_path(&format!("{}/{message}", url.path().trim_end_matches('/')));
    send(request(Method::DELETE, url, channel.token.as_ref())?).await
}

/// As JSON with nothing but ASCII in it, since it goes in a header.
fn ntfy_actions(message: &Message, link: &Address) -> Option<String> {
    let buttons = &message.prompt.as_ref().filter(|prompt| !prompt.buttons.is_empty())?.buttons;
    let action = |(label, token): &(String, String)| {
        let headers = json!({"Authorization": format!("Bearer {token}")});
        json!({"action": "http", "label": label, "url": link.with_path(ANSWER_PATH), "method": "POST", "headers": headers, "clear": true})
    };
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') => char::from(byte).into(),
        _ => format!("\\u{unit:04x}"),
    };
    Some(buttons.iter().map(action).collect::<Value>().to_string().encode_utf16().map(escaped).collect())
}

fn to_slack(channel: &Channel, text: &str, page: Option<&str>) -> Result<RequestBuilder, Undelivered> {
    let link = page.map(|page| format!("\n<{}|Open in FORGE>", Slack.escape(page))).unwrap_or_default();
    let text = format!("{}{link}", cut(text, SLACK_BYTES).trim_end());
    Ok(post(channel)?.json(&json!({"text": text, "unfurl_links": false})))
}

fn to_discord(channel: &Channel, text: &str, page: Option<&str>) -> Result<RequestBuilder, Undelivered> {
    let mut url = channel.address.0.clone();
    // Or a message that is lost gives no error.
    if !url.query_pairs().any(|(name, _)| name == "wait") {
        url.query_pairs_mut().append_pair("wait", "true");
    }
    let link = page.filter(|page| page.len() < 400).map(|page| format!("\n<{page}>")).unwrap_or_default();
    let content = format!("{}{link}", cut(text, DISCORD_BYTES).trim_end());
    Ok(request(Method::POST, url, None)?.json(&json!({"content": content, "allowed_mentions": {"parse": []}})))
}

/// `link` leads to the same report on the page.
pub async fn send_report(channel: &Channel, report: WorkReport, link: Option<&str>) -> Result<(), Undelivered> {
    send_markdown(channel, &forge_render::report::markdown(&report), Data::Report(&report), link).await
}

pub async fn send_run_report(channel: &Channel, mut report: RunReport, link: Option<&str>) -> Result<(), Undelivered> {
    report.texts_mut().for_each(|text| *text = mask(text));
    send_markdown(channel, &forge_render::report::run_markdown(&report), Data::RunReport(&report), link).await
}

async fn send_markdown(
    channel: &Channel,
    markdown: &str,
    data: Data<'_>,
    link: Option<&str>,
) -> Result<(), Undelivered> {
    send(match channel.form() {
        Service::Ntfy => {
            let request = post(channel)?.header("Title", "FORGE report").header("Markdown", "yes");
            with_header(request, "Click", link).body(cut(markdown, NTFY_BYTES))
        }
        Service::Slack => to_slack(channel, &Slack.convert(markdown), link)?,
        Service::Discord => to_discord(channel, &Discord.convert(markdown), link)?,
        Service::Webhook => {
            let text = cut(markdown, SLACK_BYTES) + link.unwrap_or_default();
            post(channel)?.json(&Payload { text: &text, link, data })
        }
    })
    .await
}

/// The whole lines that fit in about `most_bytes`, and how many more there are.
fn cut(text: &str, most_bytes: usize) -> String {
    if text.len() <= most_bytes {
        return text.into();
    }
    // So that one long line does not keep out all that follow it.
    let text: String = text.lines().map(|line| shorten(line, LONGEST_LINE) + "\n").collect();
    if text.len() <= most_bytes {
        return text;
    }
    let end = text.as_bytes()[..most_bytes].iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
    format!("{}\n\nand {}\n", &text[..end], counted(text[end..].trim().lines().count(), "more line"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_long_line_does_not_keep_out_the_rest() {
        let text = format!("first\n{}\nlast\n", "é".repeat(70_000));
        assert_eq!(cut(&text, NTFY_BYTES), format!("first\n{}…\nlast\n", "é".repeat(LONGEST_LINE)));
        assert_eq!(cut(&text, 100), "first\n\nand 2 more lines\n");
    }
}
