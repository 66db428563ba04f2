//! The lists that the page adds to. An entry has the keys that it has in the user's own file.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use forge_agents::Homes;
use forge_costs::Subscription;
use forge_host::files;
use forge_model::BadValue;
use forge_model::run::Land;
use forge_model::settings::Input::{self, Number, Text};
use forge_model::settings::{Section, Values};
use forge_model::spend::Money;
use forge_model::worker::Agent;
use forge_model::workspace::Tracker;
use serde_json::{Map, Value, from_value, json};
use strum::VariantArray;

use super::fields::{Field, one_of};
use crate::environment::Environment;
use crate::file::File;
use crate::hosts::{HostEntry, Pods};
use crate::spending::{Count, RenewalDay, SubscriptionEntry};
use crate::values::TextOr;

pub struct ListForm {
    pub section: Section,
    pub noun: &'static str,
    /// The fields that tell its entries apart.
    naming: &'static [&'static str],
    pub fields: Vec<ListField>,
}

pub struct ListField {
    pub field: Field,
    pub is_required: bool,
    pub check: Check,
}

type Check = fn(&str, &Environment) -> Result<(), String>;

fn required(field: Field, check: Check) -> ListField {
    ListField { field, is_required: true, check }
}

fn optional(field: Field, check: Check) -> ListField {
    ListField { field, is_required: false, check }
}

fn anything(_: &str, _: &Environment) -> Result<(), String> {
    Ok(())
}

fn parses<T: FromStr<Err = BadValue>>(text: &str, _: &Environment) -> Result<(), String> {
    text.parse::<T>().map(drop).map_err(|cause| cause.to_string())
}

fn is_a_folder(text: &str, environment: &Environment) -> Result<(), String> {
    if !Path::new(text).is_absolute() && !Path::new(text).starts_with("~") {
        return Err("Give the whole path, which starts with / or ~".into());
    }
    let folder = environment.resolve(text.as_ref());
    std::fs::read_dir(folder)
        .map(drop)
        .map_err(|error| format!("That folder cannot be read: {}", files::describe(&error)))
}

pub fn all() -> [ListForm; 5] {
    let with_folders = Agent::VARIANTS.iter().filter(|&&agent| Homes::variable_of(agent).is_some());
    let agents = Input::Choice(with_folders.map(ToString::to_string).collect());
    let rate = |key, label| Field::new(key, label, Number);
    let workspaces = vec![
        required(
            Field::new("path", "Folder", Text).hint("A project, or a folder of projects such as ~/code."),
            is_a_folder,
        ),
        optional(Field::new("tracker", "Tracker", one_of::<Tracker>()).usually("Detected"), parses::<Tracker>),
        optional(Field::new("setup", "Set-up command", Text), anything),
        optional(Field::new("check", "Check command", Text), anything),
        optional(Field::new("land", "Land by", one_of::<Land>()).usually("As for all runs"), parses::<Land>),
    ];
    let subscriptions = vec![
        required(Field::new("provider", "Provider", Text).hint("Such as Anthropic, OpenAI or Z.ai."), anything),
        required(Field::new("plan", "Plan", Text), anything),
        optional(Field::new("account", "Account", Text).usually("All"), anything),
        optional(Field::new("monthly_cost", "Dollars a month", Number), parses::<Money>),
        optional(Field::new("monthly_tokens", "Tokens a month", Number).usually("No quota"), parses::<Count>),
        optional(Field::new("renewal_date", "Day of renewal", Number).usually(28), parses::<RenewalDay>),
    ];
    let prices = vec![
        required(Field::new("model", "Model", Text).hint("As the Costs page names it."), anything),
        required(rate("input", "Input"), parses::<Money>),
        required(rate("output", "Output"), parses::<Money>),
        optional(rate("cache_read", "Cache read").usually("As input"), parses::<Money>),
        optional(rate("cache_write_5m", "Cache write").usually("As input"), parses::<Money>),
    ];
    let accounts = vec![
        required(Field::new("name", "Name", Text), anything),
        required(Field::new("agent", "Agent", agents), parses::<Agent>),
        required(Field::new("folder", "Folder", Text).hint("The agent's own, such as ~/.claude-work."), is_a_folder),
    ];
    let hosts = vec![
        required(Field::new("name", "Name", Text), anything),
        optional(Field::new("ssh", "SSH destination", Text).hint("Such as me@big.example."), anything),
        optional(Field::new("selector", "Or pods, by their labels", Text).hint("Such as app=forge-worker."), anything),
        optional(Field::new("context", "Kubernetes context", Text), anything),
        optional(Field::new("namespace", "Kubernetes namespace", Text), anything),
        optional(
            Field::new("workspaces", "Folders there", Text)
                .usually("Its own settings")
                .hint("With commas between them."),
            anything,
        ),
    ];
    let form = |section, noun, naming, fields| ListForm { section, noun, naming, fields };
    [
        form(Section::Workspaces, "workspace", &["path"][..], workspaces),
        form(Section::Subscriptions, "subscription", &["provider", "plan", "account"], subscriptions),
        form(Section::Prices, "price", &["model"], prices),
        form(Section::Accounts, "account", &["name"], accounts),
        form(Section::Hosts, "host", &["name"], hosts),
    ]
}

