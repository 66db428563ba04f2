//! Runs the `forge ask` and `forge task` of an agent on another machine, each once. The node judges what they may do.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::{self, MIB};
use forge_host::process::{self, Limits};
use forge_model::run::guest::{GuestReply, GuestRequest};
use tokio::process::Command;
use tokio::task::JoinSet;

use crate::executor::Executor;
use crate::job::{Job, Observer};
use crate::programs::requests::is_allowed_from_a_host;

/// `forge ask --wait` lasts until a person answers.
const LIMITS: Limits = Limits { deadline: Duration::from_hours(24), output_bytes: MIB };
const MOST_AT_ONCE: usize = 8;
const MOST_IN_AN_ATTEMPT: usize = 1_000;

pub(super) struct Errands {
    folder: PathBuf,
    running: JoinSet<GuestReply>,
    /// Those that the host still waits for. A reply is sent until the host stops asking.
    replies: HashMap<u64, Option<GuestReply>>,
    count: usize,
}

fn refusal(number: u64, reason: impl std::fmt::Display) -> GuestReply {
    GuestReply { number, output: String::new(), errors: format!("error: {reason}\n"), status: 1 }
}

impl Errands {
    pub fn new(attempt_folder: &Path) -> Self {
        Self { folder: attempt_folder.into(), running: JoinSet::new(), replies: HashMap::new(), count: 0 }
    }

    pub fn replies(&mut self) -> Vec<GuestReply> {
        while let Some(Ok(reply)) = self.running.try_join_next() {
            self.replies.insert(reply.number, Some(reply));
        }
        self.replies.values().flatten().cloned().collect()
    }

    /// `command` gives FORGE's own, as the run's agent would have it here.
    pub fn take(&mut self, mut waiting: Vec<GuestRequest>, command: impl Fn() -> Command) {
        waiting.truncate(MOST_IN_AN_ATTEMPT);
        self.replies.retain(|number, _| waiting.iter().any(|request| request.number == *number));
        for GuestRequest { number, arguments } in waiting {
            if self.replies.contains_key(&number) || self.running.len() >= MOST_AT_ONCE {
                continue;
            }
            self.count += 1;
            let reason = if !is_allowed_from_a_host(&arguments) {
                Some("only `ask` and `task`, on the run's own workspace, are passed on from another machine")
            } else if self.count > MOST_IN_AN_ATTEMPT {
                Some("this attempt has given too many commands")
            } else if files::create_private(&self.folder.join(format!("errand-{number:016x}"))).is_err() {
                Some("the run's loop was started again meanwhile, so this may or may not have been done")
            } else {
                None
            };
            self.replies.insert(number, reason.map(|reason| refusal(number, reason)));
            if reason.is_none() {
                let mut command = command();
                self.running.spawn(async move { run(number, command.args(arguments)).await });
            }
        }
    }
}

async fn run(number: u64, command: &mut Command) -> GuestReply {
    match process::run(command, LIMITS).await {
        Ok(output) => GuestReply {
            number,
            status: output.status.code().unwrap_or(1),
            output: files::decode(output.stdout),
            errors: output.stderr,
        },
        Err(cause) => refusal(number, cause),
    }
}

impl<J: Job, O: Observer> Executor<J, O> {
    pub(super) fn errand_command(&self) -> Command {
        let mut command = self.marked_variables().command_at(&self.machine.forge);
        command.envs(self.job.variables()).current_dir(&self.run.spec.workspace_folder);
        command
    }
}
