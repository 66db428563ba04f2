//! Follows the turns in one log: how the latest ended, and whether anything but a person will begin the next.

use std::sync::{Arc, OnceLock};

use forge_agents::log::Waking;
use forge_agents::words::Words;
use forge_model::Timestamp;
use forge_model::format::shorten;
use forge_model::worker::{LastWords, asks_something};
use jiff::SignedDuration;

/// In bytes, of the end of a message.
const MOST_WORDS: usize = 1_500;
/// One prompt that comes so often in a row, each time so soon after the answer, is typed by a loop.
const REPEATS_OF_A_LOOP: usize = 3;
const LONGEST_PAUSE_OF_A_LOOP: SignedDuration = SignedDuration::from_mins(1);
/// In bytes. A shorter prompt, such as "yes", is one that a person repeats too.
const LONG_PROMPT: usize = 20;
/// In characters. More is kept than is shown, so that no secret in the part that is shown is cut before it is masked.
const PROMPT_SHOWN: usize = 200;
const PROMPT_KEPT: usize = 8_000;
const HOUR: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Default)]
pub struct Turns {
    /// A database gives an old row again whenever that changes. A file goes by its order, which a wrong clock cannot upset.
    pub goes_by_time: bool,
    /// Until a prompt or a tool's call follows it.
    answer: Option<Answer>,
    /// The one that the latest prompt replied to.
    earlier_answer: Option<Answer>,
    /// Of the latest prompt, call or answer. A command such as `/compact` is none of those.
    latest: Timestamp,
    prompt: Option<Prompt>,
    /// The start of the latest prompt, and that once it has been masked.
    prompt_text: Option<(String, OnceLock<Arc<str>>)>,
    /// And not a notice or a loop's prompt.
    last_heard_a_person: bool,
    /// Since the latest prompt.
    began_a_job: bool,
    timer: Option<Timestamp>,
    /// When each of its repeating schedules was set.
    schedules: Vec<Timestamp>,
}

#[derive(Debug)]
enum Answer {
    /// Most are followed by a call at once, and are not worth masking.
    AsLogged(Words),
    Prepared {
        text: Arc<str>,
        asks_something: bool,
    },
}

impl Answer {
    /// Its end, and whether it asks something.
    fn prepared(&mut self) -> (Arc<str>, bool) {
        let (text, asks_something) = match self {
            Self::AsLogged(words) => (end_of(&forge_secrets::mask(&words.text)).into(), asks_something(&words.text)),
            Self::Prepared { text, asks_something } => (text.clone(), *asks_something),
        };
        *self = Self::Prepared { text: Arc::clone(&text), asks_something };
        (text, asks_something)
    }
}

#[derive(Debug)]
struct Prompt {
    at: Timestamp,
    checksum: u32,
    repeats: usize,
}

impl Turns {
    fn is_old(&self, at: Timestamp) -> bool {
        self.goes_by_time && at < self.latest
    }

    pub fn prompted(&mut self, words: &Words) {
        let checksum = crc32fast::hash(words.text.as_bytes());
        let is_the_same = |last: &Prompt| last.at == words.at && last.checksum == checksum;
        if self.is_old(words.at) || self.prompt.as_ref().is_some_and(is_the_same) {
            return;
        }
        let is_at_once = self.answer.is_some() && words.at.duration_since(self.latest) <= LONGEST_PAUSE_OF_A_LOOP;
        let repeated = self.prompt.take().filter(|last| last.checksum == checksum && is_at_once);
        let repeats = repeated.map_or(1, |last| last.repeats + 1);
        self.prompt = Some(Prompt { at: words.at, checksum, repeats });
        self.prompt_text = Some((shorten(&words.text, PROMPT_KEPT), OnceLock::new()));
        self.last_heard_a_person = repeats < REPEATS_OF_A_LOOP || words.text.len() < LONG_PROMPT;
        // A command is no reply. If it begins a turn, what the agent then does takes the answer's place.
        if !words.text.starts_with('/') {
            self.began_a_job = false;
            self.earlier_answer = self.answer.take().or(self.earlier_answer.take());
            self.went_on(words.at);
        }
    }

    pub fn last_prompt(&self) -> Option<Arc<str>> {
        let (text, masked) = self.prompt_text.as_ref()?;
        let on_one_line = || forge_secrets::mask(text).split_whitespace().collect::<Vec<_>>().join(" ");
        Some(masked.get_or_init(|| shorten(&on_one_line(), PROMPT_SHOWN).into()).clone())
    }

    pub fn latest_answer(&mut self) -> Option<Arc<str>> {
        self.answer.as_mut().or(self.earlier_answer.as_mut()).map(|answer| answer.prepared().0)
    }

    pub fn notified(&mut self) {
        self.last_heard_a_person = false;
    }

    pub fn answered(&mut self, words: Words) {
        if !self.is_old(words.at) {
            self.latest = words.at;
            self.answer = Some(Answer::AsLogged(words));
        }
    }

    /// What it said before was not the end of its turn.
    pub fn went_on(&mut self, at: Timestamp) {
        if !self.is_old(at) {
            self.latest = at;
            self.answer = None;
        }
    }

    pub fn will_wake(&mut self, waking: Waking, at: Timestamp) {
        match waking {
            Waking::AfterAJob => self.began_a_job = true,
            Waking::After(delay) => self.timer = at.checked_add(delay).ok(),
            Waking::NotAfterAll => self.timer = None,
            Waking::EachHour => self.schedules.push(at),
            Waking::OneRepeatFewer => drop(self.schedules.pop()),
        }
    }

