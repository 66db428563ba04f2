//! `forge hosts`

use std::path::PathBuf;

use anyhow::bail;
use forge_host::files;
use forge_hub::listings::{self, HostListing};
use forge_model::Timestamp;
use forge_model::action::{AuditEntry, Report, Via};
use forge_model::format::{or_unknown, printable, span};
use forge_model::host::Host;
use forge_model::live::Topic;
use forge_model::planning::PLANNING_VARIABLE;
use forge_model::run::RUN_VARIABLE;
use forge_remote::{Hosts, Installation, try_host};
use forge_settings::{Config, Environment, HostEntry, HostSetting, Pods};
use forge_store::Store;

use crate::Folders;
use crate::output::Column::{Elastic, Number, Text};
use crate::output::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON for programs
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Test the connection to a machine, and add it
    Add(Box<Adding>),
    /// Remove a host that `add` has added; what it has spent stays in the totals
    Remove { name: String },
    /// Upload FORGE to an SSH host
    Install {
        name: String,
        /// A FORGE that was built for that host's system [default: this program]
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("way").args(["destination", "ssh", "selector", "command"]))]
struct Adding {
    /// What to call it
    name: String,
    /// As `ssh` takes it, such as me@big.example [default: its name]
    destination: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "DESTINATION", allow_hyphen_values = true)]
    ssh: Option<String>,
    /// For Kubernetes, the labels of the pods, such as app=forge-worker
    #[arg(long, value_name = "LABELS")]
    selector: Option<String>,
    /// [default: kubectl's own]
    #[arg(long, value_name = "NAME", requires = "selector")]
    context: Option<String>,
    /// [default: the context's]
    #[arg(long, value_name = "NAME", requires = "selector")]
    namespace: Option<String>,
    /// [default: each pod's usual one]
    #[arg(long, value_name = "NAME", requires = "selector")]
    container: Option<String>,
    /// FORGE's path there [default: in ~/.local/bin, or on the PATH]
    #[arg(long, value_name = "PATH")]
    forge: Option<String>,
    /// A folder of projects there; repeat it for each [default: those in its own settings]
    #[arg(long, value_name = "DIR")]
    workspace: Vec<PathBuf>,
    /// Any other command that ends up running `forge peer`
    #[arg(last = true)]
    command: Vec<String>,
}

pub async fn run(Arguments { command, json }: Arguments) -> anyhow::Result<()> {
    let format = Format { json };
    let Some(command) = command else {
        let session = Folders::default().options()?.look(&[Topic::Tasks, Topic::Workers]).await?;
        let listing = listings::host_listing(&session).await;
        session.close().await;
        return Ok(format.print(&listing, &listing.warnings, table)?);
    };
    let environment = Environment::of_this_process()?;
    if [RUN_VARIABLE, PLANNING_VARIABLE].iter().any(|name| environment.variables.get(name).is_some()) {
        bail!("Only a person does that, and this is a run's agent or a planner");
    }
    let config = Config::load(&environment)?;
    let (title, report) = match command {
        Command::Add(adding) => (format!("Add the host {}", adding.name), add(&environment, &config, *adding).await?),
        Command::Remove { name } => (format!("Remove the host {name}"), remove(&environment, &config, &name)?),
        Command::Install { name, from, yes } => {
            let own = PathBuf::from(environment.own_path());
            let setting = find(&config, &name)?;
            let installation = Installation::plan(setting, &own, from.as_deref(), &environment.variables).await?;
            if !yes && !output::is_confirmed(&installation.step())? {
                bail!("{}: nothing was uploaded; --yes confirms it", installation.step());
            }
            let report = match installation.carry_out(&environment.variables).await {
                Ok(answer) => done(format!("Installed FORGE on {}. {answer}", setting.name)),
                Err(refusal) => refusal.into(),
            };
            (installation.step(), report)
        }
    };
    format.conclude(audited(&environment, title, report).await).map(drop)
}

fn done(line: String) -> Report {
    Report { done: vec![line], ..Report::default() }
}

fn find<'a>(config: &'a Config, name: &str) -> anyhow::Result<&'a HostSetting> {
    let Some(setting) = config.hosts.iter().find(|setting| setting.name.is_meant_by(name)) else {
        bail!("There is no host {name}; `forge hosts` lists them, and `forge hosts add` adds one");
    };
    Ok(setting)
}

