//! A run whose agent works on another machine is a guest there. Its journal, task and queue stay in the project's home.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::outcome::Cut;
use super::settings::{Driver, Limits, Permissions};
use crate::ids::{CommitId, RunId, TaskId};
use crate::spend::{Money, Totals};

/// One attempt or one check of a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestJobId {
    pub run: RunId,
    pub name: String,
}

/// All that a host needs to do a job by itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestJob {
    pub id: GuestJobId,
    /// The folder of the host's clone.
    pub project: String,
    pub task: TaskId,
    pub worker: String,
    /// What its tree has checked out.
    pub head: CommitId,
    /// A commit on top of `head` that has the tree's files. The uploaded bundle has it.
    pub files: CommitId,
    pub setup: Option<String>,
    pub check: Option<String>,
    pub limits: Limits,
    /// With none, the job is to run the check.
    pub attempt: Option<GuestAttempt>,
}

/// What a job's agent is given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestAttempt {
    pub number: usize,
    pub driver: Driver,
    pub model: Option<String>,
    pub permissions: Permissions,
    pub prompt: String,
    /// The files are no longer those of the base.
    pub has_earlier_work: bool,
    /// The attempt's cap, and what is left of the run's budget. They hold even while the home cannot be reached.
    pub most_usd: Option<Money>,
    pub budget_usd: Option<Money>,
}

/// What a home must know before it sends a job.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestSurvey {
    /// Some that the clone has, which a bundle can leave out.
    pub commits: Vec<CommitId>,
    /// How a shell runs FORGE there.
    pub forge: String,
}

/// The home's question about a job. It also tells the job that its home is still there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestLook {
    pub job: GuestJobId,
    /// How much of its output, and of its work's bundle, the home has.
    pub output_offset: u64,
    pub bundle_offset: u64,
    pub wish: GuestWish,
    pub replies: Vec<GuestReply>,
}

/// What a home wants of a job that is running.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum GuestWish {
    GoOn,
    /// Its agent waits for a person, so the time does not count.
    Wait,
    Stop,
}

/// How a job stands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestSight {
    pub has_started: bool,
    pub output: Piece,
    pub spend: Spend,
    /// Those that have no reply yet.
    pub requests: Vec<GuestRequest>,
    pub end: Option<GuestEnd>,
    /// Once it has ended.
    pub bundle: Piece,
}

/// What a run has cost so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spend {
    pub totals: Totals,
    /// What the calls to models with no price count as.
    pub assumed_usd: Money,
}

impl Spend {
    /// Larger figures could make every sum overflow.
    pub fn is_credible(&self) -> bool {
        let Totals {
            calls,
            input_tokens,
            output_tokens,
            cache_write_tokens,
            cache_read_tokens,
            unpriced_calls,
            cost_usd,
        } = self.totals;
        let counts = [calls, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens, unpriced_calls];
        counts.iter().all(|&count| count < 1 << 48) && cost_usd.max(self.assumed_usd) < Money::from(1e9)
    }
}

/// How a job ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestEnd {
    pub exit: Result<i32, Cut>,
    /// What only a person can mend, and the output that shows it.
    pub trouble: Option<(String, String)>,
    /// The commit in its bundle that has its tree's files, if an agent has worked on them.
    pub files: Option<CommitId>,
}

/// A `forge ask` or `forge task` of a guest's agent, which its home runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestRequest {
    pub number: u64,
    pub arguments: Vec<String>,
}

/// What came of a [`GuestRequest`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestReply {
    pub number: u64,
    pub output: String,
    pub errors: String,
    pub status: i32,
}

/// A part of a file, which travels as Base64.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Piece(pub Vec<u8>);

impl From<Piece> for String {
    fn from(piece: Piece) -> Self {
        BASE64_STANDARD.encode(piece.0)
    }
}

impl TryFrom<String> for Piece {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}
