//! The forms that start a run, resume it or send its work back.

use forge_model::action::{Action, Landing, Refusal};
use forge_model::format::counted;
use forge_model::ids::{HostName, RunId, TaskKey, WorkspaceName};
use forge_model::refuse;
use forge_model::run::line_comments::LineComment;
use forge_model::run::{
    Driver, Land, Permissions, ReadyRules, ReviewerChoice, RunChoices, RunRequest, RunSettings, Site,
};
use forge_model::spend::Money;
use leptos::task::spawn_local;

use super::inputs::{Values, account_menu, given, local_time, menu};
use crate::prelude::*;
use crate::ui::{Choice, Field};
use crate::{calls, line_comments};

const COMMAND: &str = "command";

/// What a run is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Task,
    Epic,
    ReadyTasks,
}

pub fn run_fields(workspace: WorkspaceName, subject: Subject) -> AnyView {
    let choices = RwSignal::new(None);
    spawn_local(async move { _ = choices.try_set(Some(calls::run_choices(workspace).await)) });
    let fields = move || match choices.get() {
        None => view! { <p class="muted">"Looking for agents…"</p> }.into_any(),
        Some(Err(_)) => view! { <p class="caution">"FORGE did not answer. Close this and try again."</p> }.into_any(),
        Some(Ok(choices)) => untrack(|| run_choices(choices, subject)),
    };
    fields.into_any()
}

fn line(name: &'static str, placeholder: &'static str, value: Option<String>) -> AnyView {
    view! { <input name=name placeholder=placeholder value=value autocomplete="off" autocapitalize="none" spellcheck="false" /> }.into_any()
}

/// `unset` says what holds if it is left empty.
fn budget_field(usual: Option<Money>, unset: Option<String>) -> AnyView {
    let usual = usual.map(|dollars| ((f64::from(dollars) * 100.0).ceil() / 100.0).to_string());
    view! { <Field label="Budget in dollars"><input name="budget" inputmode="decimal" autocomplete="off" value=usual placeholder=unset /></Field> }.into_any()
}

fn setup_field(setup: Option<String>) -> AnyView {
    view! { <Field label="Set-up">{line("setup", "Installs the dependencies", setup)}</Field> }.into_any()
}

/// With no usual way known, it can be left to the settings.
fn land_menu(usual: Option<Land>) -> AnyView {
    let ways = [Choice::new(Land::Merge, "Merging it here"), Choice::new(Land::PullRequest, "Opening a pull request")];
    let unset = usual.is_none().then(|| Choice::new("", "The way in the settings"));
    let chosen = usual.map(|way| way.to_string()).unwrap_or_default();
    menu("Land by", "land", unset.into_iter().chain(ways).collect(), &chosen)
}

fn check_field(check: Option<String>) -> AnyView {
    view! { <Field label="Check">{line("check", "Must pass, such as the tests", check)}</Field> }.into_any()
}

pub fn resume_fields(budget: Option<Money>, setup: Option<String>, check: Option<String>) -> AnyView {
    view! { {budget_field(budget, None)} {setup_field(setup)} {check_field(check)} }.into_any()
}

/// Comments on lines are a note by themselves.
pub fn note_fields(run: &RunId) -> AnyView {
    let comments = line_comments::unsent(run);
    let has_none = comments.is_empty();
    let comment = |LineComment { line, words }| view! { <li><code>{line.name()}</code> <p>{words}</p></li> };
    view! {
        {(!has_none).then(|| view! { <ul class="line-comments" aria-label="Comments on lines">{comments.into_iter().map(comment).collect_view()}</ul> })}
        <Field label="Note for the next attempt">
            <textarea name="text" rows=if has_none { 5 } else { 2 } required=has_none placeholder=(!has_none).then_some("Anything besides these")></textarea>
        </Field>
    }
    .into_any()
}

/// There is no field unless another machine has the project.
fn machine_menu(sites: &[Site], subject: Subject) -> Option<AnyView> {
    let anywhere = (subject != Subject::Task).then(|| Choice::new("", "Any with a free place"));
    let here = Choice::new(HostName::local(), HostName::local());
    let others = sites
        .iter()
        .map(|site| Choice::new(&site.host, format!("{} · {}", site.host, counted(site.free_places, "free place"))));
    (!sites.is_empty()).then(|| menu("Machine", "host", anywhere.into_iter().chain([here]).chain(others).collect(), ""))
}

