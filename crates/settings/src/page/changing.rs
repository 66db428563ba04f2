//! Checks a change from the page against all of the settings, and writes it. No sentence here quotes a value that was set.

use forge_host::files::{self, Lock};
use forge_model::action::Refusal;
use forge_model::format::list;
use forge_model::refuse;
use forge_model::settings::{Section, SettingsChange, Values};

use super::entries::own_entries;
use crate::config::Config;
use crate::environment::Environment;
use crate::file::File;
use crate::hosts::HostSetting;
use crate::page_file::lists::{self, ListForm};
use crate::page_file::written::Written;
use crate::page_file::{Choice, PageSettings, singles};

const LONGEST_VALUE: usize = 2_000;
const MOST_ENTRIES: usize = 200;

/// A change in words, before it is made and after.
#[derive(Debug)]
pub struct Wording {
    pub to_do: String,
    pub done: String,
}

impl Wording {
    fn new([to_do, done]: [&str; 2], subject: &str) -> Self {
        Self { to_do: format!("{to_do} {subject}"), done: format!("{done} {subject}") }
    }
}

/// It changes nothing.
pub fn check(wanted: &SettingsChange, environment: &Environment) -> Result<Wording, Refusal> {
    changed(wanted, environment).map(|(_, wording)| wording)
}

pub fn change(wanted: &SettingsChange, environment: &Environment) -> Result<Wording, Refusal> {
    let unwritable = |error| Refusal::new(format_args!("The settings cannot be written: {}", files::describe(&error)));
    files::create_private_folder(&environment.forge_home).map_err(unwritable)?;
    let _turn = Lock::wait_for(&PageSettings::lock_file(environment)).map_err(unwritable)?;
    let (page, wording) = changed(wanted, environment)?;
    let written = match wanted {
        SettingsChange::Put { section: Section::Hosts, replaces, values } => environment.change_added_hosts(|hosts| {
            hosts.retain(|host| Some(&host.name) != replaces.as_ref());
            hosts.push(lists::host_entry(&given(values)));
        }),
        SettingsChange::Remove { section: Section::Hosts, name } => {
            environment.change_added_hosts(|hosts| hosts.retain(|host| host.name != *name))
        }
        _ => page.write(environment),
    };
    written.map(|()| wording).map_err(unwritable)
}

fn changed(wanted: &SettingsChange, environment: &Environment) -> Result<(PageSettings, Wording), Refusal> {
    let before = PageSettings::read(environment).map_err(Refusal::new)?;
    let mut page = before.clone();
    let written = Written::read(environment);
    let (wording, first_field) = match wanted {
        SettingsChange::Set(values) => (set(&mut page, values, &written)?, values.keys().next().map(String::as_str)),
        SettingsChange::Put { section, replaces, values } => {
            let form = form_of(*section)?;
            let wording = put(&mut page, &form, replaces.as_deref(), values, &written, environment)?;
            (wording, form.fields.first().map(|first| first.field.key))
        }
        SettingsChange::Remove { section, name } => (remove(&mut page, &form_of(*section)?, name, environment)?, None),
    };
    let Err(error) = Config::load_with(environment, &page) else { return Ok((page, wording)) };
    if let Err(earlier) = Config::load_with(environment, &before) {
        refuse!("Nothing was saved, because the settings have a mistake already: {}", earlier.cause);
    }
    let refusal = Refusal::new(error.cause.message);
    Err(first_field.into_iter().fold(refusal, Refusal::at))
}

fn form_of(section: Section) -> Result<ListForm, Refusal> {
    lists::of(section).ok_or_else(|| Refusal::new(format_args!("The section {section} has no list")))
}

fn checked<'a>(key: &str, text: &'a str) -> Result<&'a str, Refusal> {
    if text.len() > LONGEST_VALUE || text.trim().contains(char::is_control) {
        return Err(Refusal::new(format_args!("This takes one line of up to {LONGEST_VALUE} bytes")).at(key));
    }
    Ok(text.trim())
}

fn given(values: &Values) -> Values {
    let trimmed = values.iter().map(|(key, text)| (key.clone(), text.trim().to_owned()));
    trimmed.filter(|(_, text)| !text.is_empty()).collect()
}

