//! The YAML form of the settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use forge_agents::screen::{LinePattern, Meaning, Sign};
use forge_costs::Prices;
use forge_costs::prices::{OwnPrice, Rates};
use forge_model::BadValue;
use forge_model::run::Land;
use forge_model::task::{Priority, Scoring, Weights};
use forge_model::worker::{Agent, NamePattern, Tier};
use forge_model::workspace::Tracker;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::accounts::{self, AccountSetting};
use crate::alerts::Address;
use crate::alerts::AlertsSection;
use crate::chat::ChatSection;
use crate::config::{Config, Launcher, Launching, WorkspaceSetting};
use crate::hosts::{self, HostEntry, HostSetting};
use crate::keys::{self, UnknownKey};
use crate::pull_requests::PullRequestsSection;
use crate::running::RunsSection;
use crate::spending::{BudgetSection, Spending};
use crate::values::{Parsed, Problem, TextOr, Within, explain, or};

/// The terminal app keeps its settings in the same file.
const OF_THE_TERMINAL_APP: [&str; 21] = [
    "auto_calibrate",
    "auto_recovery",
    "bead_dispatch",
    "calibrated_thresholds",
    "chat_backend",
    "cost_tracking.database_path",
    "cost_tracking.enabled",
    "cost_tracking.forecast_days",
    "cost_tracking.sonnet_cost_per_1k_input",
    "cost_tracking.sonnet_cost_per_1k_output",
    "dashboard.default_layout",
    "dashboard.max_fps",
    "dashboard.refresh_interval_ms",
    "dashboard.theme",
    "hotkeys",
    "log_collection",
    "notifications",
    "routing",
    "status_path",
    "theme",
    "worker_pool",
];

