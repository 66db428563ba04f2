//! The HTTP server. One guard wraps every route; see `docs/access.md`.

mod api;
mod assets;
mod events;
mod guard;
mod headers;
mod mcp;
mod pages;
mod sign_in;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware;
use axum::routing::get;
use axum::serve::ListenerExt;
use forge_engine::{Access, AccessError, Engine};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::limit::RequestBodyLimitLayer;
use tower_http::timeout::TimeoutLayer;
use tower_http::trace::TraceLayer;

pub use assets::{Asset, Site};
pub use pages::{page_paths, server_function_paths};

const BODY_LIMIT: usize = 1 << 20;
/// The longest wait for a response to begin. A stream may then go on for ever.
const RESPONSE_DEADLINE: Duration = Duration::from_secs(60);
/// How long open requests get to finish when FORGE is told to stop.
const FAREWELL: Duration = Duration::from_secs(2);

/// Who can connect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Loopback,
    Lan,
}

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("port {0} is already in use; stop what is using it, or choose another with --port")]
    PortInUse(u16),
    #[error("cannot listen on {address}: {}", forge_engine::describe(cause))]
    Listen { address: SocketAddr, cause: io::Error },
    #[error(transparent)]
    Access(#[from] AccessError),
}

/// What the handlers share.
#[derive(Debug)]
struct Shared {
    engine: Engine,
    access: Access,
    site: Site,
    reach: Reach,
    port: u16,
    stopping: CancellationToken,
}

type State = axum::extract::State<Arc<Shared>>;

#[derive(Debug)]
pub struct Server {
    listener: TcpListener,
    shared: Arc<Shared>,
}

impl Server {
    /// Port 0 takes any free port.
    pub async fn bind(engine: Engine, site: Site, reach: Reach, port: u16) -> Result<Self, ServeError> {
        let address =
            SocketAddr::new(if reach == Reach::Lan { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST }.into(), port);
        let refused = |cause: io::Error| match cause.kind() {
            io::ErrorKind::AddrInUse => ServeError::PortInUse(port),
            _ => ServeError::Listen { address, cause },
        };
        let listener = TcpListener::bind(address).await.map_err(refused)?;
        let port = listener.local_addr().map_err(refused)?.port();
        let shared = Shared { access: engine.access()?, engine, site, reach, port, stopping: CancellationToken::new() };
        Ok(Self { listener, shared: Arc::new(shared) })
    }

    pub fn access(&self) -> &Access {
        &self.shared.access
    }

    pub fn local_address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.shared.port).into()
    }

    /// The addresses at which other machines can reach this server.
    pub fn lan_addresses(&self) -> Vec<SocketAddr> {
        let interfaces =
            if self.shared.reach == Reach::Lan { if_addrs::get_if_addrs().unwrap_or_default() } else { Vec::new() };
        let is_reachable = |ip: &IpAddr| ip.is_ipv4() && !ip.is_loopback();
        interfaces
            .iter()
            .map(|interface| interface.ip())
            .filter(is_reachable)
            .map(|ip| (ip, self.shared.port).into())
            .collect()
    }

    /// The whole application, with its middleware from the outside in.
    pub fn router(&self) -> Router {
        let routes = Router::new()
            .route("/healthz", get(async || "ok\n"))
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
            .layer(middleware::from_fn_with_state(self.shared.clone(), guard::guard));
        routes.layer(RequestBodyLimitLayer::new(BODY_LIMIT)).layer(stack)
    }

    /// Serves until `stop` completes, then ends the streams and lets open requests finish.
    pub async fn run(self, stop: impl Future<Output = ()>) -> io::Result<()> {
        let (router, stopping) = (self.router(), self.shared.stopping.clone());
        // Small events should leave at once. If the option cannot be set they are only slower.
        let listener = self.listener.tap_io(|connection| _ = connection.set_nodelay(true));
        let serving = axum::serve(listener, router).with_graceful_shutdown(stopping.clone().cancelled_owned());
        let farewell = async {
            stop.await;
            stopping.cancel();
            tokio::time::sleep(FAREWELL).await;
        };
        tokio::select! {
            outcome = serving => outcome,
            () = farewell => Ok(()),
        }
    }
}
