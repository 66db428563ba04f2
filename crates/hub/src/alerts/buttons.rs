//! The buttons of an alert in ntfy. Every reader of the topic gets their tokens, so each gives one answer to one prompt.

use forge_model::access::{Right, Who};
use forge_model::action::{Action, PromptAnswer, Refusal, Report, Via, answers_to};
use forge_model::attention::{Item, attention};
use forge_model::format::shorten;
use forge_model::live::Topic;
use forge_model::worker::{Prompt, PromptKind, tick_box};
use forge_model::{Timestamp, refuse};
use forge_secrets::mask;
use forge_store::Store;
use forge_store::alerts::AnswerButton;
use jiff::SignedDuration;

use super::message::AnswerablePrompt;
use crate::access::Secret;
use crate::actions;
use crate::session::{LISTING_WAIT, Session};

pub const ANSWER_PATH: &str = "/answer";
const LIFE: SignedDuration = SignedDuration::from_hours(1);
/// ntfy refuses a fourth.
const MOST_BUTTONS: usize = 3;
const LONGEST_LABEL: usize = 48;
/// In characters. A phone shows about this much of a notification.
const LONGEST_PROMPT: usize = 700;

/// The prompt as it is sent, and the answers that go with it. What is not sent whole can only be turned down.
fn offer(prompt: &Prompt) -> (String, Vec<PromptAnswer>) {
    let text = shorten(&mask(&prompt.text), LONGEST_PROMPT);
    let is_whole = text == prompt.text;
    // One tick does not answer a question.
    let has_ticks = prompt.options.iter().any(|option| tick_box(option).is_some());
    let mut answers = if has_ticks { Vec::new() } else { answers_to(prompt) };
    // The end of a label can be what it allows from now on.
    let fits =
        |answer: &PromptAnswer| prompt.kind == PromptKind::Question || answer.label.chars().count() <= LONGEST_LABEL;
    answers.retain(|answer| answer.order.is_some() && (answer.is_a_refusal || (is_whole && fits(answer))));
    if let Some(refusal) = answers.iter().position(|answer| answer.is_a_refusal).filter(|&place| place >= MOST_BUTTONS)
    {
        answers.swap(MOST_BUTTONS - 1, refusal);
    }
    answers.truncate(MOST_BUTTONS);
    (text, answers)
}

pub fn can_be_answered(item: &Item) -> bool {
    item.pane.is_some() && item.prompt.as_ref().is_some_and(|prompt| prompt.kind != PromptKind::Error)
}

pub async fn make(store: &Store, item: &Item, who: &Who) -> Result<Option<AnswerablePrompt>, Refusal> {
    let Some((prompt, worker)) = item.prompt.as_ref().zip(item.worker_id.as_ref()) else { return Ok(None) };
    let (text, answers) = offer(prompt);
    let mut buttons = Vec::new();
    for PromptAnswer { label, order, .. } in answers {
        let Some(order) = order else { continue };
        let token = Secret::random().map_err(Refusal::new)?;
        let button = AnswerButton {
            cause: item.id.clone(),
            worker: worker.clone(),
            since: item.since,
            order,
            person: who.person(),
            made_at: Timestamp::now(),
        };
        store.add_button(&token.hash(), &button).await?;
        buttons.push((shorten(&mask(&label), LONGEST_LABEL), token.reveal().into()));
    }
    Ok(Some(AnswerablePrompt { text, buttons }))
}

/// `None` if the token is no button's, or its prompt has been answered.
pub async fn answer(owners: &Session, token: &Secret) -> Option<Report> {
    owners.settled(Topic::Workers, LISTING_WAIT).await;
    let button = match owners.hub.store.use_button(&token.hash()).await {
        Ok(button) => button?,
        Err(cause) => return Some(Refusal::from(cause).into()),
    };
    Some(press(owners, button).await.unwrap_or_else(Report::from))
}

async fn press(owners: &Session, button: AnswerButton) -> Result<Report, Refusal> {
    let snapshot = owners.snapshot();
    let now = Timestamp::now();
    if !snapshot.config.alerts.ntfy_answers {
        refuse!("Answering from ntfy has been switched off");
    }
    if has_expired(button.made_at, now) {
        refuse!("This button has expired; answer in FORGE");
    }
    let guests = snapshot.own.shares.iter().cloned().map(Who::Guest);
    let Some(who) = guests.chain([Who::Owner]).find(|who| who.person() == button.person && who.may(Right::Act)) else {
        refuse!("The link that this alert was sent to has ended");
    };
    if !attention(snapshot.situation(now)).iter().any(|item| item.id == button.cause && item.since == button.since) {
        refuse!("That prompt is no longer waiting, so nothing was sent");
    }
    let session = owners.for_person(who);
    let plan = actions::plan(&session, Via::Alert, Action::Steer { workers: vec![button.worker], order: button.order })
        .await?;
    Ok(actions::confirm_to_the_end(&session, plan.id).await)
}

/// Also one that was made while the clock was far ahead.
fn has_expired(made_at: Timestamp, now: Timestamp) -> bool {
    now.duration_since(made_at).abs() > LIFE
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(text: &str, options: &[&str]) -> Vec<String> {
        let options = options.iter().map(ToString::to_string).collect();
        let prompt = Prompt { options, ..Prompt::without_options(PromptKind::Permission, text.into()) };
        offer(&prompt).1.into_iter().map(|answer| answer.label).collect()
    }

    #[test]
    fn a_refusal_is_always_among_the_buttons_and_alone_if_the_prompt_is_not_sent_whole() {
        let options = ["Yes", "Yes, always", "Yes, in this folder", "No"];
        assert_eq!(labels("make", &options), ["Yes", "Yes, always", "No"]);
        assert_eq!(labels(&"make ".repeat(200), &options), ["No"]);
        assert_eq!(labels("API_TOKEN=x7Kq9ZpL2mVw8RtY4nBc make", &options), ["No"]);
        assert_eq!(labels("make", &["Yes", &"Yes, and allow ".repeat(4), "No"]), ["Yes", "No"]);
        assert_eq!(labels("Which?", &["[ ] Lint", "[ ] Tests"]), [""; 0]);
    }

    #[test]
    fn a_button_lasts_an_hour() {
        let now = Timestamp::now();
        assert_eq!(
            [59, 61, -61].map(|age| has_expired(now - SignedDuration::from_mins(age), now)),
            [false, true, true]
        );
    }
}
