//! What must hold of every agent. It is checked on the `samples/` in the agent's folder, which were recorded from the
//! real program as it ran against a stand-in API. An agent needs the samples of each thing that it says it has.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use forge_model::Timestamp;
use forge_model::spend::{Call, Finding};
use forge_model::worker::{Agent, Input, Prompt, PromptKind, Screen};

use crate::command_line::{Role, role};
use crate::files::Files;
use crate::launch::{self, Context, Opening};
use crate::log::{LogEvent, LogFolder, LogStart};
use crate::printed::{Printed, Record};
use crate::program::Program;
use crate::usage::{Line, Lineage, Reader};
use crate::words::Told;
use crate::worker_log::WorkerLog;
use crate::{headless, programs, restraints, screen};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;
/// Where the agents ran.
const PROJECT: &str = "/home/dev/shop";
const FILES: Files<'_> = Files { read: &|file| fs::read_to_string(file).ok(), list: &list };

fn sample(program: &dyn Program, name: &str) -> PathBuf {
    ["src/programs", program.command_line().command, "samples", name].iter().collect()
}

#[track_caller]
fn text(file: &Path) -> String {
    fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

fn list(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    if path.is_file() { vec![path] } else { list(&path).into_iter().flat_map(files_under).collect() }
}

/// The calls in the logs under one of an agent's samples, in the order of the files' names.
pub fn calls_in(agent: Agent, name: &str) -> Vec<Call> {
    let program = programs::of(agent);
    let logs = &program.usage_logs()[0];
    let mut files = files_under(sample(program, name));
    files.sort();
    let mut found = Vec::new();
    for file in files {
        let mut reader = (logs.reader)(&file, FILES);
        for line in text(&file).lines() {
            let line = Line { text: line.as_bytes(), offset: 0, undated: NOW };
            found.extend(reader.read(line, &mut Lineage::default()).unwrap());
        }
    }
    found.into_iter().filter_map(|one| if let Finding::Call(call) = one { Some(call) } else { None }).collect()
}

/// The first word of the name that a capture of this screen has.
pub fn describe(screen: &Screen) -> &'static str {
    match (screen.prompt.as_ref().map(|prompt| prompt.kind), screen.is_working, screen.input) {
        _ if screen.limit.is_some() => "limited",
        _ if screen.error.is_some() => "failed",
        _ if screen.prompt.as_ref().is_some_and(|prompt| prompt.options.is_empty()) => "dialog",
        (Some(PromptKind::Error), ..) => "an error that blocks messages",
        (Some(PromptKind::Limit), ..) => "a limit's menu with no limit",
        (Some(PromptKind::Permission), ..) => "permission",
        (Some(PromptKind::Trust), ..) => "trust",
        (Some(PromptKind::Question), ..) => "question",
        (None, true, _) => "working",
        (None, false, Some(Input::Empty)) => "idle",
        (None, false, Some(Input::HasText)) => "typed",
        (None, false, None) => "unknown",
    }
}

#[test]
fn an_agent_is_known_however_it_was_installed() {
    for (agent, program) in programs::all() {
        for line in text(&sample(program, "command-lines.txt")).lines() {
            let arguments: Vec<String> = line.split(' ').map(String::from).collect();
            assert_eq!(role(&arguments), Role::Agent(agent), "{line}");
        }
    }
}

#[test]
fn a_restored_agent_is_known_names_its_conversation_once_and_is_held_back_as_before() {
    for (agent, launch) in launch::all() {
        let known = launch.restraining();
        let Some(&flag) = known.options.first() else {
            assert!(restraints::obstacle_if_started_by_hand(agent).is_some(), "{agent}");
            continue;
        };
        let before = ["agent", flag, "strict", "--yolo"].map(String::from);
        let kept = restraints::of(agent, &before, Vec::new(), &[]).arguments;
        let opening = Opening { conversation: "c-1", is_resumed: true, restraints: Some(&kept), ..Opening::default() };
        let folder = Path::new(PROJECT);
        let context =
            Context { folder, project: folder, variable: &|_| None, files: Files { read: &|_| None, list: &list } };
        let mut arguments = launch::interactive(agent, opening, context).unwrap().arguments;
        arguments.insert(0, programs::of(agent).command_line().command.into());
        assert_eq!(role(&arguments), Role::Agent(agent));
        assert_eq!(arguments.iter().filter(|word| *word == "c-1").count(), 1, "{arguments:?}");
        assert!(arguments.ends_with(&before[1..3]), "{arguments:?}");
        assert_eq!(restraints::of(agent, &arguments, Vec::new(), &[]).arguments, kept, "{agent} after a second reboot");
    }
}

