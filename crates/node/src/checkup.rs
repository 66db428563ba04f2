//! What `forge doctor` finds on this machine.

use std::path::{Path, PathBuf};

use forge_agents::{Home, launch, programs};
use forge_model::format::{counted, list};
use forge_model::health::{Check, Freshness, Source, Verdict};
use forge_model::ids::HostName;
use forge_model::peer::Observed;
use forge_model::run::Land;
use forge_model::settings::Section;
use forge_model::worker::{Account, Agent, Certainty};
use forge_model::workspace::Writer;
use forge_runs::{Destination, Git, find_destination};
use forge_settings::{Config, ConfigError, Environment, UnknownKey};
use forge_store::Store;
use forge_workers::launch::Script;

use crate::launchers::launchers;
use crate::machine;
use crate::workspace_settings::land_for;

/// `new-session -e` came with it.
const OLDEST_TMUX: (u32, u32) = (3, 2);

/// What does not depend on the settings. It changes nothing, but for upgrading an older `forge.db`.
pub async fn of_machine(environment: &Environment) -> Vec<Check> {
    let mut checks = vec![tmux(environment).await];
    checks.extend(programs(environment));
    checks.push(database(environment).await);
    checks
}

pub fn of_settings(environment: &Environment, config: &Config) -> Vec<Check> {
    let mut checks = settings(&environment.config_file(), config);
    let replaced = |key| format!("The Settings page's value of `{key}` is used in place of the one in config.yaml");
    checks.extend(config.replaced_keys.iter().map(|key| Verdict::Ok.on("settings", replaced(key))));
    checks.extend(scripts(environment, config));
    checks.extend(accounts(config));
    checks
}

pub fn of_broken_settings(error: ConfigError) -> Vec<Check> {
    [fatal(error.cause)].into_iter().chain(error.unknown_keys.iter().map(unknown_key)).collect()
}

/// For what keeps FORGE from starting.
pub fn fatal(cause: impl ToString) -> Check {
    Verdict::Problem.on("settings", cause).fix("Mend it, and run this again for the other checks")
}

/// For each workspace that lands by pull request. It asks that workspace's server whether it takes the token.
pub async fn of_pull_requests(environment: &Environment, observed: &Observed, config: &Config) -> Vec<Check> {
    let mut checks = Vec::new();
    for folder in
        observed.boards.iter().map(|board| &board.workspace.path).filter(|path| HostName::of_place(path).is_local())
    {
        if land_for(config, forge_tasks::locate(folder.as_ref()).as_ref()) != Land::PullRequest {
            continue;
        }
        let git = Git::at(&environment.variables, folder);
        let found = async { find_destination(&git, &git.branch().await?, &config.pull_requests).await };
        checks.push(match found.await {
            Ok(Destination { remote, access, .. }) => {
                Verdict::Ok.on("pull requests", format!("{folder}: into {} on {remote}, {access}", remote.base))
            }
            Err(cause) => Verdict::Problem
                .on("pull requests", format!("{folder}: {cause}"))
                .fix("Mend that, or give the workspace `land: merge`; see docs/pull-requests.md"),
        });
    }
    checks
}

pub fn of_observed(observed: &Observed, config: &Config) -> Vec<Check> {
    let mut checks = workspaces(observed);
    checks.extend(workers(observed, config));
    checks
}

/// Those that the Settings page shows beside one section.
pub(crate) async fn of_section(
    section: Section,
    environment: &Environment,
    observed: &Observed,
    config: &Config,
) -> Vec<Check> {
    match section {
        Section::Workspaces => workspaces(observed),
        Section::Accounts => accounts(config),
        Section::Runs => [programs(environment), of_pull_requests(environment, observed, config).await].concat(),
        Section::Doctor => {
            let of_pull_requests = of_pull_requests(environment, observed, config).await;
            let machine = of_machine(environment).await;
            [machine, of_settings(environment, config), of_observed(observed, config), of_pull_requests].concat()
        }
        _ => Vec::new(),
    }
}

