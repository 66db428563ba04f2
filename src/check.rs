//! `forge check`

use std::os::unix::process::CommandExt;

use forge_engine::Environment;

/// It becomes the check, so the status and the output are the check's own.
pub async fn run() -> anyhow::Result<()> {
    Err(Environment::of_this_process()?.own_check().await?.exec().into())
}
