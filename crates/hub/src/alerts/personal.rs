//! One person's own alerts: their devices, their kinds and their quiet hours. Even a viewer may change these.

use std::time::Duration;

use forge_costs::parse_zone;
use forge_model::access::{SharedLink, Who};
use forge_model::action::{Refusal, Report};
use forge_model::alerts::{
    AlertReply, AlertRequest, AlertsView, Browser, Choices, Destination, Device, Reach, TabNews,
};
use forge_model::attention::Need;
use forge_model::format::shorten;
use forge_model::ids::DeviceId;
use forge_model::refuse;
use forge_render::qr;
use forge_settings::{Address, Alerts};
use futures::future::join_all;
use strum::VariantArray;

use super::delivery::Delivery;
use super::message::Message;
use super::push::{PushKey, Receiver};
use super::recipients::{Recipient, Route, Target};
use crate::access::{owners_token, random_hex};
use crate::session::Session;

const PUBLIC_NTFY: &str = "https://ntfy.sh";
const MOST_DEVICES: usize = 10;
const LONGEST_NAME: usize = 40;
const LONGEST_ENDPOINT: usize = 2_000;
/// Under the half minute after which some proxies give up.
const TAB_WAIT: Duration = Duration::from_secs(25);

async fn recipient(session: &Session) -> Result<Recipient, Refusal> {
    if session.who == Who::Onlooker {
        refuse!("A cookie is not enough for this");
    }
    let mut snapshots = session.hub.join.subscribe();
    // If the hub has ended, there is nothing to wait for.
    let _ = snapshots.wait_for(|whole| whole.own.are_read || whole.own.problem.is_some()).await;
    let whole = snapshots.borrow().clone();
    Ok(Recipient::of(session.who.clone(), &whole))
}

fn ntfy_server(alerts: &Alerts) -> Result<Address, Refusal> {
    alerts
        .ntfy_server
        .as_ref()
        .map_or_else(|| PUBLIC_NTFY.parse().map_err(Refusal::new), |server| Ok(server.address.without_secrets()))
}

pub async fn alerts_view(session: &Session) -> Result<AlertsView, Refusal> {
    let person = recipient(session).await?;
    let alerts = &session.hub.settings.config().alerts;
    let report_channels = person.report_channels();
    let destination = |route: &Route| Destination {
        device: route.device_id().cloned(),
        name: route.name(),
        detail: match (&route.device, &route.target) {
            (None, _) => "From the settings",
            (_, Target::Channel(own)) if report_channels.contains(own) => "Your own topic, which also gets reports",
            (_, Target::Channel(_)) => "Your own topic",
            (_, Target::Push(_)) => "Also while FORGE is closed",
            (_, Target::Tab) => "While a tab of FORGE is open",
        }
        .into(),
        is_sent_to: route.target != Target::Tab,
        problem: route.device.as_ref().and_then(|device| device.problem.clone()),
    };
    Ok(AlertsView {
        destinations: person.routes.iter().map(destination).collect(),
        kinds: Need::VARIANTS.iter().map(|&kind| (kind, kind.label().into(), person.wants(kind, alerts))).collect(),
        push_key: PushKey::open(session.environment()).map_err(Refusal::new)?.public(),
        ntfy_host: format!("{:?}", ntfy_server(alerts)?),
        has_buttons: person.gets_buttons(alerts),
        is_link_local: session.link().is_none_or(|link| link.is_loopback()),
        quiet: person.choices.quiet,
    })
}

pub async fn change_alerts(session: &Session, request: AlertRequest) -> AlertReply {
    let reply = carry_out(session, request).await;
    session.hub.own_records.read_again().await;
    session.hub.join.update();
    reply.unwrap_or_else(|refusal| AlertReply { report: refusal.into(), topic: None })
}

fn done(line: impl Into<String>) -> AlertReply {
    AlertReply { report: Report { done: vec![line.into()], ..Report::default() }, topic: None }
}

async fn carry_out(session: &Session, request: AlertRequest) -> Result<AlertReply, Refusal> {
    let person = recipient(session).await?;
    match request {
        AlertRequest::Choose(choices) => choose(session, choices).await,
        AlertRequest::AddBrowser(browser) => add_browser(session, &person, browser).await,
        AlertRequest::AddNtfy => add_ntfy(session, &person).await,
        AlertRequest::Remove(id) => match session.hub.store.remove_device(&session.who.person(), &id).await? {
            true => Ok(done("Alerts no longer go there")),
            false => refuse!("That has been removed already"),
        },
        AlertRequest::Test => Ok(AlertReply { report: test(session, &person).await, topic: None }),
    }
}

