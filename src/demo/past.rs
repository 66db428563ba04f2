//! The demo's last few weeks: closed tasks, the logs of the calls that went into them, and budgets.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use forge_model::task::{Kind, Status};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::backlog::{Backlog, Bead, Planned};
use super::cast::{CAST, Part, Project};
use super::transcript::{Transcript, any_id, any_usage};
use super::{scratch, stories};

const TASKS: i64 = 45;
const HOURS_APART: i64 = 11;
/// Payments has this many more from before the logs begin, so that it has a learned order.
const UNLOGGED_TASKS: i64 = 50;
const REASONS: [&str; 7] = [
    "Done behind a flag, with tests for both paths",
    "Checked on staging with a copy of last week's data",
    "Shipped, and the runbook says how to turn it off",
    "Smaller than planned: the library does most of it",
    "Dropped after the redesign, which made it needless",
    "Covered by three new tests, one of which failed before",
    "Done as designed, apart from the retry, which the client has already",
];
const LABELS: [&[&str]; 5] = [&["api"], &["reliability"], &["api", "security"], &["performance"], &["reliability"]];
const SETTINGS: &str = "cost_tracking: {daily_budget_usd: 120, monthly_budget_usd: 1500, bead_budget_usd: 25}\n\
                       accounts: [{name: own, agent: claude-code, folder: ~/.claude}, {name: work, agent: claude-code, folder: ~/.claude-work}]\n\
                       workers: {max_workers: 20}\n\
                       runs: {check: sh check.sh}\n\
                       launchers: {scripted: {executable: launchers/scripted, models: [sonnet, opus, haiku]}}\n";
const SUBSCRIPTIONS: &str =
    "subscriptions: [{provider: Z.ai, plan: Coding, monthly_cost: 30, monthly_tokens: 900000000, renewal_date: 1}]\n";

pub fn write_settings(forge_home: &Path) -> std::io::Result<()> {
    fs::create_dir_all(forge_home.join("views"))?;
    let files = [
        ("config.yaml", SETTINGS),
        ("subscriptions.yaml", SUBSCRIPTIONS),
        ("views/release.yaml", include_str!("release.yaml")),
    ];
    let files = files.map(|(name, text)| (forge_home.join(name), text));
    files.into_iter().filter(|(path, _)| !path.exists()).try_for_each(|(path, text)| fs::write(path, text))
}

/// The project's backlog, and then the tasks that came before it. Each closed task has its calls in its worker's
/// rotated log and a brief conversation, unless it has a story.
pub fn beads(root: &Path, project: Project) -> Result<Vec<Bead>> {
    let backlog = Backlog::of(project)?;
    let crew: Vec<&Part> = CAST.iter().filter(|part| part.project == project).collect();
    let earlier = |number: i64| {
        let bead = Bead::from(Planned {
            id: format!("{}-p{number}", backlog.prefix),
            title: backlog.follow_ups[number as usize % backlog.follow_ups.len()].clone(),
            status: Some(Status::Closed),
            kind: fastrand::choice([Kind::Task, Kind::Bug, Kind::Feature]),
            priority: fastrand::u8(1..=3),
            hours_old: number * HOURS_APART + fastrand::i64(12..40),
            assignee: Some(crew[number as usize % crew.len()].name.into()),
            labels: LABELS[number as usize % LABELS.len()].iter().map(ToString::to_string).collect(),
            ..Planned::default()
        });
        let closed_at = bead.created_at + SignedDuration::from_mins(fastrand::i64(240..1_300));
        let close_reason = Some(REASONS[number as usize % REASONS.len()].into());
        Bead { closed_at: Some(closed_at), close_reason, updated_at: closed_at, ..bead }
    };
    let unlogged = |number: i64| {
        let bead = earlier(number);
        let created_at = bead.created_at - SignedDuration::from_hours(if number % 2 == 0 { 60 } else { 0 });
        let started_at = bead.closed_at.map(|at| at - SignedDuration::from_hours(1));
        Bead { assignee: None, created_at, started_at, ..bead }
    };
    let oldest = if project == Project::Payments { TASKS + UNLOGGED_TASKS } else { TASKS };
    let past: Vec<Bead> = (TASKS + 1..=oldest).rev().map(unlogged).chain((1..=TASKS).rev().map(earlier)).collect();
    let mut beads = [backlog.into_beads(), past].concat();
    let logs = scratch::home(root).join(".forge/logs");
    fs::create_dir_all(&logs)?;
    let mut written = stories::written()?;
    for bead in &mut beads {
        let part = CAST.iter().find(|part| bead.assignee.as_deref() == Some(part.name));
        let Some((part, closed_at)) = part.zip(bead.closed_at) else { continue };
        let minutes = fastrand::i64(15..110);
        bead.started_at = Some(closed_at - SignedDuration::from_mins(minutes));
        let story = written.remove(&bead.id);
        let conversation = (part.program == "claude").then(any_id);
        if story.is_none() {
            let mut log = File::options().create(true).append(true).open(logs.join(format!("{}.log.1", part.name)))?;
            log.write_all(
                calls(bead, part, &project.folder(root), conversation.as_deref(), closed_at, minutes).as_bytes(),
            )?;
        }
        if let Some(conversation) = conversation {
            let steps = story.unwrap_or_else(|| stories::brief(bead));
            stories::tell(
                &mut Transcript::create(root, part, conversation)?,
                &steps,
                closed_at - SignedDuration::from_mins(minutes),
            )?;
        }
    }
    Ok(beads)
}

fn calls(
    bead: &Bead,
    part: &Part,
    folder: &Path,
    conversation: Option<&str>,
    closed_at: Timestamp,
    minutes: i64,
) -> String {
    let call = |number: i64| {
        let id = format!("msg_{}_{number}", bead.id);
        let at = closed_at - SignedDuration::from_secs(20 * number);
        let line = json!({
            "type": "assistant", "timestamp": at, "bead_id": bead.id, "cwd": folder, "request_id": id,
            "session_id": conversation,
            "message": {"id": id, "model": part.model, "usage": any_usage()},
        });
        format!("{line}\n")
    };
    (1..3 * minutes).rev().map(call).collect()
}