#[derive(Default, Deserialize, JsonSchema)]
pub struct File {
    pub workspaces: Option<Vec<TextOr<WorkspaceEntry>>>,
    pub accounts: Option<Vec<AccountEntry>>,
    #[schemars(with = "Option<Vec<HostEntry>>")]
    pub hosts: Option<Vec<HostSetting>>,
    pub workers: Option<WorkersSection>,
    pub task_value_scoring: Option<ScoringSection>,
    pub launchers: Option<BTreeMap<String, LauncherEntry>>,
    pub alerts: Option<AlertsSection>,
    pub dashboard: Option<DashboardSection>,
    pub runs: Option<RunsSection>,
    pub pull_requests: Option<PullRequestsSection>,
    pub chat: Option<ChatSection>,
    pub telemetry: Option<TelemetrySection>,
    pub cost_tracking: Option<BudgetSection>,
    pub prices: Option<BTreeMap<String, TextOr<Rates>>>,
    /// Those that were added on the page.
    #[serde(skip)]
    pub added_workspaces: Vec<WorkspaceEntry>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TelemetrySection {
    otlp_endpoint: Option<Parsed<Address>>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct DashboardSection {
    log_retention_days: Option<Parsed<Within<0, 36_500>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceEntry {
    path: PathBuf,
    tracker: Option<Parsed<Tracker>>,
    check: Option<String>,
    setup: Option<String>,
    land: Option<Parsed<Land>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountEntry {
    name: String,
    agent: Parsed<Agent>,
    folder: PathBuf,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct WorkersSection {
    pub patterns: Option<Vec<TextOr<PatternEntry>>>,
    pub screens: Option<Vec<SignEntry>>,
    pub max_workers: Option<Parsed<Within<0, 100_000>>>,
    pub default_model: Option<String>,
    pub launch_timeout_seconds: Option<Parsed<Within<1, 600>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignEntry {
    agent: Parsed<Agent>,
    means: Parsed<Meaning>,
    line: Parsed<LinePattern>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PatternEntry {
    pattern: String,
    agent: Option<Parsed<Agent>>,
    model: Option<String>,
    tier: Option<Parsed<Tier>>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct ScoringSection {
    pub weights: Option<WeightsSection>,
    pub priority_values: Option<BTreeMap<Parsed<Priority>, Parsed<Points>>>,
    pub urgent_labels: Option<Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WeightsSection {
    pub priority: Option<Parsed<Points>>,
    pub blockers: Option<Parsed<Points>>,
    pub age: Option<Parsed<Points>>,
    pub labels: Option<Parsed<Points>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct LauncherEntry {
    executable: Option<PathBuf>,
    models: Option<Vec<String>>,
}

pub struct Points(u8);

impl FromStr for Points {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let points = text.parse().ok().filter(|&points| points <= 100);
        points.map(Self).ok_or_else(|| BadValue::new(text, "a number of points", "a whole number from 0 to 100"))
    }
}

pub fn unknown_keys(text: &str, path: &Path) -> Vec<UnknownKey> {
    keys::unknown_keys::<File>(text, path, &OF_THE_TERMINAL_APP)
}

pub fn parse(text: &str) -> Result<File, Problem> {
    Ok(serde_saphyr::from_str::<Option<File>>(text).map_err(|error| explain(&error))?.unwrap_or_default())
}

/// Fills the defaults in, and checks what no one key shows to be wrong.
pub fn complete(file: File, listed_prices: Prices, resolve: impl Fn(&Path) -> PathBuf) -> Result<Config, Problem> {
    let workspace = |entry: TextOr<WorkspaceEntry>| match entry {
        TextOr::Text(path) => {
            WorkspaceSetting { path: resolve(Path::new(&path)), tracker: None, check: None, setup: None, land: None }
        }
        TextOr::Full(entry) => WorkspaceSetting {
            path: resolve(&entry.path),
            tracker: entry.tracker.map(|word| word.0),
            check: entry.check,
            setup: entry.setup,
            land: entry.land.map(|word| word.0),
        },
    };
    let pattern = |entry: TextOr<PatternEntry>| match entry {
        TextOr::Text(pattern) => NamePattern::new(&pattern, None, None, None),
        TextOr::Full(PatternEntry { pattern, agent, model, tier }) => {
            NamePattern::new(&pattern, agent.map(|word| word.0), model, tier.map(|word| word.0))
        }
    };
    let sign = |entry: SignEntry| Sign { agent: entry.agent.0, meaning: entry.means.0, pattern: entry.line.0 };
    let price = |(name, entry): (String, TextOr<Rates>)| match entry {
        TextOr::Text(model) => (name, OwnPrice::StandsFor(model)),
        TextOr::Full(rates) => (name, OwnPrice::Rates(rates)),
    };
    let account = |AccountEntry { name, agent, folder }| AccountSetting {
        name: name.into(),
        agent: agent.0,
        folder: resolve(&folder),
    };
    let account_settings: Vec<_> = file.accounts.into_iter().flatten().map(account).collect();
    accounts::check(&account_settings).map_err(|message| Problem { message, line: None })?;
    let hosts = file.hosts.unwrap_or_default();
    hosts::check_names(&hosts).map_err(|message| Problem { message, line: None })?;
    let workers = file.workers.unwrap_or_default();
    let patterns = workers.patterns.into_iter().flatten().map(pattern);
    Ok(Config {
        workspaces: file.workspaces.into_iter().flatten().map(workspace).collect(),
        added_workspaces: file.added_workspaces.into_iter().map(TextOr::Full).map(workspace).collect(),
        account_settings,
        accounts: Default::default(),
        hosts,
        scoring: scoring(file.task_value_scoring.unwrap_or_default()),
        patterns: patterns.chain(NamePattern::built_in()).collect(),
        screen_signs: workers.screens.into_iter().flatten().map(sign).collect(),
        launching: Launching {
            max_workers: or(workers.max_workers, 10) as usize,
            // The terminal app's short name.
            default_model: workers
                .default_model
                .map_or("sonnet".into(), |model| if model == "glm" { "glm-4.7".into() } else { model }),
            deadline: Duration::from_secs(or(workers.launch_timeout_seconds, 30).into()),
            launchers: launchers(file.launchers.unwrap_or_default(), &resolve),
        },
        alerts: file.alerts.unwrap_or_default().try_into()?,
        spending: Spending::new(
            file.cost_tracking.unwrap_or_default(),
            file.prices.into_iter().flatten().map(price),
            listed_prices,
        )?,
        running: file.runs.unwrap_or_default().into(),
        otlp_endpoint: file.telemetry.and_then(|section| Some(section.otlp_endpoint?.0)),
        pull_requests: file.pull_requests.unwrap_or_default().into_settings(&resolve),
        chat: file.chat.unwrap_or_default().try_into()?,
        feed_life: match or(file.dashboard.unwrap_or_default().log_retention_days, 7) {
            0 => Duration::MAX,
            days => Duration::from_hours(24) * days,
        },
        unknown_keys: Vec::new(),
        replaced_keys: Vec::new(),
    })
}

fn launchers(entries: BTreeMap<String, LauncherEntry>, resolve: impl Fn(&Path) -> PathBuf) -> Vec<Launcher> {
    let launcher = |(name, entry): (String, LauncherEntry)| {
        Some(Launcher {
            name,
            agent: None,
            program: resolve(&entry.executable?),
            models: entry.models.unwrap_or_default(),
        })
    };
    entries.into_iter().filter_map(launcher).collect()
}

fn scoring(section: ScoringSection) -> Scoring {
    let defaults = Scoring::default();
    let given = section.weights.unwrap_or_default();
    let or = |points: Option<Parsed<Points>>, default| points.map_or(default, |Parsed(Points(points))| points);
    let mut priority_values = defaults.priority_values;
    for (Parsed(priority), Parsed(Points(points))) in section.priority_values.into_iter().flatten() {
        priority_values[usize::from(priority.number())] = points.into();
    }
    Scoring {
        weights: Weights {
            priority: or(given.priority, defaults.weights.priority),
            blockers: or(given.blockers, defaults.weights.blockers),
            age: or(given.age, defaults.weights.age),
            labels: or(given.labels, defaults.weights.labels),
        },
        priority_values,
        urgent_labels: section.urgent_labels.unwrap_or(defaults.urgent_labels),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Config, String> {
        parse(text)
            .and_then(|file| complete(file, Prices::built_in().clone(), |path| Path::new("/base").join(path)))
            .map_err(|problem| format!("{}: {}", problem.line.unwrap(), problem.message))
    }

    #[test]
    fn an_empty_file_and_the_terminal_apps_file_give_the_defaults() {
        let terminal_app = "dashboard:\n  max_fps: 60\nworkers:\n  max_workers: 10\nchat_backend:\n  command: claude\n";
        for text in ["# nothing yet\n", "workspaces:\ntask_value_scoring:\n", terminal_app] {
            assert_eq!(read(text), read(""), "{text}");
        }
        assert_eq!(read("").unwrap().scoring, Scoring::default());
    }

    #[test]
    fn the_documented_example_is_read() {
        let manual = include_str!("../../../docs/configuration.md");
        let example = manual.split("```yaml").nth(1).unwrap().split("```").next().unwrap();
        assert_eq!(unknown_keys(example, Path::new("config.yaml")), []);
        let config = read(example).unwrap();
        assert_eq!(
            config.workspaces.iter().map(|setting| setting.tracker).collect::<Vec<_>>(),
            [None, Some(Tracker::Bd)]
        );
        assert!(config.patterns[0].matches("agent-7"));
        assert_eq!((config.patterns[1].agent, config.patterns[1].tier), (Some(Agent::Codex), Some(Tier::Standard)));
        assert_eq!(config.scoring, Scoring::default());
    }

    #[test]
    fn scoring_settings_override_only_what_they_name() {
        let text = "task_value_scoring:\r\n  weights: {age: 0}\r\n  priority_values: {P4: 1, 3: \"2\"}\r\n  urgent_labels: [fire]\r\n";
        let scoring = read(text).unwrap().scoring;
        assert_eq!(scoring.weights, Weights { age: 0, ..Scoring::default().weights });
        assert_eq!((scoring.priority_values, scoring.urgent_labels), ([40, 30, 20, 2, 1], vec!["fire".into()]));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let mistakes = [
            (
                "workspaces:\n  - path: a\n    tracker: jira\n",
                r#"3: "jira" is not a tracker; use br, bd, bead-rs or cards"#,
            ),
            (
                "task_value_scoring:\n  weights:\n    age: 0.2\n",
                r#"3: "0.2" is not a number of points; use a whole number from 0 to 100"#,
            ),
        ];
        for (text, expected) in mistakes {
            assert_eq!(read(text).unwrap_err(), expected);
        }
        assert!(
            read("task_value_scoring:\n  weights:\n    agee: 2\n").unwrap_err().starts_with("3: unknown field `agee`")
        );
    }
}
