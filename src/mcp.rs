//! `forge mcp`

use forge_hub::chat::{Caller, mcp_server};

use crate::{Folders, output};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    /// Print the token for /mcp on a running server, which can only read, ask and propose
    #[arg(long)]
    token: bool,
    /// The name that the agent's proposals and questions carry [default: its worker's, or else its program's]
    #[arg(long, conflicts_with = "token")]
    name: Option<String>,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let session = arguments.folders.options()?.look(&[]).await?;
    if arguments.token {
        return Ok(output::say(&[session.access()?.agent_token().reveal()])?);
    }
    let server = mcp_server(&session, Caller::Parent { name: arguments.name });
    let served = server.serve_on(tokio::io::stdin(), tokio::io::stdout()).await;
    session.close().await;
    Ok(served?)
}