impl Adding {
    fn into_entry(self, environment: &Environment) -> HostEntry {
        let Self { name, destination, ssh, selector, context, namespace, container, forge, workspace, command } = self;
        let kubectl = selector.map(|selector| Pods { context, namespace, selector, container });
        let command = (!command.is_empty()).then_some(command);
        let is_by_ssh = kubectl.is_none() && command.is_none();
        // The shell has put this machine's home in place of a `~`.
        let from_home = |path: PathBuf| {
            path.strip_prefix(&environment.home).map_or(path.clone(), |rest| PathBuf::from("~").join(rest))
        };
        let in_its_terms = |path| if command.is_none() { from_home(path) } else { path };
        HostEntry {
            ssh: ssh.or(destination).or(is_by_ssh.then(|| name.clone())),
            forge: forge.map(|path| if is_by_ssh { from_home(path.into()).display().to_string() } else { path }),
            workspaces: (!workspace.is_empty()).then(|| workspace.into_iter().map(in_its_terms).collect()),
            name,
            kubectl,
            command,
        }
    }
}

/// A host that lacks only FORGE is added, so that `install` knows it.
async fn add(environment: &Environment, config: &Config, adding: Adding) -> anyhow::Result<Report> {
    let entry = adding.into_entry(environment);
    let setting = HostSetting::try_from(entry.clone())?;
    let name = &setting.name;
    if find(config, name.as_str()).is_ok_and(|known| *known != setting) {
        bail!("There is another host named {name}; remove that first");
    }
    let report = match try_host(&setting, &environment.variables).await {
        Ok(answer) => done(format!("Added {name}. {answer}")),
        Err(failure) if failure.needs_forge && entry.ssh.is_some() => {
            Report { cautions: vec![failure.sentence], ..done(format!("Added {name}")) }
        }
        Err(failure) => bail!("{name} was not added. {}", failure.sentence),
    };
    if find(config, name.as_str()).is_err() {
        change(environment, |entries| entries.push(entry))?;
    }
    Ok(report)
}

fn remove(environment: &Environment, config: &Config, name: &str) -> anyhow::Result<Report> {
    let name = &find(config, name)?.name;
    change(environment, |entries| entries.retain(|entry| !name.is_meant_by(&entry.name)))?;
    if find(&Config::load(environment)?, name.as_str()).is_ok() {
        bail!("{name} is in {}, which FORGE never changes; take it out there", environment.config_file().display());
    }
    let left = Hosts::forget_removed(environment, name).err();
    Ok(Report {
        cautions: left
            .map(|error| format!("What was last heard of it stays: {}", files::describe(&error)))
            .into_iter()
            .collect(),
        ..done(format!(
            "Removed {name}. Its workers go on and keep their tasks, and its runs pause before their next attempt"
        ))
    })
}

fn change(environment: &Environment, edit: impl FnOnce(&mut Vec<HostEntry>)) -> anyhow::Result<()> {
    let changed = environment.change_added_hosts(edit);
    changed
        .or_else(|error| bail!("{} cannot be changed: {}", environment.hosts_file().display(), files::describe(&error)))
}

async fn audited(environment: &Environment, title: String, mut report: Report) -> Report {
    let entry = AuditEntry {
        id: format!("hosts-{:016x}", fastrand::u64(..)).into(),
        at: Timestamp::now(),
        by: environment.actor(),
        via: Via::CommandLine,
        title,
        steps: Vec::new(),
        outcome: report.outcome(),
        result: report.lines(),
    };
    let store = Store::at(environment.database_file());
    report
        .cautions
        .extend(store.add_to_audit_log(&entry).await.err().map(|cause| format!("It is not in the audit log: {cause}")));
    store.close().await;
    report
}

fn table(listing: &HostListing) -> String {
    if listing.hosts.is_empty() {
        return "There are no other hosts. Add one with `forge hosts add NAME me@machine`.".into();
    }
    let row = |host: &Host| {
        let age = host.as_of.map(|at| format!(" for {}", span(at, Timestamp::now()))).unwrap_or_default();
        let of = host.max_workers.map(|most| format!(" of {most}")).unwrap_or_default();
        let workspaces =
            host.workspaces.iter().map(|one| format!("{}{}", one.name, if one.is_home { " (home)" } else { "" }));
        [
            host.name.to_string(),
            format!("{}{age}", host.state),
            or_unknown(host.version.as_ref()),
            or_unknown(host.workers) + &of,
            workspaces.collect::<Vec<_>>().join(", "),
        ]
    };
    let columns = [Text("HOST"), Text("STATE"), Text("VERSION"), Number("WORKERS"), Elastic("WORKSPACES")];
    // Below the table, which would cut them short.
    let problems =
        listing.hosts.iter().filter_map(|host| Some(format!("\n{}: {}", host.name, printable(host.problem.as_ref()?))));
    output::table(columns, listing.hosts.iter().map(row)) + &problems.collect::<String>()
}
