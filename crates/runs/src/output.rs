//! Follows an agent's output, and makes steps of it.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use forge_agents::headless::{self, Printed};
use forge_agents::log::LogEvent;
use forge_host::follow::{Follower, Line, Position};
use forge_model::Timestamp;
use forge_model::format::shorten;
use forge_model::run::{AttemptStep, COMPLETION_SIGNAL, has_signal};

/// How many characters are kept of a tool's output.
const OUTPUT_LENGTH: usize = 1_000;

/// In bytes, of one step's text and of the end of the output that is kept.
const TEXT_LENGTH: usize = 4_000;

#[derive(Default)]
pub struct Output {
    file: PathBuf,
    position: Position,
    running: HashMap<String, AttemptStep>,
    /// What the agent is in the middle of saying.
    saying: Option<AttemptStep>,
    last_words: String,
    /// Those that came in its own records since it last used a tool, without the warnings that it prints between them.
    recorded_words: String,
    pub tail: String,
    pub has_signalled: bool,
    pub has_used_a_tool: bool,
    pub error: Option<String>,
    pub limit_ends_at: Option<Timestamp>,
}

fn step(id: String, at: Timestamp, tool: Option<String>, text: &str) -> AttemptStep {
    AttemptStep { id, at, tool, text: shorten(text, TEXT_LENGTH), output: String::new(), ended_at: None, failed: false }
}

impl Output {
    pub fn of(file: PathBuf) -> Self {
        Self { file, ..Self::default() }
    }

    /// The steps that are new or have changed. A line with no end is read only once the agent `has_ended`.
    pub fn read_on(&mut self, has_ended: bool, mut each_line: impl FnMut(u64, &[u8])) -> io::Result<Vec<AttemptStep>> {
        let mut follower = Follower::open(&self.file, self.position)?;
        let mut steps = Vec::new();
        let mut offset = follower.offset();
        let said_before = self.saying.clone();
        while let Some((_, line)) = follower.next_line()? {
            if matches!(line, Line::Whole(_)) || (has_ended && line != Line::TooLong) {
                each_line(offset, follower.untrimmed().trim_ascii());
                for printed in headless::read(follower.untrimmed(), Timestamp::now()) {
                    self.take(printed, offset, &mut steps);
                }
            }
            offset = follower.offset();
        }
        self.position = follower.position()?;
        if self.saying != said_before {
            steps.extend(self.saying.clone());
        }
        if has_ended {
            self.finish_saying();
        }
        steps.retain(|step| step.tool.is_some() || !step.text.trim().is_empty());
        Ok(steps)
    }

    fn finish_saying(&mut self) -> Option<AttemptStep> {
        let said = self.saying.take()?;
        self.has_signalled |= has_signal(&self.tail);
        Some(said)
    }

    fn take(&mut self, printed: Printed, offset: u64, steps: &mut Vec<AttemptStep>) {
        match printed {
            // Claude Code's last record repeats its last words.
            Printed::Said(words) if words.ends_with('\n') && self.latest_words().ends_with(&words) => {}
            Printed::Said(words) => {
                self.recorded_words += &words;
                self.say(&words, offset, steps);
            }
            Printed::Plain(line) => self.say(&(line + "\n"), offset, steps),
            Printed::Verdict(error) => self.error = error,
            Printed::Limit(until) => self.limit_ends_at = until,
            Printed::Tool(LogEvent::ToolStarted { id, at, name, input, .. }) if !self.running.contains_key(&id) => {
                self.has_used_a_tool = true;
                self.recorded_words.clear();
                let started = step(id.clone(), at, Some(name), input.text());
                steps.extend(self.finish_saying().into_iter().chain([started.clone()]));
                self.running.insert(id, started);
            }
            Printed::Tool(LogEvent::ToolEnded { id, at, failed, output }) => {
                steps.extend(self.running.remove(&id).map(|call| AttemptStep {
                    ended_at: Some(at),
                    failed,
                    output: shorten(&output, OUTPUT_LENGTH),
                    ..call
                }));
            }
            Printed::Tool(_) => {}
        }
    }

    fn say(&mut self, words: &str, offset: u64, steps: &mut Vec<AttemptStep>) {
        if self.saying.is_none() {
            self.last_words.clear();
        } else if self.saying.as_ref().is_some_and(|said| said.text.len() + words.len() > TEXT_LENGTH) {
            steps.extend(self.saying.take());
        }
        let said = self.saying.get_or_insert_with(|| step(format!("said-{offset}"), Timestamp::now(), None, ""));
        said.text += &shorten(words, TEXT_LENGTH);
        let line_start = self.tail.rfind('\n').map_or(0, |end| end + 1);
        self.tail += words;
        self.last_words += words;
        // The last line may be only a part of one.
        self.has_signalled |= self.tail[line_start..].rsplit_once('\n').is_some_and(|(whole, _)| has_signal(whole));
        for kept in [&mut self.tail, &mut self.last_words, &mut self.recorded_words] {
            kept.drain(..kept.ceil_char_boundary(kept.len().saturating_sub(TEXT_LENGTH)));
        }
    }

    fn latest_words(&self) -> &str {
        if self.recorded_words.is_empty() { &self.last_words } else { &self.recorded_words }
    }

    /// What it said last.
    pub fn report(&self) -> String {
        self.latest_words().replace(COMPLETION_SIGNAL, "").replace('\0', "").trim().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (Output, Vec<AttemptStep>) {
        let scratch = forge_testkit::Scratch::default();
        let mut output = Output::of(scratch.write("log", text));
        let steps = output.read_on(true, |_, _| {}).unwrap();
        (output, steps)
    }

    #[test]
    fn the_signal_counts_only_at_the_end_of_the_agents_own_line() {
        let part = |text: &str| format!(r#"{{"type":"message","role":"assistant","content":"{text}"}}"#) + "\n";
        let from_a_tool = r#"{"type":"tool_result","tool_id":"1","output":"<promise>COMPLETE</promise>"}"#;
        let cases = [
            (format!("Done. {COMPLETION_SIGNAL}"), true),
            (format!("{COMPLETION_SIGNAL}\r\n{}", "more\n".repeat(9_000)), true),
            (part("<promise>COMP") + &part("LETE</promise>"), true),
            (part(COMPLETION_SIGNAL) + &part(" is what I will say"), false),
            (from_a_tool.into(), false),
        ];
        for (text, expected) in cases {
            assert_eq!(read(&text).0.has_signalled, expected, "{}", shorten(&text, 80));
        }
    }

    #[test]
    fn a_real_stream_becomes_steps_and_a_report() {
        let file = forge_testkit::sample("agent-logs/claude/stream/basic.jsonl");
        let (output, steps) = read(&std::fs::read_to_string(file).unwrap());
        let texts: Vec<_> = steps.iter().map(|step| (step.text.trim(), step.output.as_str())).collect();
        assert_eq!(texts, [("I will look.", ""), ("ls", ""), ("ls", "README.md"), ("Done.", "")]);
        assert_eq!(output.report(), "Done.");
    }
}