fn settings(file: &Path, config: &Config) -> Vec<Check> {
    let unused = |warning| Verdict::Problem.on("settings", warning).fix("Mend or remove that file");
    let keys = config.unknown_keys.iter().map(unknown_key);
    let faults: Vec<Check> = keys.chain(config.spending.problems.iter().map(unused)).collect();
    if !faults.is_empty() {
        return faults;
    }
    vec![match file.exists() {
        true => Verdict::Ok.on("settings", file.display()),
        false => Verdict::Ok
            .on("settings", format!("There is no {}, so the Settings page and the defaults hold", file.display())),
    }]
}

fn unknown_key(key: &UnknownKey) -> Check {
    let verdict = if key.is_foreign { Verdict::Warning } else { Verdict::Problem };
    verdict.on("settings", &key.warning).fix("Rename or remove it; as it is, it sets nothing")
}

async fn tmux(environment: &Environment) -> Check {
    let install = "Install tmux 3.2 or later, as with `apt install tmux` or `brew install tmux`";
    let version = match machine::tmux(environment).run(["-V"]).await {
        Ok(version) => version.trim().to_owned(),
        Err(cause) => return Verdict::Problem.on("tmux", cause).fix(install),
    };
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    if numbers.next().zip(numbers.next()).is_some_and(|found| found < OLDEST_TMUX) {
        return Verdict::Problem.on("tmux", format!("{version} is too old")).fix(install);
    }
    let server = environment.tmux_socket().map_or("the default server".into(), |socket| socket.display().to_string());
    Verdict::Ok.on("tmux", format!("{version}, on {server}"))
}

/// Only where an agent has several.
fn accounts(config: &Config) -> Vec<Check> {
    let check = |account: &Account| {
        let subject = format!("account {}", config.accounts.label(account)?);
        let is_listed = config.account_settings.iter().any(|setting| setting.name == account.name);
        Some(match account.homes.iter().find(|home| home.is_dir()) {
            Some(home) => Verdict::Ok.on(subject, format!("{}, in {}", account.agent.title(), home.display())),
            None if is_listed => Verdict::Warning
                .on(subject, format!("There is no {}", account.homes.first()?.display()))
                .fix("Mend its `folder` in config.yaml, or sign in there once"),
            None => return None,
        })
    };
    config.accounts.0.iter().filter_map(check).collect()
}

fn programs(environment: &Environment) -> Vec<Check> {
    let homes = environment.agent_homes();
    let agent = |(agent, program): (Agent, PathBuf)| {
        let Some(Home { variable, .. }) = programs::of(agent).home() else {
            return Some(Verdict::Ok.on(agent.title(), program.display()));
        };
        let home = homes.of(agent).find(|home| home.is_dir()).or(homes.of(agent).next())?;
        Some(match home.is_dir() {
            true => {
                Verdict::Ok.on(agent.title(), format!("{}, with its logs in {}", program.display(), home.display()))
            }
            false => Verdict::Warning
                .on(agent.title(), format!("{}, but there is no {}", program.display(), home.display()))
                .fix(format!("Run it once; if it keeps its logs elsewhere, give FORGE the same {variable}")),
        })
    };
    let mut checks: Vec<Check> = environment.installed_agents().into_iter().filter_map(agent).collect();
    if checks.is_empty() {
        let none = Verdict::Warning.on("agents", launch::none_is_installed());
        checks.push(none.fix("Install one to start workers from FORGE; it finds running ones all the same"));
    }
    let tracker = |name| Some(Verdict::Ok.on(name, environment.variables.find(name)?.display()));
    let trackers: Vec<Check> = ["bd", "br"].into_iter().filter_map(tracker).collect();
    if trackers.is_empty() {
        checks.push(
            Verdict::Ok.on("trackers", "Neither bd nor br is on PATH, so beads are read-only; cards need neither"),
        );
    }
    checks.extend(trackers);
    checks
}