/// After the state, a name may say `-cut`, `-typed`, and last `-on-N` if the cursor is not on the first option.
#[test]
fn each_capture_is_what_its_name_says() {
    let mut wrong = Vec::new();
    for (agent, program) in programs::all().filter(|(_, program)| program.look().is_some()) {
        let permission = program.has_permission_prompts().then_some("permission");
        for state in ["idle", "typed", "working", "limited"].into_iter().chain(permission) {
            assert!(sample(program, &format!("screens/{state}.txt")).exists(), "{agent} has no capture named {state}");
        }
        for file in list(&sample(program, "screens")) {
            let name = file.file_stem().unwrap().to_str().unwrap();
            let words: Vec<&str> = name.split('-').collect();
            let screen = screen::read(agent, &text(&file), &[]);
            let selected = name.rsplit_once("-on-").and_then(|(_, place)| place.parse().ok()).unwrap_or(0);
            let is_read_whole = |prompt: &Prompt| {
                prompt.is_cut == words.contains(&"cut")
                    && (prompt.options.is_empty() || prompt.selected == Some(selected))
            };
            let input = if words.contains(&"typed") { Input::HasText } else { Input::Empty };
            let has_its_box = screen.prompt.is_some() || words[0] == "unknown" || screen.input == Some(input);
            if describe(&screen) != words[0] || !has_its_box || !screen.prompt.as_ref().is_none_or(is_read_whole) {
                wrong.push(format!("{agent} {name}: {screen:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_headless_agents_list_or_error_is_no_prompt() {
    for (agent, _) in programs::all() {
        let printed = "Next:\n1. Round them\n2. Show them\n\n✕ [API Error: no]\n■ no\n";
        assert_eq!(screen::read(agent, printed, &[]), Screen::default(), "{agent}");
    }
}

#[test]
fn a_stream_gives_a_tool_call_the_words_and_a_verdict_and_no_other_agent_misreads_it() {
    for (agent, program) in programs::all().filter(|(_, program)| program.launch().is_some()) {
        let stream = text(&sample(program, "stream.jsonl"));
        let all: Vec<Printed> = stream.lines().flat_map(|line| headless::read(line.as_bytes(), NOW)).collect();
        let own = stream.lines().filter_map(|line| program.printed(&Record::parse(line.as_bytes(), NOW)?));
        assert_eq!(all, own.flatten().collect::<Vec<_>>(), "{agent}");
        let has = |wanted: fn(&Printed) -> bool| assert!(all.iter().any(wanted), "{agent}: {all:?}");
        has(|one| matches!(one, Printed::Tool(LogEvent::ToolStarted { .. })));
        has(|one| matches!(one, Printed::Tool(LogEvent::ToolEnded { failed: false, .. })));
        has(|one| matches!(one, Printed::Said(words) if words.trim() == "Done."));
        assert_eq!(all.last(), Some(&Printed::Verdict(None)), "{agent}");
    }
}

/// `stream-failed.jsonl` is what an agent printed when the API refused its key.
#[test]
fn a_stream_that_failed_ends_with_its_error() {
    for (agent, program) in programs::all().filter(|(_, program)| sample(*program, "stream-failed.jsonl").exists()) {
        let stream = text(&sample(program, "stream-failed.jsonl"));
        let last = stream.lines().flat_map(|line| headless::read(line.as_bytes(), NOW)).next_back();
        let is_its_error = matches!(&last, Some(Printed::Verdict(Some(error))) if headless::is_locked_out(error));
        assert!(is_its_error, "{agent}: {last:?}");
    }
}

/// A run reads what is printed as a worker's log too, where only Claude Code's calls have the keys of its own log.
#[test]
fn a_stream_adds_no_second_copy_of_a_call() {
    for (agent, program) in programs::all().filter(|(_, program)| program.launch().is_some()) {
        let mut reader = WorkerLog::of("worker".into());
        let mut found = Vec::new();
        for line in text(&sample(program, "stream.jsonl")).lines() {
            let line = Line { text: line.as_bytes(), offset: 0, undated: NOW };
            found.extend(reader.read(line, &mut Lineage::default()).unwrap());
        }
        assert_eq!(found.iter().any(|one| matches!(one, Finding::Call(_))), agent == Agent::ClaudeCode, "{agent}");
    }
}

/// A database needs SQLite, so the crates that run its queries test those.
#[test]
fn a_projects_log_is_found_and_has_its_tool_calls_and_words() {
    for (agent, program) in programs::all().filter(|(_, one)| one.home().is_some() && one.database().is_none()) {
        let folders = program.log_folders(&sample(program, "home"), &[Path::new(PROJECT)], FILES);
        let [LogFolder::OfProject { folder, .. } | LogFolder::Tree(folder)] = &folders[..] else {
            panic!("{agent}: {folders:?}");
        };
        let file = &files_under(folder.clone())[0];
        let log = text(file);
        let first_line = log.lines().next().unwrap().as_bytes();
        let head = program.head(LogStart { file, created_at: Some(NOW), first_line }).unwrap();
        assert!(log.contains(head.id.as_str()) && head.folder.is_none_or(|folder| folder == PROJECT), "{agent}");
        let events: Vec<LogEvent> =
            log.lines().filter_map(|line| program.events(line.as_bytes(), NOW)).flatten().collect();
        let has_ended =
            |id: &String| events.iter().any(|end| matches!(end, LogEvent::ToolEnded { id: own, .. } if own == id));
        assert!(events.iter().any(|one| matches!(one, LogEvent::ToolStarted { id, .. } if has_ended(id))), "{agent}");

        let spoken = || log.lines().map(str::as_bytes).filter(|line| !program.is_a_tools_result(line));
        let first_prompt = spoken().find_map(|line| program.told(line, NOW));
        assert!(
            matches!(&first_prompt, Some(Told::Prompt(words)) if words.text == "List the files."),
            "{agent}: {first_prompt:?}"
        );
        assert_eq!(spoken().filter_map(|line| program.said(line, NOW)).next_back().unwrap().text, "Done.", "{agent}");
    }
}

/// `served.txt` has the tokens of all kinds that the stand-in API counted for the logs in `home/`.
/// OpenCode's files there are rows of its database.
#[test]
fn usage_is_what_the_api_served_though_the_reader_is_stored_after_each_line() {
    for (agent, program) in programs::all().filter(|(_, program)| !program.usage_logs().is_empty()) {
        let mut tokens_by_call = HashMap::new();
        for logs in program.usage_logs() {
            let files = files_under(sample(program, "home").join(logs.folder));
            for file in files.iter().filter(|file| (logs.is_a_log)(file)) {
                let mut memory = (logs.reader)(file, FILES).memory().unwrap();
                for line in text(file).lines() {
                    let mut reader = (logs.reader)(file, FILES);
                    reader.recall(&memory).unwrap();
                    let line = Line { text: line.as_bytes(), offset: 0, undated: NOW };
                    for finding in reader.read(line, &mut Lineage::default()).unwrap() {
                        let Finding::Call(call) = finding else { continue };
                        assert_eq!((call.agent, call.folder.as_deref()), (Some(agent), Some(PROJECT)));
                        tokens_by_call.insert(call.key, call.tokens.total());
                    }
                    memory = reader.memory().unwrap();
                }
            }
        }
        let served: u64 = text(&sample(program, "served.txt")).trim().parse().unwrap();
        assert_eq!(tokens_by_call.values().sum::<u64>(), served, "{agent}");
    }
}
