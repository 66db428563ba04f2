//! `forge worker answer`

use anyhow::bail;
use forge_model::action::Order;
use forge_model::format::list;
use forge_model::only;
use forge_model::worker::{Prompt, Worker, tick_box};

use crate::output;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Its exact name, pane (such as %3) or id
    pub worker: String,
    /// An option's number, from 1, or its words or their start
    #[arg(required_unless_present = "text", conflicts_with = "text")]
    option: Option<String>,
    /// Answer a question in your own words
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// Answer without asking first, but only a prompt that has this text in it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    asking: Option<String>,
    /// Answer whatever it asks, without asking first
    #[arg(long, short)]
    yes: bool,
}

/// The order goes only to the prompt that it was made for.
pub fn order(arguments: Arguments, worker: &Worker) -> anyhow::Result<Order> {
    let name = &worker.name;
    let Some(prompt) = worker.prompt.clone() else {
        bail!("{name} is at no prompt; `forge worker send` sends it a message");
    };
    // A pane wraps its text wherever it is full.
    let unwrapped = |text: &str| text.split_whitespace().collect::<String>();
    if let Some(expected) = &arguments.asking
        && (expected.trim().is_empty() || !unwrapped(&prompt.text).contains(&unwrapped(expected)))
    {
        bail!("{name}'s prompt does not have {expected:?} in it, so nothing was sent");
    }
    let shown = prompt.text.clone();
    let order = match arguments.text {
        Some(text) => Order::Reply { prompt, text },
        None => Order::Answer { option: choose(&prompt, &arguments.option.unwrap_or_default())?, prompt },
    };
    if !arguments.yes && arguments.asking.is_none() {
        shown.lines().for_each(|line| output::tell(name, &line));
        if !output::is_confirmed(&order.wording(name).to_do)? {
            bail!("Nothing was sent; --yes confirms it");
        }
    }
    Ok(order)
}

/// Whole words come before a start, so that `yes` never means "Yes, and don't ask again".
fn choose(prompt: &Prompt, typed: &str) -> anyhow::Result<usize> {
    let typed = typed.trim().to_lowercase();
    let words = |place: usize| {
        let option = &prompt.options[place];
        tick_box(option).map_or(option.as_str(), |(_, words)| words).to_lowercase()
    };
    let places = || 0..prompt.options.len();
    let by_number = places().find(|place| (place + 1).to_string() == typed);
    let by_words = only(places().filter(|&place| words(place) == typed));
    let by_start = only(places().filter(|&place| !typed.is_empty() && words(place).starts_with(&typed)));
    let options: Vec<String> =
        (1..).zip(&prompt.options).map(|(number, words)| format!("{number} ({words})")).collect();
    match by_number.or(by_words).or(by_start) {
        Some(place) => Ok(place),
        None if options.is_empty() => bail!("Its prompt has no options that FORGE can read"),
        None => bail!("{typed:?} is not just one of the options; give {}", list(&options, "or")),
    }
}

#[cfg(test)]
mod tests {
    use forge_model::worker::PromptKind;

    use super::*;

    #[test]
    fn an_option_is_named_by_its_number_its_words_or_a_start_of_its_own() {
        let options = ["Yes, and don't ask again", "Yes", "No, and say why"].map(String::from).into();
        let prompt = Prompt { options, ..Prompt::without_options(PromptKind::Permission, String::new()) };
        let chosen = ["1", "YES", "no", "y", "4", "0", ""].map(|typed| choose(&prompt, typed).ok());
        assert_eq!(chosen, [Some(0), Some(1), Some(2), None, None, None, None]);
    }
}
