//! `forge check`

use std::os::unix::process::CommandExt;

use forge_settings::Environment;

/// It becomes the check, so the status and the output are the check's own.
pub async fn run() -> anyhow::Result<()> {
    Err(forge_node::runs::own_check(&Environment::of_this_process()?).await?.exec().into())
}
