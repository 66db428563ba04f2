//! Works out a run's settings from what was asked for and from the defaults.

use forge_agents::launch::{self, USUAL_AGENT, agent_for};
use forge_model::action::{Refusal, check_words};
use forge_model::format::some_of;
use forge_model::ids::HostName;
use forge_model::metrics::Doer;
use forge_model::refuse;
use forge_model::run::{Driver, Reviewer, ReviewerChoice, RunRequest, RunSettings, Site, TierModels};
use forge_model::spend::Money;
use forge_model::worker::{Account, Agent, Tier};
use forge_settings::{Config, Environment};
use forge_tasks::Location;

use super::placing::placement_for;
use crate::launchers::agents_for_runs;
use crate::workspace_settings::{check_for, land_for, setup_for};

pub fn settings_for(
    environment: &Environment,
    config: &Config,
    request: RunRequest,
    location: Option<&Location>,
    is_epic: bool,
) -> Result<RunSettings, Refusal> {
    let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let usual = &config.running;
    let installed_here = agents_for_runs(environment, config);
    let placement = placement_for(&request, is_epic)?;
    let mut installed = if placement.admits(&HostName::local()) { installed_here.clone() } else { Vec::new() };
    let sites: Vec<&Site> = request.sites.iter().flatten().filter(|site| placement.admits(&site.host)).collect();
    installed.extend(sites.iter().flat_map(|site| &site.agents));
    let model = given(request.model);
    let wanted = model.as_deref().map(agent_for).filter(|agent| installed.contains(agent));
    let account = match (given(request.account), &request.driver) {
        (Some(_), Some(Driver::Command(_))) => refuse!("An account is for an agent, and not for a command"),
        (Some(name), Some(Driver::Agent(agent))) => {
            Some(environment.choose_account(&config.accounts, &name, Some(*agent))?)
        }
        (Some(name), None) => Some(environment.choose_account(&config.accounts, &name, None)?),
        (None, _) => None,
    };
    let wanted = account.as_ref().map(|account| account.agent).or(wanted);
    let Some(driver) = request.driver.or(wanted.or(usual.agent).or(installed.first().copied()).map(Driver::Agent))
    else {
        refuse!("{}; install one, or give a command", launch::none_is_installed());
    };
    let launch = match driver {
        Driver::Agent(agent) => launch::of(agent)?,
        Driver::Command(_) => launch::of(USUAL_AGENT)?,
    };
    let agent = match &driver {
        Driver::Agent(agent) if !installed.contains(agent) => {
            let there =
                if request.hosts.is_empty() { String::new() } else { format!(", on {}", some_of(&request.hosts)) };
            refuse!("{} is not installed, or not on PATH{there}", agent.title())
        }
        Driver::Agent(agent) => Some(*agent),
        Driver::Command(line) => check_words("command", line).map(|()| None)?,
    };
    let check = given(request.check.or_else(|| check_for(config, location)));
    let setup = given(request.setup.or_else(|| setup_for(config, location)));
    [("check", &check), ("set-up", &setup), ("model", &model)]
        .into_iter()
        .try_for_each(|(what, text)| text.iter().try_for_each(|text| check_words(what, text)))?;
    let most_workers =
        sites.iter().fold(config.launching.max_workers, |sum, site| sum.saturating_add(site.free_places));
    let most_workers = u32::try_from(most_workers).unwrap_or(u32::MAX);
    let workers = request.workers.unwrap_or(RunSettings::USUAL_WORKERS.min(most_workers));
    if !(1..=most_workers).contains(&workers) {
        refuse!("Choose from 1 to {most_workers} workers; `max_workers` in config.yaml sets that limit");
    }
    if request.max_attempts.is_some_and(|most| !(1..=100).contains(&most))
        || request.budget_usd == Some(Money::default())
    {
        refuse!("Choose from 1 to 100 attempts, and a budget of more than nothing");
    }
    // The settings' models are for the settings' agent.
    let is_usual = agent.is_none_or(|agent| Some(agent) == usual.agent.or(installed.first().copied()));
    let stronger = usual.stronger_model.clone().filter(|_| is_usual);
    let spare_accounts = spare_accounts(environment, config, &request.spare_accounts, agent)?;
    // A limit is known by the name of its account.
    let own_account = || config.accounts.of(agent?).next().cloned().filter(|_| !spare_accounts.is_empty());
    let account = account.or_else(own_account);
    let budget_usd = request.budget_usd.or(usual.budget_usd);
    let of_a_task = usual.task_budget_usd.filter(|_| budget_usd.is_none());
    let is_chosen = model.is_some() || (is_usual && (usual.model.is_some() || usual.models != TierModels::default()));
    let mut advantages = request.advantages;
    advantages.retain(|one| !is_chosen && one.doer == Doer::Model && agent.is_some() && one.agent == agent);
    Ok(RunSettings {
        advantages,
        driver,
        spare_accounts: spare_accounts.into_iter().filter(|spare| Some(spare) != account.as_ref()).collect(),
        account,
        reviewer: reviewer(request.reviewer, config, &installed_here)?,
        tier_models: None,
        stronger_models: Vec::new(),
        model: model.or(usual.model.clone().filter(|_| is_usual)),
        stronger_model: stronger.unwrap_or_else(|| launch.strongest_model().into()),
        permissions: request.permissions.unwrap_or(usual.permissions),
        check,
        setup,
        approves: request.approves,
        land: request.land.unwrap_or_else(|| land_for(config, location)),
        remote: None,
        max_attempts: request.max_attempts.unwrap_or(usual.max_attempts),
        hosts: placement,
        workers,
        budget_usd: if is_epic { budget_usd } else { budget_usd.or(of_a_task) },
        task_budget_usd: if is_epic { of_a_task } else { None },
        limits: usual.limits,
    })
}

