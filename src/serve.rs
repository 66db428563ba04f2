//! `forge serve`

use std::io::{self, Write};
use std::path::PathBuf;

use forge_server::{AllowedHost, Asset, Contents, ListenOptions, Reach, Server, Site};
use tokio::signal::unix::{SignalKind, signal};

use crate::start::Options;
use crate::{Folders, memory};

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
    /// Accept connections from other machines too
    #[arg(long)]
    lan: bool,
    /// Also answer to this name, as behind a reverse proxy or Tailscale; repeat it for each
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<AllowedHost>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    serve(arguments.folders.options()?, arguments.listening).await
}

/// Serves until a signal says to stop.
pub async fn serve(options: Options, listening: Listening) -> anyhow::Result<()> {
    memory::keep_little_freed();
    let stop = stop_signal()?;
    let (name, usual_port) = if options.is_demo { ("The FORGE demo", DEMO_PORT) } else { ("FORGE", PORT) };
    let reach = if listening.lan { Reach::Lan } else { Reach::Loopback };
    let session = options.follow()?;
    tokio::spawn(memory::give_back_after_imports(forge_hub::Changes::of(&session)));
    let site = include!(concat!(env!("OUT_DIR"), "/site.rs"));
    let port = listening.port.unwrap_or(usual_port);
    let tls = listening.tls_cert.zip(listening.tls_key);
    let is_in_the_open = reach == Reach::Lan && tls.is_none();
    let server =
        Server::bind(session.clone(), site, ListenOptions { reach, port, allowed_hosts: listening.allow_host, tls })
            .await?;
    let public = server.public_addresses();
    session.announce(public.first().unwrap_or(&server.local_address()));

    let link = |address: &str, secret: &forge_hub::Secret| {
        let secret: String = form_urlencoded::byte_serialize(secret.reveal().as_bytes()).collect();
        format!("{address}/?token={secret}")
    };
    let token = server.access().owner_token();
    let mut greeting = format!("{name} is at {}\n", link(&server.local_address(), token));
    greeting.extend(public.iter().map(|address| format!("From elsewhere: {}\n", link(address, token))));
    if let Some(first) = public.first() {
        greeting += &forge_render::qr::text(&link(first, token));
        greeting += "These sign in as you. For a teammate, `forge share NAME` makes a link that you can revoke.\n";
    } else if reach == Reach::Lan {
        greeting += "This machine has no network address just now.\n";
    }
    if is_in_the_open {
        greeting += "It listens on every address, over plain HTTP. Anyone who can watch the network sees the token and all \
                     data, and with the token can run commands as you.\n";
    }
    // A service may have no stdout, and serves all the same.
    let _ = writeln!(io::stdout(), "{greeting}Press Ctrl-C to stop.");
    if !listening.no_open && has_a_desktop() {
        let link = link(&server.local_address(), &server.access().issue_launch_pass()?);
        std::thread::spawn(move || {
            webbrowser::open(&link).inspect_err(|error| tracing::info!("no browser opened: {error}"))
        });
    }
    server.run(stop).await;
    session.close().await;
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
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
