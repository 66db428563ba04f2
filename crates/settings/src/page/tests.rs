use forge_model::action::Refusal;
use forge_model::settings::{Origin, Section, SettingsChange, Values};
use forge_testkit::Scratch;
use strum::VariantArray;

use super::{change, describe};
use crate::{Config, Environment};

const CONFIG: &str = "home/.forge/config.yaml";

struct Home {
    scratch: Scratch,
    environment: Environment,
}

fn values(pairs: &[(&str, &str)]) -> Values {
    pairs.iter().map(|&(key, text)| (key.into(), text.into())).collect()
}

impl Home {
    fn with(config: &str) -> Self {
        let scratch = Scratch::default();
        scratch.write(CONFIG, config);
        let environment = Environment::new(scratch.variables().into_iter().collect(), scratch.path("home")).unwrap();
        Self { scratch, environment }
    }

    fn set(&self, pairs: &[(&str, &str)]) -> Result<String, Refusal> {
        change(&SettingsChange::Set(values(pairs)), &self.environment).map(|wording| wording.done)
    }

    fn add(&self, section: Section, pairs: &[(&str, &str)]) -> Result<String, Refusal> {
        let put = SettingsChange::Put { section, replaces: None, values: values(pairs) };
        change(&put, &self.environment).map(|wording| wording.done)
    }

    fn config(&self) -> Config {
        Config::load(&self.environment).unwrap()
    }

    fn daily_budget(&self) -> (Option<String>, Origin) {
        let origin = describe(Section::Budgets, &self.environment).unwrap().settings.remove(0).origin;
        (self.config().spending.allowances.daily.map(|dollars| dollars.to_string()), origin)
    }
}

#[test]
fn the_later_of_the_page_and_the_file_wins_and_the_file_is_never_written() {
    const KEY: &str = "cost_tracking.daily_budget_usd";
    let text = "\u{feff}# Mine\r\ncost_tracking:\r\n  daily_budget_usd: 100  # and this\r\n";
    let home = Home::with(text);
    let from_the_file = Origin::File("config.yaml".into());
    assert_eq!(home.daily_budget(), (Some("$100.00".into()), from_the_file.clone()));
    assert_eq!(home.set(&[(KEY, "")]).unwrap_err().field.as_deref(), Some(KEY));

    home.set(&[(KEY, " $50 ")]).unwrap();
    assert_eq!(home.daily_budget(), (Some("$50.00".into()), Origin::PageOverFile(Some("100".into()))));
    assert_eq!(home.config().replaced_keys, [KEY]);
    assert_eq!(std::fs::read_to_string(home.scratch.path(CONFIG)).unwrap(), text);

    home.scratch.write(CONFIG, text.replace("100", "70"));
    assert_eq!(home.daily_budget(), (Some("$70.00".into()), from_the_file.clone()));
    home.scratch.write(CONFIG, text);
    assert_eq!(home.daily_budget(), (Some("$100.00".into()), from_the_file));

    home.scratch.write(CONFIG, "runs: [oops");
    assert!(describe(Section::Budgets, &home.environment).unwrap_err().cause().contains("config.yaml:1"));
}

#[test]
fn a_mistake_names_its_field_and_saves_nothing() {
    let home = Home::with("accounts: [{name: work, agent: codex, folder: ~/.codex}]");
    let mistakes = [
        (home.set(&[("runs.model", "opus"), ("runs.max_attempts", "0")]), "runs.max_attempts", "from 1 to 100"),
        (home.set(&[("alerts.slack", "hooks.slack.com/secret")]), "alerts.slack", "http:// or https://"),
        (home.set(&[("chat.provider", "openai")]), "chat.provider", "needs a `model`"),
        (home.set(&[("runs.check", "a\nb")]), "runs.check", "one line"),
        (home.add(Section::Workspaces, &[("path", "~/gone")]), "path", "cannot be read"),
        (home.add(Section::Prices, &[("model", "m"), ("input", "1"), ("output", "-1")]), "output", "dollars"),
        (home.add(Section::Accounts, &[("name", "Work"), ("agent", "codex"), ("folder", "~")]), "name", "config.yaml"),
        (home.add(Section::Hosts, &[("name", "big"), ("ssh", "-oProxyCommand=x")]), "ssh", "not an SSH destination"),
    ];
    for (outcome, field, words) in mistakes {
        let refusal = outcome.unwrap_err();
        assert!(refusal.field.as_deref() == Some(field) && refusal.cause().contains(words), "{refusal:?}");
    }
    assert!(!home.environment.page_settings_file().exists() && !home.environment.hosts_file().exists());
}

#[test]
fn each_list_takes_an_entry_and_gives_it_back() {
    let home = Home::with("");
    let entries: [(_, &[_]); 5] = [
        (Section::Workspaces, &[("path", "~"), ("check", "make"), ("tracker", "")]),
        (Section::Subscriptions, &[("provider", "Z.ai"), ("plan", "Coding"), ("monthly_tokens", "5,000")]),
        (Section::Prices, &[("model", "local"), ("input", "0"), ("output", "1.5")]),
        (Section::Accounts, &[("name", "work"), ("agent", "codex"), ("folder", "~")]),
        (Section::Hosts, &[("name", "big"), ("ssh", "me@big.example"), ("workspaces", "~/a, ~/b")]),
    ];
    let before = home.config();
    for (section, pairs) in entries {
        home.add(section, pairs).unwrap();
        assert!(home.add(section, pairs).unwrap_err().cause().ends_with("in the list already"));
    }
    let config = home.config();
    assert_eq!(config.added_workspaces[0].check.as_deref(), Some("make"));
    assert_eq!(config.spending.subscriptions[0].quota_tokens, Some(5_000));
    assert_ne!(config.spending.prices, before.spending.prices);
    assert_eq!(config.account_settings[0].folder, home.scratch.path("home"));
    assert_eq!(config.hosts[0].workspaces.len(), 2);
    for (section, _) in entries {
        let name = describe(section, &home.environment).unwrap().list.unwrap().entries.remove(0).name;
        change(&SettingsChange::Remove { section, name }, &home.environment).unwrap();
    }
    assert_eq!(home.config(), before);
}

#[test]
fn no_secret_is_described_or_quoted() {
    let home = Home::with(
        "alerts: {ntfy: 'https://ntfy.sh/s3cret', ntfy_token: s3cret, slack: 'https://hooks.slack.com/s3cret'}
chat: {provider: anthropic, base_url: 'https://me:s3cret@api.example'}
hosts: [{name: box, command: [sshpass, -p, s3cret, ssh, box]}]",
    );
    let command = "DEPLOY_TOKEN=s3cret7Kq9ZpL2mVw8RtY4 make";
    let said = [
        home.set(&[("alerts.slack", "https://hooks.slack.com/s3cret2"), ("runs.check", command)]).unwrap(),
        home.add(Section::Workspaces, &[("path", "~"), ("setup", command)]).unwrap(),
    ];
    let sections: Vec<_> =
        Section::VARIANTS.iter().map(|&section| describe(section, &home.environment).unwrap()).collect();
    let all = format!("{said:?} {sections:?}");
    assert!(!all.contains("s3cret"), "{all}");
}
