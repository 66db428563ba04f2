//! The settings with one value that the page offers. Each has the key that it has in `config.yaml`.

use forge_agents::launch;
use forge_model::chat::ProviderKind;
use forge_model::run::{Land, Limits, Permissions, RunSettings};
use forge_model::settings::Input::{self, Number, Secret, Switch, Text};
use forge_model::settings::Section;
use forge_model::spend::Allowances;
use forge_model::task::Scoring;
use serde_json::{Value, from_value, json};

use super::fields::{Field, one_of};
use crate::file::File;
use crate::schedule::ScheduleSection;

type Setter = fn(&mut File, Value) -> serde_json::Result<()>;

pub struct Single {
    pub section: Section,
    pub field: Field,
    setter: Setter,
}

impl Single {
    /// The text is read as that key's is in `config.yaml`, and so has the same mistakes.
    pub fn set(&self, file: &mut File, text: &str) -> serde_json::Result<()> {
        let value = if self.field.input == Switch { text.parse()? } else { text.into() };
        (self.setter)(file, value)
    }

    fn usually(self, usual: impl ToString) -> Self {
        Self { field: self.field.usually(usual), ..self }
    }

    fn hint(self, hint: &'static str) -> Self {
        Self { field: self.field.hint(hint), ..self }
    }
}

/// Its key is its path in [`File`], so the two cannot differ.
macro_rules! single {
    ($section:ident, $first:ident $(.$inner:ident)+, $label:literal, $input:expr) => {
        Single {
            section: Section::$section,
            field: Field::new(concat!(stringify!($first) $(, ".", stringify!($inner))+), $label, $input),
            setter: |file, value| {
                file.$first$(.get_or_insert_default().$inner)+ = Some(from_value(value)?);
                Ok(())
            },
        }
    };
}

pub fn all() -> impl Iterator<Item = Single> {
    [alerts(), budgets(), runs(), chat(), score()].into_iter().flatten()
}

fn alerts() -> Vec<Single> {
    let report_time: Setter = |file, at| {
        let report = &mut file.alerts.get_or_insert_default().report;
        *report = Some(from_value::<ScheduleSection>(json!({"at": at}))?.on_the_days_of(report.take()));
        Ok(())
    };
    let report = Field::new("alerts.report.at", "Send a report at", Text);
    vec![
        single!(Alerts, alerts.link, "Address of FORGE", Text)
            .usually("The one that it listens on")
            .hint("As your phone reaches it. Alerts link to it, and their buttons call it."),
        single!(Alerts, alerts.delay_seconds, "Delay, in seconds", Number)
            .usually(10)
            .hint("Someone at the desk has this long to deal with an item first."),
        single!(Alerts, alerts.ntfy_answers, "Answer prompts from ntfy", Switch).usually(false).hint(
            "This sends each prompt, with its command, to the ntfy server. Anyone who can read the topic sees it, \
             and can answer it if they can reach FORGE.",
        ),
        single!(Alerts, alerts.ntfy_server, "ntfy server", Text)
            .usually("https://ntfy.sh")
            .hint("The Alerts page makes people's topics there."),
        single!(Alerts, alerts.ntfy_token, "ntfy token", Secret).hint("For a server that wants one."),
        single!(Alerts, alerts.ntfy, "ntfy topic", Secret).hint("The whole address of one that you have already."),
        single!(Alerts, alerts.slack, "Slack", Secret).hint("The address of an incoming webhook."),
        single!(Alerts, alerts.discord, "Discord", Secret).hint("The address of a channel's webhook."),
        single!(Alerts, alerts.webhook, "Your own webhook", Secret).hint("It gets each alert as JSON."),
        Single { section: Section::Alerts, field: report, setter: report_time }
            .usually("Never")
            .hint("Such as 09:00, on the server's clock. It goes to the four above."),
        single!(Alerts, alerts.run_reports, "Report epics' runs and the queue", Switch).usually(true),
    ]
}

fn budgets() -> Vec<Single> {
    let usual = Allowances::default();
    vec![
        single!(Budgets, cost_tracking.daily_budget_usd, "Daily budget, in dollars", Number).usually("None"),
        single!(Budgets, cost_tracking.monthly_budget_usd, "Monthly budget, in dollars", Number).usually("None"),
        single!(Budgets, cost_tracking.bead_budget_usd, "Budget for each task, in dollars", Number).usually("None"),
        single!(Budgets, cost_tracking.budget_warning_threshold, "Warn at, in percent", Number)
            .usually(usual.thresholds.warning),
        single!(Budgets, cost_tracking.budget_critical_threshold, "Warn again at, in percent", Number)
            .usually(usual.thresholds.critical),
        single!(Budgets, cost_tracking.runaway_usd, "Runaway spend, in dollars", Number)
            .usually(usual.runaway)
            .hint("The least that a worker must spend with no progress to be reported."),
    ]
}

fn runs() -> Vec<Single> {
    let agents = || Input::Choice(launch::all().map(|(agent, _)| agent.to_string()).collect());
    vec![
        single!(Runs, runs.agent, "Agent", agents()).usually("The first that is installed"),
        single!(Runs, runs.model, "Model", Text).usually("The agent's own"),
        single!(Runs, runs.stronger_model, "Stronger model", Text).hint("For when attempts keep failing."),
        single!(Runs, runs.setup, "Set-up command", Text).hint("Such as npm ci. A workspace can have its own."),
        single!(Runs, runs.check, "Check command", Text).hint("Such as npm test. A workspace can have its own."),
        single!(Runs, runs.permissions, "Permissions", one_of::<Permissions>())
            .usually(Permissions::default())
            .hint("With all, the agent runs any command without asking."),
        single!(Runs, runs.land, "Land by", one_of::<Land>()).usually(Land::default()),
        single!(Runs, runs.reviewer, "Second agent, to review", agents()).usually("None"),
        single!(Runs, runs.max_attempts, "Attempts", Number).usually(RunSettings::USUAL_ATTEMPTS),
        single!(Runs, runs.budget_usd, "Budget for a run, in dollars", Number)
            .usually(format!("{} for each task", RunSettings::USUAL_BUDGET))
            .hint("0 takes the cap away."),
        single!(Runs, runs.attempt_usd, "Budget for an attempt, in dollars", Number).usually("None"),
        single!(Runs, runs.deadline_seconds, "Deadline for an attempt, in seconds", Number)
            .usually(Limits::default().deadline_seconds),
        single!(Runs, workers.max_workers, "Most workers at once", Number).usually(10),
    ]
}

fn chat() -> Vec<Single> {
    vec![
        single!(Chat, chat.provider, "Provider", one_of::<ProviderKind>()).usually("Detected"),
        single!(Chat, chat.model, "Model", Text),
        single!(Chat, chat.base_url, "Address of the API", Text).hint("Such as http://127.0.0.1:11434/v1."),
        single!(Chat, chat.api_key_env, "Variable that holds the key", Text)
            .hint("Its name, such as OPENAI_API_KEY. FORGE keeps no key itself."),
    ]
}

fn score() -> Vec<Single> {
    let usual = Scoring::default().weights;
    vec![
        single!(Score, task_value_scoring.weights.priority, "Priority", Number).usually(usual.priority),
        single!(Score, task_value_scoring.weights.blockers, "Tasks that it blocks", Number).usually(usual.blockers),
        single!(Score, task_value_scoring.weights.age, "Age", Number).usually(usual.age),
        single!(Score, task_value_scoring.weights.labels, "Urgent labels", Number).usually(usual.labels),
    ]
}
