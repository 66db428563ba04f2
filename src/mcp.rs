//! `forge mcp`

use forge_engine::Engine;

use crate::{Folders, output};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    /// Print the token for /mcp on a running server, which can only read and propose
    #[arg(long)]
    token: bool,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let engine = Engine::look(arguments.folders.options()?, &[]).await?;
    if arguments.token {
        return Ok(output::say(&[engine.access()?.agent_token().reveal()])?);
    }
    let served = engine.mcp_server().serve_on(tokio::io::stdin(), tokio::io::stdout()).await;
    engine.close().await;
    Ok(served?)
}