pub fn of(section: Section) -> Option<ListForm> {
    all().into_iter().find(|list| list.section == section)
}

impl ListForm {
    pub fn is_naming(&self, key: &str) -> bool {
        self.naming.contains(&key)
    }

    pub fn name_of(&self, values: &Values) -> String {
        self.naming.iter().filter_map(|&key| values.get(key).map(String::as_str)).collect::<Vec<_>>().join(" ")
    }

    pub fn are_the_same(&self, one: &Values, other: &Values, environment: &Environment) -> bool {
        let [one, other] = [one, other].map(|values| self.name_of(values));
        if self.section != Section::Workspaces {
            return one.eq_ignore_ascii_case(&other);
        }
        let folder = |path: &str| files::real_path(&environment.resolve_from(&environment.forge_home, path.as_ref()));
        folder(&one) == folder(&other)
    }
}

/// Adds an entry to the settings as they were read.
pub fn add(
    section: Section,
    values: &Values,
    file: &mut File,
    subscriptions: &mut Vec<Subscription>,
) -> serde_json::Result<()> {
    match section {
        Section::Workspaces => file.added_workspaces.push(from_value(json!(values))?),
        Section::Accounts => file.accounts.get_or_insert_default().push(from_value(json!(values))?),
        Section::Subscriptions => {
            subscriptions.push(from_value::<SubscriptionEntry>(json!(values))?.into_subscription(None))
        }
        Section::Prices => {
            let rate = |(key, text): (&String, &String)| Some((key.clone(), json!(text.parse::<Money>().ok()?)));
            let rates: Map<String, Value> = values.iter().filter(|(key, _)| *key != "model").filter_map(rate).collect();
            let model = values.get("model").cloned().unwrap_or_default();
            file.prices.get_or_insert_default().insert(model, TextOr::Full(from_value(rates.into())?));
        }
        _ => {}
    }
    Ok(())
}

pub fn host_entry(values: &Values) -> HostEntry {
    let given = |key: &str| values.get(key).cloned();
    let is_of_pods = ["selector", "context", "namespace"].into_iter().any(|key| values.contains_key(key));
    let pods = || Pods {
        context: given("context"),
        namespace: given("namespace"),
        selector: given("selector").unwrap_or_default(),
        container: None,
    };
    let folders =
        |text: String| text.split(',').map(str::trim).filter(|path| !path.is_empty()).map(PathBuf::from).collect();
    HostEntry {
        name: given("name").unwrap_or_default(),
        ssh: given("ssh"),
        kubectl: is_of_pods.then(pods),
        workspaces: given("workspaces").map(folders),
        ..HostEntry::default()
    }
}