/// It always has a budget, and goes by each task's tier unless it was given a model.
pub fn settings_for_ready(
    environment: &Environment,
    config: &Config,
    request: RunRequest,
    location: &Location,
) -> Result<RunSettings, Refusal> {
    let has_one_model = request.model.as_ref().is_some_and(|model| !model.trim().is_empty());
    let mut settings = settings_for(environment, config, request, Some(location), true)?;
    settings.budget_usd = settings.budget_usd.or(Some(RunSettings::USUAL_BUDGET));
    settings.task_budget_usd = None;
    if !has_one_model {
        settings.tier_models = Some(tier_models(environment, config, &settings)?);
        settings.model = None;
    }
    Ok(settings)
}

fn tier_models(environment: &Environment, config: &Config, settings: &RunSettings) -> Result<TierModels, Refusal> {
    let usual = &config.running;
    let (agent, is_usual) = match settings.driver {
        Driver::Agent(agent) => {
            (agent, Some(agent) == usual.agent.or(agents_for_runs(environment, config).first().copied()))
        }
        Driver::Command(_) => (USUAL_AGENT, true),
    };
    let launch = launch::of(agent)?;
    let named = |tier| usual.models.of(tier).filter(|_| is_usual).cloned();
    let cheaper = |tier| named(tier).or(settings.model.clone()).or(launch.cheaper_model(tier).map(Into::into));
    // FORGE's guess at the strongest may be weaker than the model that the settings have.
    let is_the_best = |model: &String| usual.stronger_model.is_none() && Tier::of_model(model) == Some(Tier::Premium);
    let best = settings.model.clone().filter(is_the_best).unwrap_or_else(|| settings.stronger_model.clone());
    Ok(TierModels {
        premium: named(Tier::Premium).or(Some(best)),
        standard: cheaper(Tier::Standard),
        budget: cheaper(Tier::Budget),
        free: cheaper(Tier::Free),
    })
}

/// Those that were asked for, or else the settings' that are this agent's.
fn spare_accounts(
    environment: &Environment,
    config: &Config,
    asked: &[String],
    agent: Option<Agent>,
) -> Result<Vec<Account>, Refusal> {
    let Some(agent) = agent else { return Ok(Vec::new()) };
    if !asked.is_empty() {
        return asked.iter().map(|name| environment.choose_account(&config.accounts, name, Some(agent))).collect();
    }
    let mut accounts = Vec::new();
    for name in &config.running.spare_accounts {
        accounts.push(environment.choose_account(&config.accounts, name, None)?);
    }
    accounts.retain(|account| account.agent == agent);
    Ok(accounts)
}

fn reviewer(choice: ReviewerChoice, config: &Config, installed: &[Agent]) -> Result<Option<Reviewer>, Refusal> {
    let usual = config.running.reviewer.map(Driver::Agent);
    let driver = match (choice, &usual) {
        (ReviewerChoice::Given(driver), _) => driver,
        (ReviewerChoice::AsInTheSettings, Some(driver)) => driver.clone(),
        (ReviewerChoice::AsInTheSettings, None) | (ReviewerChoice::Nobody, _) => return Ok(None),
    };
    match &driver {
        Driver::Agent(agent) if !installed.contains(agent) => {
            refuse!("{} is to review the work, but is not installed, or not on PATH", agent.title())
        }
        Driver::Agent(_) => {}
        Driver::Command(line) => check_words("reviewer's command", line)?,
    }
    // The settings' model is for the settings' reviewer.
    let model = config.running.reviewer_model.clone().filter(|_| usual.is_none_or(|usual| usual == driver));
    Ok(Some(Reviewer { driver, model }))
}
