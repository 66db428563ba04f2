//! The HTTP server. One guard wraps every route; see `docs/access.md`.

mod api;
mod assets;
mod connections;
mod events;
mod guard;
mod headers;
mod mcp;
mod openapi;
mod orders;
mod pace;
mod pages;
mod plans;
mod refusal;
mod renderer;
mod rights;
mod sign_in;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware;
use axum::routing::{get, post};
use forge_hub::{Access, AccessError, Session};
use tokio::net::TcpListener;
use tokio_rustls::rustls::ServerConfig;
use tokio_util::sync::CancellationToken;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::limit::RequestBodyLimitLayer;
use tower_http::timeout::TimeoutLayer;
use tower_http::trace::TraceLayer;

pub use assets::{Asset, Contents, Site};
pub use guard::AllowedHost;
use pages::page_paths;

const BODY_LIMIT: usize = 1 << 20;
/// The longest wait for a response to begin. A stream may then go on for ever.
const RESPONSE_DEADLINE: Duration = Duration::from_secs(60);
/// How long open requests get to finish when FORGE is told to stop.
const FAREWELL: Duration = Duration::from_secs(2);

/// Who can connect.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    Loopback,
    Lan,
}

/// Where and how the server listens.
#[derive(Debug, Clone, Default)]
pub struct ListenOptions {
    pub reach: Reach,
    /// 0 takes any free one.
    pub port: u16,
    pub allowed_hosts: Vec<AllowedHost>,
    /// A certificate chain and its key, both PEM.
    pub tls: Option<(PathBuf, PathBuf)>,
}

/// Why the server cannot start.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("port {0} is already in use; stop what is using it, or choose another with --port")]
    PortInUse(u16),
    #[error("cannot listen on {address}: {}", forge_host::files::describe(cause))]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("{} cannot be used for TLS: {cause}", file.display())]
    Tls { file: PathBuf, cause: String },
    #[error(transparent)]
    Access(#[from] AccessError),
}

/// What the handlers share. Each gets its session from the guard, as the person who is asking.
#[derive(Debug)]
struct Shared {
    gate: guard::Gate,
    access: Access,
    site: Site,
    listening: ListenOptions,
    streams: connections::Places<String>,
    stopping: CancellationToken,
}

type State = axum::extract::State<Arc<Shared>>;

/// A server that has its port, and is ready to run.
#[derive(Debug)]
pub struct Server {
    listener: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    shared: Arc<Shared>,
}

impl Server {
    pub async fn bind(session: Session, site: Site, listening: ListenOptions) -> Result<Self, ServeError> {
        let ListenOptions { reach, port, .. } = listening;
        let tls = listening.tls.as_ref().map(|(certificate, key)| connections::tls(certificate, key)).transpose()?;
        let address =
            SocketAddr::new(if reach == Reach::Lan { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST }.into(), port);
        let refused = |cause: io::Error| match cause.kind() {
            io::ErrorKind::AddrInUse => ServeError::PortInUse(port),
            _ => ServeError::Listen { address, cause },
        };
        let listener = TcpListener::bind(address).await.map_err(refused)?;
        let listening = ListenOptions { port: listener.local_addr().map_err(refused)?.port(), ..listening };
        let access = session.access()?;
        let streams = Default::default();
        let stopping = CancellationToken::new();
        Ok(Self {
            listener,
            tls,
            shared: Arc::new(Shared { access, gate: guard::Gate::new(session), site, listening, streams, stopping }),
        })
    }

    pub fn access(&self) -> &Access {
        &self.shared.access
    }

    fn address(&self, ip: IpAddr) -> String {
        format!(
            "{}://{}",
            if self.tls.is_some() { "https" } else { "http" },
            SocketAddr::new(ip, self.shared.listening.port)
        )
    }

    pub fn local_address(&self) -> String {
        self.address(Ipv4Addr::LOCALHOST.into())
    }

    /// The addresses at which other machines can reach this server, the likeliest first.
    pub fn public_addresses(&self) -> Vec<String> {
        let listening = &self.shared.listening;
        let mut interfaces =
            if listening.reach == Reach::Lan { if_addrs::get_if_addrs().unwrap_or_default() } else { Vec::new() };
        interfaces
            .retain(|interface| interface.ip().is_ipv4() && !interface.is_loopback() && !interface.is_link_local());
        interfaces.sort_by_key(|interface| {
            ["docker", "br-", "veth", "virbr"].iter().any(|start| interface.name.starts_with(start))
        });
        let named = listening.allowed_hosts.iter().map(|host| host.address(listening));
        named.chain(interfaces.iter().map(|interface| self.address(interface.ip()))).collect()
    }

    /// The whole application, with its middleware from the outside in.
    pub fn router(&self) -> Router {
        let routes = Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route(forge_hub::alerts::ANSWER_PATH, post(plans::answer))
            .merge(sign_in::routes())
            .merge(api::routes())
            .merge(mcp::routes())
            .merge(assets::routes())
            .merge(pages::routes())
            .with_state(self.shared.clone());
        // The path alone is logged, because a query can hold the token.
        let span = |request: &Request| tracing::debug_span!("request", method = %request.method(), path = request.uri().path());
        let stack = ServiceBuilder::new()
            .layer(TraceLayer::new_for_http().make_span_with(span))
            .layer(headers::layer())
            .layer(CatchPanicLayer::new())
            // Its default rule leaves event streams alone.
            .layer(CompressionLayer::new())
            .layer(TimeoutLayer::with_status_code(StatusCode::SERVICE_UNAVAILABLE, RESPONSE_DEADLINE))
            .layer(middleware::from_fn(refusal::closing_the_connection))
            .layer(middleware::from_fn_with_state(self.shared.clone(), refusal::for_browsers))
            .layer(middleware::from_fn_with_state(self.shared.clone(), guard::guard));
        routes.layer(RequestBodyLimitLayer::new(BODY_LIMIT)).layer(stack)
    }

    /// Serves until `stop` completes, then ends the streams and lets open requests finish.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let router = self.router();
        let stopping = self.shared.stopping.clone();
        let serving = connections::accept(self.listener, self.tls, router, stopping.clone());
        let farewell = async {
            stop.await;
            stopping.cancel();
            tokio::time::sleep(FAREWELL).await;
        };
        tokio::select! {
            () = serving => {}
            () = farewell => {}
        }
    }
}
