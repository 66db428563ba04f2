//! `forge doctor`

use anyhow::bail;
use forge_model::format::{counted, printable};
use forge_model::health::{Check, Verdict};
use forge_model::live::Topic;
use forge_model::settings::Section;
use forge_node::checkup;
use forge_settings::ConfigError;

use serde::Serialize;

use crate::Folders;
use crate::output::Format;
use crate::start::Options;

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
    let listing = Listing { checks: checkup(arguments.folders.options()?).await };
    arguments.format.print(&listing, &[], |listing| lines(&listing.checks).join("\n"))?;
    match listing.checks.iter().filter(|check| check.verdict == Verdict::Problem).count() {
        0 => Ok(()),
        problems => bail!("Found {}", counted(problems, "problem")),
    }
}

/// It changes nothing, but for upgrading an older `forge.db`.
pub async fn checkup(options: Options) -> Vec<Check> {
    let environment = options.environment.clone();
    let mut checks = checkup::of_machine(&environment).await;
    let session = match options.look(&[Topic::Tasks, Topic::Workers]).await {
        Ok(session) => session,
        Err(cause) => {
            checks.extend(
                cause
                    .downcast::<ConfigError>()
                    .map_or_else(|cause| vec![checkup::fatal(cause)], checkup::of_broken_settings),
            );
            return checks;
        }
    };
    let snapshot = session.snapshot();
    checks.extend(checkup::of_settings(&environment, &snapshot.config));
    checks.extend(checkup::of_observed(&snapshot, &snapshot.config));
    checks.extend(forge_hub::checkup(&session, Section::Doctor));
    checks.extend(checkup::of_pull_requests(&environment, &snapshot, &snapshot.config).await);
    session.close().await;
    checks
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
