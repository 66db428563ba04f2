//! The doctor's findings about what is the hub's: alerts, chat and the other machines.

use forge_model::format::{counted, list};
use forge_model::health::{Check, Source, Verdict, Warning};
use forge_model::host::Host;
use forge_model::ids::HostName;
use forge_model::peer::Observed;
use forge_model::settings::Section;

use crate::session::Session;

/// Those that bear on this section of the settings.
pub fn checkup(session: &Session, section: Section) -> Vec<Check> {
    let snapshot = session.snapshot();
    match section {
        Section::Alerts => snapshot
            .config
            .alerts
            .channels
            .iter()
            .map(|channel| Verdict::Ok.on("alerts", format!("Sent to {channel}")))
            .collect(),
        Section::Chat => vec![match crate::chat::answerer(session) {
            Ok(answerer) => Verdict::Ok.on("chat", format!("Answered by {answerer}")),
            Err(cause) => Verdict::Warning.on("chat", cause).fix("Mend that, or `chat` in the settings"),
        }],
        Section::Hosts => of_hosts(&snapshot),
        Section::Doctor => [Section::Alerts, Section::Chat, Section::Hosts].map(|part| checkup(session, part)).concat(),
        _ => Vec::new(),
    }
}

fn of_hosts(observed: &Observed) -> Vec<Check> {
    let check = |host: &Host| {
        let subject = format!("host {}", host.name);
        let problem = host.problem.as_deref().unwrap_or("It has yet to answer");
        let agents: Vec<String> = host.agents.iter().map(|agent| agent.title().into()).collect();
        match &host.version {
            _ if host.is_gone => Verdict::Ok.on(subject, problem),
            _ if host.is_connecting => Verdict::Warning.on(subject, problem),
            _ if !host.is_live() => {
                Verdict::Problem.on(subject, problem).fix("Mend that; docs/hosts.md has the usual causes")
            }
            None => Verdict::Warning.on(subject, "No pod matches its selector"),
            Some(version) if agents.is_empty() => Verdict::Warning
                .on(subject, format!("FORGE {version} answers, and finds no agent on its PATH"))
                .fix("Install one there to start workers and runs on it"),
            Some(version) => {
                let found = format!("{} and {}", counted(host.workspaces.len(), "workspace"), list(&agents, "and"));
                Verdict::Ok.on(subject, format!("FORGE {version} answers, with {found}"))
            }
        }
    };
    // This machine's settings and tasks have checks of their own.
    let names_a_host = |warning: &&Warning| {
        let is_elsewhere = warning.file.as_ref().is_none_or(|file| !HostName::of_place(file).is_local());
        is_elsewhere
            && warning.source != Source::Tasks
            && observed.hosts.iter().any(|host| warning.message.contains(host.name.as_str()))
    };
    let warnings = observed.warnings.iter().filter(names_a_host).map(|warning| Verdict::Warning.on("hosts", warning));
    observed.hosts.iter().map(check).chain(warnings).collect()
}
