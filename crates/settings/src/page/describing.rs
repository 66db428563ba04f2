//! One section of the settings as the page shows it, with no secret in it.

use forge_model::action::Refusal;
use forge_model::settings::{Entry, Input, List, Origin, Section, SectionView, Setting, Values};
use forge_secrets::mask;
use url::Url;

use super::entries::own_entries;
use crate::config::Config;
use crate::environment::Environment;
use crate::page_file::fields::Field;
use crate::page_file::lists::{self, ListForm};
use crate::page_file::written::Written;
use crate::page_file::{PageSettings, singles};
use forge_model::refuse;

pub fn describe(section: Section, environment: &Environment) -> Result<SectionView, Refusal> {
    let page = PageSettings::read(environment).map_err(Refusal::new)?;
    // The last good settings are then in use, and the file no longer says what they are.
    if let Some(mistake) = Config::load_with(environment, &page).err().filter(|error| error.cause.line.is_some()) {
        refuse!("The settings show again once this is mended: {}", mistake.cause);
    }
    let written = Written::read(environment);
    let fields = singles::all().filter(|single| single.section == section).map(|single| single.field);
    Ok(SectionView {
        introduction: introduction(section).into(),
        settings: fields.map(|field| setting(&field, &page, &written)).collect(),
        list: lists::of(section).map(|form| list(&form, &page, &written, environment)).transpose()?,
    })
}

fn introduction(section: Section) -> &'static str {
    match section {
        Section::Workspaces => "The projects whose tasks FORGE shows, besides any folder that it was started with.",
        Section::Alerts => {
            "The Alerts page has each person's own devices, kinds and quiet hours. Yours apply to the channels here too."
        }
        Section::Budgets => "The inbox warns as a budget runs out, and one that is spent pauses runs. 0 means none.",
        Section::Subscriptions => "The Costs page compares each with what its calls would have cost.",
        Section::Prices => "Dollars for a million tokens, for a model that FORGE has no price for, or a wrong one.",
        Section::Runs => "What a run does unless it is told otherwise.",
        Section::Chat => "Who answers in chat.",
        Section::Accounts => "More sign-ins of an agent. FORGE finds those that running agents use by itself.",
        Section::Hosts => "Other machines. Each needs FORGE, which `forge hosts install NAME` puts there.",
        Section::Score => {
            "The most points that each part gives a task, from 0 to 100. Ready tasks are ordered by the sum."
        }
        Section::Doctor => "What FORGE finds on this machine, as `forge doctor` says it.",
    }
}

/// A command or an address can hold a key, whatever field it is in.
fn holds_a_secret(text: &str) -> bool {
    let has_credentials =
        |url: Url| url.has_host() && (!url.username().is_empty() || url.password().is_some() || url.query().is_some());
    mask(text) != text || text.split_whitespace().any(|word| Url::parse(word).is_ok_and(has_credentials))
}

fn empty(field: &Field) -> Setting {
    Setting {
        key: field.key.into(),
        label: field.label.into(),
        hint: field.hint.into(),
        input: field.input.clone(),
        usual: field.usual.clone(),
        text: Some(String::new()),
        origin: Origin::Default,
    }
}

fn setting(field: &Field, page: &PageSettings, written: &Written) -> Setting {
    let shown = |text: String| (field.input != Input::Secret && !holds_a_secret(&text)).then_some(text);
    let in_the_file = written.text_of(field.key);
    let chosen = page.values.get(field.key).filter(|choice| choice.holds(in_the_file.as_deref()));
    let (text, origin) = match (chosen, in_the_file) {
        (Some(choice), Some(replaced)) => (choice.text.clone(), Origin::PageOverFile(shown(replaced))),
        (Some(choice), None) => (choice.text.clone(), Origin::Page),
        (None, Some(text)) => (text, Origin::File("config.yaml".into())),
        (None, None) => return empty(field),
    };
    Setting { text: shown(text), origin, ..empty(field) }
}

fn list(form: &ListForm, page: &PageSettings, written: &Written, environment: &Environment) -> Result<List, Refusal> {
    let in_the_file = written.entries_of(form.section);
    let mut own = own_entries(form.section, page, environment)?;
    own.retain(|values| !in_the_file.iter().any(|other| form.are_the_same(values, other, environment)));
    let file = Origin::File(Written::file_of(form.section).into());
    let entries = in_the_file.into_iter().map(|values| entry(form, values, file.clone()));
    let article = if form.noun.starts_with('a') { "an" } else { "a" };
    Ok(List {
        adding: format!("Add {article} {}", form.noun),
        fields: form.fields.iter().map(|one| empty(&one.field)).collect(),
        entries: entries.chain(own.into_iter().map(|values| entry(form, values, Origin::Page))).collect(),
    })
}

fn entry(form: &ListForm, values: Values, origin: Origin) -> Entry {
    // A command's words are apart here, so a password among them would not be known for one.
    let is_hidden = |key: &str, text: &str| key == "command" || (!form.is_naming(key) && holds_a_secret(text));
    let part = |(key, text): (&String, &String)| {
        format!("{}: {}", key.replace('_', " "), if is_hidden(key, text) { "not shown" } else { text })
    };
    let detail: Vec<String> = values.iter().filter(|(key, _)| !form.is_naming(key)).map(part).collect();
    let fits_the_form =
        |(key, text): (&String, &String)| !is_hidden(key, text) && form.fields.iter().any(|one| one.field.key == key);
    let can_change = origin == Origin::Page && values.iter().all(fits_the_form);
    Entry { name: form.name_of(&values), detail: detail.join(" · "), origin, values: can_change.then_some(values) }
}