async fn choose(session: &Session, mut choices: Choices) -> Result<AlertReply, Refusal> {
    if let Some(quiet) = &choices.quiet {
        parse_zone(&quiet.zone).map_err(Refusal::new)?;
        if quiet.from == quiet.until {
            refuse!("Quiet hours need two different times");
        }
    }
    if let Some(kinds) = &mut choices.kinds {
        kinds.sort();
        kinds.dedup();
    }
    session.hub.store.set_alert_choices(&session.who.person(), &choices).await?;
    Ok(done("Saved your choices"))
}

async fn put(
    session: &Session,
    person: &Recipient,
    id: DeviceId,
    name: String,
    reach: Reach,
    problem: Option<String>,
) -> Result<(), Refusal> {
    if person.routes.iter().filter_map(Route::device_id).filter(|&other| *other != id).count() >= MOST_DEVICES {
        refuse!("Your alerts go to {MOST_DEVICES} devices already; remove one first");
    }
    let token = if session.who == Who::Owner { owners_token(session.environment()) } else { None };
    let device = Device { id, person: session.who.person(), name, reach, problem };
    Ok(session.hub.store.put_device(&device, token.as_ref()).await?)
}

async fn add_browser(
    session: &Session,
    person: &Recipient,
    Browser { id, name, push }: Browser,
) -> Result<AlertReply, Refusal> {
    let is_too_long = push.as_ref().is_some_and(|push| push.endpoint.len() > LONGEST_ENDPOINT);
    if !(32..=64).contains(&id.as_str().len()) || is_too_long {
        refuse!("That is not what a browser gives");
    }
    let trusted = &session.hub.settings.config().alerts.push_services;
    let checked = push.ok_or_else(|| "this browser could not reach a push service".to_owned());
    let (reach, problem) = match checked.and_then(|push| Receiver::new(&push, trusted).map(|_| push)) {
        Ok(push) => (Reach::Push(push), None),
        Err(cause) => (Reach::Tab, Some(format!("Nothing arrives once FORGE is closed, since {cause}"))),
    };
    put(session, person, id, shorten(&name, LONGEST_NAME), reach, problem).await?;
    Ok(done("Alerts are on in this browser"))
}

/// The server chooses the address, so that no guest can have it call another.
async fn add_ntfy(session: &Session, person: &Recipient) -> Result<AlertReply, Refusal> {
    let server = ntfy_server(&session.hub.settings.config().alerts)?;
    let url = server.with_path(&format!("/forge-{}", random_hex::<12>().map_err(Refusal::new)?));
    let id = random_hex::<16>().map_err(Refusal::new)?.into();
    put(session, person, id, format!("ntfy at {server:?}"), Reach::Ntfy(url.clone()), None).await?;
    Ok(AlertReply {
        topic: Some(SharedLink { qr_code: qr::picture(&url), url }),
        ..done("Made a topic for your alerts")
    })
}

/// A browser that is not pushed to shows its test itself.
async fn test(session: &Session, person: &Recipient) -> Report {
    let config = session.hub.settings.config();
    let link = session.link();
    let delivery = Delivery { environment: session.environment(), alerts: &config.alerts, link: link.as_ref() };
    let routes: Vec<&Route> = person.routes.iter().filter(|route| route.target != Target::Tab).collect();
    let message = Message::test();
    let outcomes = join_all(routes.iter().map(|route| delivery.send(&route.target, &message))).await;
    let mut report = Report::default();
    for (route, outcome) in routes.into_iter().zip(outcomes) {
        match outcome {
            Ok(()) => report.done.push(format!("Sent a test to {}", route.name())),
            Err(cause) => {
                report.refused.push(Refusal::new(format_args!("The test did not reach {}: {cause}", route.name())))
            }
        }
    }
    report
}

/// For a tab that may be hidden, and so has no event stream. It waits a while for something other than what is `known`.
/// `None` if that browser is not among the person's devices.
pub async fn tab_news(session: &Session, browser: DeviceId, known: Option<TabNews>) -> Option<TabNews> {
    let is_theirs = async || {
        recipient(session)
            .await
            .is_ok_and(|person| person.routes.iter().any(|route| route.device_id() == Some(&browser)))
    };
    if !is_theirs().await {
        return None;
    }
    let mut tabs = session.hub.tabs.subscribe();
    let _ = tokio::time::timeout(
        TAB_WAIT,
        tabs.wait_for(|all| all.get(&browser).is_some_and(|news| Some(news) != known.as_ref())),
    )
    .await;
    let news = tabs.borrow().get(&browser).cloned();
    is_theirs().await.then(|| news.or(known).unwrap_or_default())
}