fn set(page: &mut PageSettings, values: &Values, written: &Written) -> Result<Wording, Refusal> {
    page.drop_overruled(written);
    let mut labels = Vec::new();
    for (key, text) in values {
        let Some(single) = singles::all().find(|single| single.field.key == key) else {
            refuse!("The page has no such setting");
        };
        let in_the_file = written.text_of(key);
        let text = checked(key, text)?;
        if text.is_empty() || in_the_file.as_deref() == Some(text) {
            let was_the_pages = page.values.remove(key).is_some();
            if text.is_empty() && !was_the_pages && in_the_file.is_some() {
                let reason =
                    "This is in config.yaml, which FORGE never changes; give another value, or take it out there";
                return Err(Refusal::new(reason).at(key));
            }
        } else {
            single.set(&mut File::default(), text).map_err(|cause| Refusal::new(cause).at(key))?;
            page.values.insert(key.clone(), Choice::new(text.into(), in_the_file.as_deref()));
        }
        // Without its unit.
        labels.push(format!("“{}”", single.field.label.split(',').next().unwrap_or_default()));
    }
    if labels.is_empty() {
        refuse!("Nothing has been changed");
    }
    Ok(Wording::new(["Save", "Saved"], &list(&labels, "and")))
}

fn put(
    page: &mut PageSettings,
    form: &ListForm,
    replaces: Option<&str>,
    typed: &Values,
    written: &Written,
    environment: &Environment,
) -> Result<Wording, Refusal> {
    if typed.keys().any(|key| form.fields.iter().all(|one| one.field.key != key)) {
        refuse!("The form has no such field");
    }
    for one in &form.fields {
        let key = one.field.key;
        match checked(key, typed.get(key).map_or("", String::as_str))? {
            "" if one.is_required => return Err(Refusal::new("This is needed").at(key)),
            "" => {}
            text => (one.check)(text, environment).map_err(|cause| Refusal::new(cause).at(key))?,
        }
    }
    let values = given(typed);
    let noun = form.noun;
    let mut own = own_entries(form.section, page, environment)?;
    let place = match replaces {
        Some(name) => take_out(&mut own, form, name)?,
        None if own.len() >= MOST_ENTRIES => refuse!("The page keeps up to {MOST_ENTRIES} of these"),
        None => own.len(),
    };
    let is_among = |entries: &[Values]| entries.iter().any(|other| form.are_the_same(&values, other, environment));
    let naming_field = form.fields[0].field.key;
    if is_among(&written.entries_of(form.section)) {
        let file = Written::file_of(form.section);
        return Err(Refusal::new(format_args!("That {noun} is in {file} already")).at(naming_field));
    }
    if is_among(&own) {
        return Err(Refusal::new(format_args!("That {noun} is in the list already")).at(naming_field));
    }
    let verbs = if replaces.is_some() { ["Change", "Changed"] } else { ["Add", "Added"] };
    let wording = Wording::new(verbs, &format!("the {noun} {}", form.name_of(&values)));
    if form.section == Section::Hosts {
        check_host(&values)?;
    } else {
        own.insert(place, values);
        page.lists.insert(form.section, own);
    }
    Ok(wording)
}

fn check_host(values: &Values) -> Result<(), Refusal> {
    let entry = lists::host_entry(values);
    forge_model::ids::HostName::checked(&entry.name).map_err(|cause| Refusal::new(cause).at("name"))?;
    if entry.ssh.is_some() == entry.kubectl.is_some() {
        return Err(Refusal::new("Give either an SSH destination or the labels of pods").at("ssh"));
    }
    let field = if entry.ssh.is_some() { "ssh" } else { "selector" };
    HostSetting::try_from(entry).map(drop).map_err(|cause| cause.at(field))
}

fn remove(page: &mut PageSettings, form: &ListForm, name: &str, environment: &Environment) -> Result<Wording, Refusal> {
    let mut own = own_entries(form.section, page, environment)?;
    take_out(&mut own, form, name)?;
    if form.section != Section::Hosts {
        page.lists.insert(form.section, own);
    }
    Ok(Wording::new(["Remove", "Removed"], &format!("the {} {name}", form.noun)))
}

/// It gives the place that the entry had.
fn take_out(entries: &mut Vec<Values>, form: &ListForm, name: &str) -> Result<usize, Refusal> {
    let Some(place) = entries.iter().position(|entry| form.name_of(entry) == name) else {
        refuse!("That {} is no longer in the page's own list", form.noun);
    };
    entries.remove(place);
    Ok(place)
}
