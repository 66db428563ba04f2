//! `forge serve`

use std::io::{self, Write};

use forge_engine::{Engine, Options};
use forge_server::{Asset, Reach, Server, Site};
use tokio::signal::unix::{SignalKind, signal};

use crate::Folders;

const PORT: u16 = 7420;
/// So that the demo can run beside the real thing.
const DEMO_PORT: u16 = 7421;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    listening: Listening,
}

#[derive(Debug, clap::Args)]
pub struct Listening {
    /// The port to listen on; 0 takes any free one [default: 7420, or 7421 for the demo]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Accept connections from other machines too, over plain HTTP
    #[arg(long)]
    lan: bool,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    serve(arguments.folders.options()?, arguments.listening).await
}

/// Serves until a signal says to stop.
pub async fn serve(options: Options, listening: Listening) -> anyhow::Result<()> {
    let stop = stop_signal()?;
    let (name, usual_port) = if options.is_demo { ("The FORGE demo", DEMO_PORT) } else { ("FORGE", PORT) };
    let reach = if listening.lan { Reach::Lan } else { Reach::Loopback };
    let engine = Engine::start(options)?;
    let site = include!(concat!(env!("OUT_DIR"), "/site.rs"));
    let server = Server::bind(engine.clone(), site, reach, listening.port.unwrap_or(usual_port)).await?;

    engine.announce(server.lan_addresses().first().copied().unwrap_or(server.local_address()));

    let link = |address, secret: &forge_engine::Secret| {
        let secret: String = form_urlencoded::byte_serialize(secret.reveal().as_bytes()).collect();
        format!("http://{address}/?token={secret}")
    };
    let token = server.access().owner_token();
    let mut greeting = format!("{name} is at {}\n", link(server.local_address(), token));
    for address in server.lan_addresses() {
        greeting += &format!("On the LAN:  {}\n", link(address, token));
    }
    if reach == Reach::Lan {
        greeting += "It listens on every address. Plain HTTP shows the token and all data to anyone who can watch the network.\n";
    }
    // A service may have no stdout, and serves all the same.
    let _ = writeln!(io::stdout(), "{greeting}Press Ctrl-C to stop.");
    if !listening.no_open && has_a_desktop() {
        let link = link(server.local_address(), &server.access().issue_launch_pass()?);
        std::thread::spawn(move || {
            webbrowser::open(&link).inspect_err(|error| tracing::info!("no browser opened: {error}"))
        });
    }
    server.run(stop).await?;
    engine.close().await;
    Ok(())
}

/// Over ssh the only browser would be a text one, which would take over the terminal.
fn has_a_desktop() -> bool {
    cfg!(target_os = "macos")
        || ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME"]
            .iter()
            .any(|name| std::env::var_os(name).is_some())
}

/// SIGHUP is left alone, so that `nohup` works.
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