fn run_choices(choices: RunChoices, subject: Subject) -> AnyView {
    let RunChoices {
        mut agents,
        sites,
        accounts,
        reviewer,
        permissions,
        check,
        setup,
        land,
        budget_usd,
        task_budget_usd,
    } = choices;
    let unset = match subject {
        Subject::Task => task_budget_usd.map(|most| most.to_string()),
        Subject::Epic => task_budget_usd.map(|most| format!("{most} a task")),
        Subject::ReadyTasks => Some(format!("{} in all", RunSettings::USUAL_BUDGET)),
    };
    let has_workers = subject != Subject::Task;
    let usual_model = if subject == Subject::ReadyTasks { "By priority" } else { "The default" };
    let reviewers = agents.iter().map(|agent| Choice::new(agent, agent.title()));
    let reviewers = [Choice::new("", "None")].into_iter().chain(reviewers).collect();
    let reviewer =
        menu("Reviewer", "reviewer", reviewers, &reviewer.map(|agent| agent.to_string()).unwrap_or_default());
    let has_no_reviewer = agents.is_empty();
    for agent in sites.iter().flat_map(|site| &site.agents) {
        if !agents.contains(agent) {
            agents.push(*agent);
        }
    }
    let rules = (subject == Subject::ReadyTasks).then(|| {
        view! {
            <div class="field-row">
                <Field label="Only the label">{line("label", "Any task", None)}</Field>
                <Field label="Start none after"><input name="until" type="datetime-local" /></Field>
            </div>
        }
    });
    let agent = RwSignal::new(agents.first().copied());
    let is_command = Memo::new(move |_| agent.get().is_none());
    let accounts =
        move || account_menu(accounts.iter().filter(|(own, _)| Some(*own) == agent.get()).map(|(_, name)| name));
    let drivers =
        agents.iter().map(|agent| Choice::new(agent, agent.title())).chain([Choice::new(COMMAND, "A shell command")]);
    let modes =
        vec![Choice::new(Permissions::Edits, "Edits and the check"), Choice::new(Permissions::All, "Any command")];
    view! {
        {machine_menu(&sites, subject)}
        <div class="field-row">
            <div on:change=move |event| agent.set(event_target_value(&event).parse().ok())>{menu("Agent", "agent", drivers.collect(), "")}</div>
            <div hidden=is_command><Field label="Model">{line("model", usual_model, None)}</Field></div>
        </div>
        {accounts}
        <div class="field-row">
            <div hidden=is_command>{menu("Permissions", "permissions", modes, &permissions.to_string())}</div>
            <div hidden=has_no_reviewer>{reviewer}</div>
        </div>
        <div hidden=move || !is_command.get()><Field label="Command">{line(COMMAND, "It gets the prompt on its input", None)}</Field></div>
        {setup_field(setup)}
        {check_field(check)}
        <div class="field-row">
            <div hidden=!has_workers><Field label="Workers"><input name="workers" type="number" min="1" value=has_workers.then_some(RunSettings::USUAL_WORKERS) /></Field></div>
            <Field label="Attempts"><input name="attempts" type="number" min="1" max="100" placeholder="The default" /></Field>
            {budget_field(budget_usd, unset)}
        </div>
        {rules}
        {land_menu(Some(land))}
        <label class="check"><input type="checkbox" name="approves" /> "Merge what passes, with no review"</label>
    }
    .into_any()
}

pub fn budget(value: Values<'_>) -> Result<Option<Money>, Refusal> {
    given(value, "budget").map(|text| text.parse().map_err(Refusal::new)).transpose()
}

pub fn run(task: TaskKey, value: Values<'_>) -> Result<Action, Refusal> {
    Ok(Action::Run { task, request: request(value)? })
}

pub fn run_ready(workspace: WorkspaceName, value: Values<'_>) -> Result<Action, Refusal> {
    let rules = ReadyRules { label: given(value, "label"), until: local_time(&value("until"))?, ends_when_idle: false };
    Ok(Action::RunReady { workspace, rules, request: request(value)? })
}

fn request(value: Values<'_>) -> Result<Box<RunRequest>, Refusal> {
    let driver = match (value("agent").parse(), given(value, COMMAND)) {
        (Ok(agent), _) => Driver::Agent(agent),
        (_, Some(command)) => Driver::Command(command),
        _ => refuse!("Choose an agent, or give a command"),
    };
    let request = RunRequest {
        model: given(value, "model").filter(|_| matches!(driver, Driver::Agent(_))),
        account: given(value, "account"),
        spare_accounts: Vec::new(),
        advantages: Vec::new(),
        reviewer: value("reviewer")
            .parse()
            .map_or(ReviewerChoice::Nobody, |agent| ReviewerChoice::Given(Driver::Agent(agent))),
        driver: Some(driver),
        permissions: value("permissions").parse().ok(),
        check: Some(value("check")),
        setup: Some(value("setup")),
        approves: !value("approves").is_empty(),
        land: value("land").parse().ok(),
        max_attempts: value("attempts").parse().ok(),
        workers: value("workers").parse().ok(),
        budget_usd: budget(value)?,
        hosts: given(value, "host").into_iter().map(Into::into).collect(),
        sites: None,
    };
    Ok(Box::new(request))
}

pub fn land_fields() -> AnyView {
    view! {
        <Field label="Check">{line("check", "The one in the settings", None)}</Field>
        {land_menu(None)}
        <label class="check"><input type="checkbox" name="approves" /> "Merge it if it passes, with no review"</label>
    }
    .into_any()
}

pub fn land(workspace: String, branch: String, value: Values<'_>) -> Action {
    let approves = !value("approves").is_empty();
    let land = value("land").parse().ok();
    Action::Land(Landing { workspace, branch, check: given(value, "check"), setup: None, approves, land })
}