    /// Timers and schedules end with their process, so those from before it `started` do not count.
    pub fn last_words(&mut self, started: Option<Timestamp>) -> Option<LastWords> {
        let at = Some(self.latest).filter(|&at| at != Timestamp::default())?;
        let (text, asks_something) = self.answer.as_mut().map(Answer::prepared).unzip();
        let is_scheduled = self.schedules.iter().any(|&set| Some(set) >= started);
        let scheduled = at.checked_add(HOUR).ok().filter(|_| is_scheduled);
        let timer = self.timer.filter(|&due| due > at && Some(at) >= started);
        let looped = self.prompt.as_ref().is_some_and(|prompt| prompt.repeats >= REPEATS_OF_A_LOOP).then_some(at);
        Some(LastWords {
            at,
            text,
            asks_something: asks_something == Some(true),
            are_to_a_person: self.last_heard_a_person,
            began_a_job: self.began_a_job,
            restarts_at: scheduled.max(timer).max(looped),
        })
    }
}

/// It starts with a line if it can, and never inside a block of code.
fn end_of(message: &str) -> String {
    if message.len() <= MOST_WORDS {
        return message.into();
    }
    let end = &message[message.ceil_char_boundary(message.len() - MOST_WORDS)..];
    let end = end.split_once('\n').filter(|(cut, _)| cut.len() <= MOST_WORDS / 4).map_or(end, |(_, lines)| lines);
    let is_in_code = message[..message.len() - end.len()].matches("```").count() % 2 == 1;
    format!("…\n\n{}{end}", if is_in_code { "```\n" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn words(second: i64, text: &str) -> Words {
        Words { id: None, at: at(second), text: text.into() }
    }

    fn text(turns: &mut Turns) -> Option<String> {
        Some(turns.last_words(None)?.text?.to_string())
    }

    #[test]
    fn an_answer_stands_until_a_later_prompt_or_call_and_is_masked() {
        let mut turns = Turns { goes_by_time: true, ..Turns::default() };
        turns.answered(words(1, "I will look."));
        turns.went_on(at(1));
        assert_eq!(text(&mut turns), None);
        turns.answered(words(3, "Is PGPASSWORD=tulip right?"));
        turns.went_on(at(1));
        turns.prompted(&words(0, "Go"));
        assert_eq!(text(&mut turns).unwrap(), "Is PGPASSWORD=[secret] right?");
        turns.prompted(&words(4, "/compact"));
        assert!(text(&mut turns).is_some());
        turns.prompted(&words(5, "Yes"));
        assert_eq!(text(&mut turns), None);
    }

    #[test]
    fn in_a_file_an_answer_from_a_clock_that_was_ahead_is_replaced() {
        let mut turns = Turns::default();
        turns.answered(words(1_000_000, "Which one?"));
        turns.prompted(&words(1, "The first"));
        assert_eq!(text(&mut turns), None);
        turns.answered(words(2, "Done."));
        assert_eq!(text(&mut turns).unwrap(), "Done.");
    }

    #[test]
    fn one_prompt_that_keeps_coming_at_once_is_a_loop() {
        let restarts = |prompts: [&str; 3], pause: i64| {
            let mut turns = Turns::default();
            for (round, prompt) in (0..).zip(prompts) {
                turns.prompted(&words(round * pause, prompt));
                turns.answered(words(round * pause + 1, "Done."));
            }
            turns.last_words(None).unwrap().restarts_at
        };
        assert_eq!(restarts(["Go", "Go", "Go"], 10), Some(at(21)));
        assert_eq!(restarts(["Go", "Go", "Go"], 600), None);
        assert_eq!(restarts(["Go", "Stop", "Go"], 10), None);
    }

    #[test]
    fn a_short_prompt_may_be_a_persons_however_often_it_comes() {
        let is_a_persons = |prompt| {
            let mut turns = Turns::default();
            for round in 1..4 {
                turns.prompted(&words(round * 10, prompt));
                turns.answered(words(round * 10 + 1, "Go on?"));
            }
            turns.last_words(None).unwrap().are_to_a_person
        };
        assert_eq!(["yes", "Take the next ready bead"].map(is_a_persons), [true, false]);
    }

    #[test]
    fn a_timer_or_a_schedule_lasts_until_it_is_cancelled_or_its_process_ends() {
        let restarts = |wakings: &[Waking], started| {
            let mut turns = Turns::default();
            wakings.iter().for_each(|&waking| turns.will_wake(waking, at(10)));
            turns.answered(words(11, "Later."));
            turns.last_words(Some(at(started))).unwrap().restarts_at
        };
        let timer = Waking::After(SignedDuration::from_secs(60));
        assert_eq!([restarts(&[timer], 0), restarts(&[Waking::EachHour], 0)], [Some(at(70)), Some(at(3_611))]);
        assert_eq!(restarts(&[timer, Waking::EachHour], 20), None);
        assert_eq!(restarts(&[timer, Waking::EachHour, Waking::NotAfterAll, Waking::OneRepeatFewer], 0), None);
    }

    #[test]
    fn of_a_long_message_the_end_is_kept_with_its_code_still_code() {
        let end = end_of(&format!("Look:\n```\n{}```\nWhich one?", "größer\n".repeat(400)));
        assert!(end.starts_with("…\n\n```\ngrößer\n") && end.ends_with("```\nWhich one?") && end.len() < 1_520);
        assert!(end_of(&format!("{}Shall I deploy?\nThanks.", "word ".repeat(400))).contains("Shall I deploy?"));
    }
}
