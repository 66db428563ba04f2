//! Whether the installed bd can change a store that is not in Dolt. Nothing in such a store says so, so bd is asked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use forge_host::files::{self, MIB, Stamp};
use forge_host::process::{self, Limits, Variables};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

/// The release that dropped SQLite and `issues.jsonl`.
const FIRST_WITH_ONLY_DOLT: [u32; 2] = [0, 51];
const LIMITS: Limits = Limits { deadline: Duration::from_secs(30), output_bytes: MIB };
/// A bd that hangs must not keep tasks from being read. A later read gets its answer.
const VERSION_TIMEOUT: Duration = Duration::from_secs(2);

/// One build of bd is asked once, however many workspaces there are.
#[derive(Debug, Clone)]
struct Question {
    stamp: Stamp,
    asked_at: Instant,
    version: watch::Receiver<Option<String>>,
}

static QUESTIONS: Mutex<BTreeMap<PathBuf, Question>> = Mutex::new(BTreeMap::new());

/// The installed bd's version, if it is known to work only with Dolt. `memo` is a file that spares later commands the asking.
pub async fn dolt_only_bd(variables: &Variables, memo: Option<&Path>) -> Option<String> {
    let program = variables.find("bd")?;
    let mut question = question_to(program, variables, memo)?;
    let _ = timeout_at(question.asked_at + VERSION_TIMEOUT, question.version.wait_for(Option::is_some)).await;
    let version = question.version.borrow().clone();
    version.filter(|version| has_only_dolt(version))
}

fn question_to(program: PathBuf, variables: &Variables, memo: Option<&Path>) -> Option<Question> {
    let stamp = Stamp::of(&program)?;
    let mut questions = QUESTIONS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = questions.get(&program).filter(|known| known.stamp == stamp) {
        return Some(known.clone());
    }
    let (answer, version) = watch::channel(None);
    let asking = version_of(program.clone(), stamp, variables.clone(), memo.map(PathBuf::from));
    tokio::spawn(async move { answer.send_replace(asking.await) });
    let question = Question { stamp, asked_at: Instant::now(), version };
    questions.insert(program, question.clone());
    Some(question)
}

async fn version_of(program: PathBuf, stamp: Stamp, variables: Variables, memo: Option<PathBuf>) -> Option<String> {
    let heading = format!("{} {stamp:?}\n", program.display());
    let kept = memo.as_ref().and_then(|file| files::read_text(file, MIB).ok());
    if let Some(version) = kept.as_ref().and_then(|text| text.strip_prefix(&heading)) {
        return Some(version.into());
    }
    let mut bd = variables.command_at(&program);
    // Away from any store, which it would stamp with its version.
    bd.arg("version").current_dir("/").env_remove("BEADS_DIR").env_remove("BEADS_DB").env_remove("BD_DB");
    bd.envs([("BD_DISABLE_METRICS", "1"), ("DOLT_DISABLE_EVENT_FLUSH", "1")]);
    let printed = files::decode(process::run(&mut bd, LIMITS).await.ok()?.stdout);
    let version = printed.split_once("bd version ")?.1.split_whitespace().next()?;
    if let Some(file) = memo {
        // A failure costs only the next command's time.
        let folder = file.parent().map_or(Ok(()), files::create_private_folder);
        let _ = folder.and_then(|()| files::replace(&file, [&heading, version].concat().as_bytes()));
    }
    Some(version.into())
}

fn has_only_dolt(version: &str) -> bool {
    let numbers: Vec<u32> = version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect();
    numbers[..] >= FIRST_WITH_ONLY_DOLT[..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_cannot_be_read_is_not_held_against_it() {
        assert_eq!(["0.9.2", "0.47.1", "0.50.3", "HEAD-a3f8"].map(has_only_dolt), [false; 4]);
        assert_eq!(["0.51.0", "1.0.5", "1.1.0-rc.2"].map(has_only_dolt), [true; 3]);
    }
}
