//! `forge doctor`

use anyhow::bail;
use forge_engine::{Check, Verdict};
use forge_model::format::counted;
use serde::Serialize;

use crate::Folders;
use crate::output::{Format, printable};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Listing {
    checks: Vec<Check>,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let listing = Listing { checks: forge_engine::checkup(arguments.folders.options()?).await };
    arguments.format.print(&listing, &[], |listing| lines(&listing.checks).join("\n"))?;
    match listing.checks.iter().filter(|check| check.verdict == Verdict::Problem).count() {
        0 => Ok(()),
        problems => bail!("Found {}", counted(problems, "problem")),
    }
}

/// Not a table, which would cut a long path short.
pub fn lines(checks: &[Check]) -> Vec<String> {
    let width = checks.iter().map(|check| check.subject.chars().count()).max().unwrap_or(0);
    let line = |verdict: &str, subject: &str, text: &str| printable(&format!("{verdict:7}  {subject:width$}  {text}"));
    let of_one = |check: &Check| {
        let fix = check.fix.as_ref().map(|fix| line("", "", &format!("Fix: {fix}")));
        [line(&check.verdict.to_string(), &check.subject, &check.finding)].into_iter().chain(fix)
    };
    checks.iter().flat_map(of_one).collect()
}
