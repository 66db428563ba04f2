//! A host's own row, and its warnings.

use std::path::Path;
use std::sync::Arc;

use forge_model::format::{duration, shorten};
use forge_model::health::{Source, Warning};
use forge_model::host::{Host, HostState, HostWorkspace};
use forge_model::ids::HostName;
use forge_model::task::Board;
use forge_model::worker::Worker;

use super::claims::ahead_of_their_homes;
use super::parts::Part;
use crate::layout::Place;
use crate::status::Presence;
use crate::wire::messages::VERSION;

const MOST_WARNINGS: usize = 20;
const WARNING_LENGTH: usize = 1_000;

pub fn of_a_host(part: &Part, boards: &[Arc<Board>], workers: &[Worker]) -> Host {
    let Part { status, layout } = part;
    let outline = status.picture.as_ref().map(|picture| &picture.outline);
    let (claimed, closed) = ahead_of_their_homes(part, boards);
    let workspace = |place: &Place| HostWorkspace {
        name: place.name.clone(),
        folder: place.own_folder.clone(),
        is_home: place.is_home,
    };
    let problem = match status.presence {
        _ if status.is_live() => None,
        Presence::Gone(_) => Some("Its pod has been deleted".into()),
        Presence::Pending => Some("Its pod is not running".into()),
        Presence::Present => status.problem.clone().or(status.copying_problem.clone()),
    };
    Host {
        name: layout.host.clone(),
        state: match outline {
            _ if status.is_live() => HostState::Live,
            Some(_) => HostState::Stale,
            None => HostState::Unreachable,
        },
        version: status.version.clone(),
        workers: outline.map(|_| workers.iter().filter(|worker| worker.host == layout.host).count()),
        max_workers: outline.map(|outline| outline.max_workers),
        as_of: status.as_of.filter(|_| !status.is_live()),
        problem,
        // A pod that is starting is no trouble, unless it was running before.
        is_connecting: status.is_connecting() || (status.presence == Presence::Pending && status.problem.is_none()),
        is_gone: part.is_gone(),
        agents: outline.map(|outline| outline.agents.clone()).unwrap_or_default(),
        workspaces: layout.places.iter().map(workspace).collect(),
        claimed,
        closed,
    }
}

/// For a group of pods, given whether its cluster has listed them. It has no row while its pods have theirs.
pub fn of_a_group(name: &HostName, listed: Option<&Result<(), String>>, has_pods: bool) -> Option<Host> {
    let host = Host::named(name.clone());
    match listed {
        None => Some(Host { is_connecting: true, ..host }),
        Some(Err(problem)) => Some(Host { problem: Some(problem.clone()), ..host }),
        Some(Ok(())) => (!has_pods).then_some(Host { state: HostState::Live, workers: Some(0), ..host }),
    }
}

pub fn warnings(Part { status, layout }: &Part) -> Vec<Warning> {
    let host = &layout.host;
    let Some(picture) = status.picture.as_ref().filter(|_| status.is_live()) else { return Vec::new() };
    let under_its_name = |own: &Warning| Warning {
        source: own.source,
        message: format!("On {host}: {}", shorten(&own.message, WARNING_LENGTH)),
        file: own.file.as_ref().map(|file| host.place(&shorten(file, WARNING_LENGTH))),
        line: own.line,
    };
    // Nobody reads a clone's tasks.
    let is_of_a_clone = |own: &Warning| {
        let mut clones = layout.places.iter().filter(|place| !place.is_home);
        let file = own.file.as_deref().filter(|_| own.source == Source::Tasks);
        file.is_some_and(|file| clones.any(|place| Path::new(file).starts_with(&place.own_folder)))
    };
    let wanted = picture.outline.warnings.iter().filter(|own| !is_of_a_clone(own));
    let mut all: Vec<Warning> = wanted.take(MOST_WARNINGS).map(under_its_name).collect();
    if let Some(lead) = status.clock_lead {
        let how = format!("{} {}", duration(lead.unsigned_abs()), if lead > 0 { "ahead of" } else { "behind" });
        let message = format!(
            "The clock of {host} is {how} this machine's, so its times and the days of its spend are off by that"
        );
        all.push(Warning::new(Source::Config, message));
    }
    if let Some(version) = status.version.as_ref().filter(|version| *version != VERSION) {
        all.push(Warning::new(Source::Config, format!("{host} has FORGE {version}, and this machine has {VERSION}")));
    }
    if let Some(cause) = &status.copying_problem {
        all.push(Warning::new(Source::Costs, format!("The latest spend and activity of {host} are missing: {cause}")));
    }
    all
}
