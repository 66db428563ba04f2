//! Decides which machine a run's agent works on.

use forge_model::action::Refusal;
use forge_model::format::some_of;
use forge_model::ids::HostName;
use forge_model::peer::Observed;
use forge_model::refuse;
use forge_model::run::{Driver, Placement, RunRequest, RunSettings, RunSpec, Site};
use forge_model::worker::Agent;
use forge_settings::{Config, Environment};

use crate::launchers::agents_for_runs;
use crate::snapshot::Snapshot;

/// A run that `starts_others` spreads them unless it is told where they are to work.
pub fn placement_for(request: &RunRequest, starts_others: bool) -> Result<Placement, Refusal> {
    let names_an_account = request.account.as_ref().is_some_and(|name| !name.trim().is_empty());
    let sites = request.sites.as_deref();
    let has_a_clone = |name: &&HostName| sites.into_iter().flatten().any(|site| site.host.is_meant_by(name.as_str()));
    let mut others = request.hosts.iter().filter(|name| !HostName::local().is_meant_by(name.as_str()));
    if let Some(name) = others.clone().find(|name| !has_a_clone(name)) {
        refuse!(
            "{name} has no clone of this project among its workspaces, or has never answered; `forge hosts` says which"
        );
    }
    Ok(match others.next() {
        Some(name) if names_an_account => {
            refuse!("An account is this machine's, and {name} signs its agents in by itself")
        }
        Some(_) => Placement::Among(request.hosts.clone()),
        None if request.hosts.is_empty() && starts_others && sites.is_some() && !names_an_account => {
            Placement::Anywhere
        }
        None => Placement::Home,
    })
}

pub fn own_site(environment: &Environment, config: &Config, observed: &Observed) -> Site {
    let host = HostName::local();
    let free_places = config.launching.max_workers.saturating_sub(observed.places_taken(&host));
    Site { host, clone: None, agents: agents_for_runs(environment, config), free_places }
}

pub fn agent_of(settings: &RunSettings) -> Option<Agent> {
    if let Driver::Agent(agent) = settings.driver { Some(agent) } else { None }
}

/// A host has its own sign-in, so no account of this machine's goes with the run.
pub fn move_to(site: &Site, spec: &mut RunSpec) {
    spec.host = site.host.clone();
    spec.clone.clone_from(&site.clone);
    if site.clone.is_some() {
        spec.settings.account = None;
        spec.settings.spare_accounts.clear();
    }
}

/// Gives a task's run its host. For a run that starts others, it gives the sites that those could have now.
pub fn place_run(
    environment: &Environment,
    snapshot: &Snapshot,
    request: &RunRequest,
    spec: &mut RunSpec,
) -> Result<Vec<Site>, Refusal> {
    let placement = spec.settings.hosts.clone();
    if placement == Placement::Home {
        return Ok(Vec::new());
    }
    let mut sites = vec![own_site(environment, &snapshot.config, snapshot)];
    sites.extend(request.sites.iter().flatten().cloned());
    let agent = agent_of(&spec.settings);
    if spec.workplace.is_some() {
        let Some(site) = placement.choose(&sites, agent, &[]) else {
            refuse!("{} has no free place, or does not answer; `forge hosts` says which", some_of(&request.hosts));
        };
        move_to(site, spec);
    }
    Ok(placement.able(&sites, agent).into_iter().cloned().collect())
}

/// The step of a plan that says where it works, unless that is only here.
pub fn placement_in_words(spec: &RunSpec, sites: &[Site]) -> Option<String> {
    if let Some(clone) = &spec.clone {
        return Some(format!(
            "Its agent, set-up and check run on {}, beside {clone}. Its work comes here, and lands here",
            spec.host
        ));
    }
    let hosts: Vec<&HostName> = sites.iter().map(|site| &site.host).collect();
    let later = if spec.settings.hosts == Placement::Anywhere { ", and any host that gets a clone" } else { "" };
    let is_spread = spec.workplace.is_none() && spec.settings.hosts != Placement::Home;
    is_spread.then(|| {
        format!("Spread them over {}{later}, where there is a free place. All work lands here", some_of(&hosts))
    })
}