async fn database(environment: &Environment) -> Check {
    let file = environment.database_file();
    let store = Store::at(file.clone());
    if !store.exists() {
        return Verdict::Ok.on("database", format!("{} is created on first use", file.display()));
    }
    let outcome = store.feed_length().await;
    store.close().await;
    match outcome {
        Ok(_) => Verdict::Ok.on("database", file.display()),
        Err(cause) => Verdict::Problem
            .on("database", cause)
            .fix(format!("Keep a copy of {}; without it FORGE starts an empty one", file.display())),
    }
}

fn scripts(environment: &Environment, config: &Config) -> impl Iterator<Item = Check> {
    let custom = launchers(environment, config).into_iter().filter(|launcher| launcher.agent.is_none());
    custom.map(|launcher| match Script::at(&launcher.program) {
        Ok(_) => Verdict::Ok.on("launcher", format!("{} is {}", launcher.name, launcher.program.display())),
        Err(cause) => {
            Verdict::Problem.on("launcher", cause).fix(format!("Mend or remove the launcher {}", launcher.name))
        }
    })
}

fn workspaces(observed: &Observed) -> Vec<Check> {
    let describe = |board: &std::sync::Arc<forge_model::task::Board>| {
        let workspace = &board.workspace;
        let found = format!("{}: {} on {}", workspace.path, counted(board.tasks().count(), "task"), workspace.tracker);
        match &workspace.writer {
            _ if workspace.freshness != Freshness::Live => Verdict::Problem
                .on("workspace", format!("{}: its current tasks cannot be read", workspace.path))
                .fix("The warning on its tasks, below, has the cause"),
            Writer::ReadOnly { reason } => {
                Verdict::Warning.on("workspace", format!("{found}, read-only because {reason}"))
            }
            Writer::Undecided => Verdict::Warning
                .on("workspace", format!("{found}, and both br and bd are installed"))
                .fix("Choose one on the page, or set its `tracker` in config.yaml"),
            _ => Verdict::Ok.on("workspace", found),
        }
    };
    let mut checks: Vec<Check> = observed.boards.iter().map(describe).collect();
    if checks.is_empty() {
        let searched: Vec<String> =
            observed.searched.iter().flat_map(|all| all.iter()).map(|one| one.display().to_string()).collect();
        let none =
            Verdict::Warning.on("workspace", format!("There are no beads or cards in {}", list(&searched, "or")));
        checks.push(none.fix("Name your projects' folder, or run `bd init` or `forge init --cards` in a project"));
    }
    let of_tasks = observed.warnings.iter().filter(|warning| warning.source == Source::Tasks);
    checks.extend(of_tasks.map(|warning| Verdict::Warning.on("tasks", warning)));
    checks
}

fn workers(observed: &Observed, config: &Config) -> Vec<Check> {
    let live = observed.places_taken(&HostName::local());
    let mut checks = vec![match observed.workers_freshness {
        Freshness::Live => {
            Verdict::Ok.on("workers", format!("{live} running, of at most {}", config.launching.max_workers))
        }
        _ => Verdict::Problem
            .on("workers", "tmux cannot be seen")
            .fix("Check that `tmux ls` answers, and FORGE_TMUX_SOCKET"),
    }];
    checks.extend(observed.fleet.warnings.iter().map(|warning| Verdict::Warning.on("workers", warning)));
    for worker in observed.workers.iter() {
        if let Some(doubt) =
            worker.conversation_evidence.as_ref().filter(|found| found.certainty == Certainty::Ambiguous)
        {
            let check = Verdict::Warning.on(&worker.name, &doubt.reason);
            checks.push(check.fix("Choose its conversation on its page, or see docs/workers.md on `forge hook`"));
        }
    }
    checks
}
