//! `forge mcp`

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
    let session = arguments.folders.options()?.look(&[]).await?;
    if arguments.token {
        return Ok(output::say(&[session.access()?.agent_token().reveal()])?);
    }
    let served = forge_hub::chat::mcp_server(&session).serve_on(tokio::io::stdin(), tokio::io::stdout()).await;
    session.close().await;
    Ok(served?)
}
