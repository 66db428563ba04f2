//! Accepts connections, with TLS if there is a certificate, and drops those that only hold a place.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::ServeError;

/// For a handshake, for a request's headers, and for a client to take what is sent to it.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(20);
/// This machine is not limited, since a proxy's connections all come from it.
const MOST_FROM_AN_ADDRESS: usize = 64;

/// Counts what each of some parties has open.
#[derive(Debug)]
pub struct Places<K>(Arc<Mutex<HashMap<K, usize>>>);

/// It is given back when this is dropped.
#[derive(Debug)]
pub struct Place<K: Eq + Hash>(Places<K>, K);

impl<K> Default for Places<K> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Clone + Eq + Hash> Places<K> {
    pub fn take(&self, party: K, most: usize) -> Option<Place<K>> {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let count = counts.entry(party.clone()).or_default();
        if *count >= most {
            return None;
        }
        *count += 1;
        Some(Place(Self(self.0.clone()), party))
    }
}

impl<K: Eq + Hash> Drop for Place<K> {
    fn drop(&mut self) {
        let mut counts = self.0.0.lock().unwrap_or_else(PoisonError::into_inner);
        match counts.get_mut(&self.1) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(counts.remove(&self.1)),
        }
    }
}

pub fn tls(certificate: &Path, key: &Path) -> Result<Arc<ServerConfig>, ServeError> {
    let unusable = |file: &Path, cause: &dyn ToString| ServeError::Tls { file: file.into(), cause: cause.to_string() };
    let chain: Vec<_> = CertificateDer::pem_file_iter(certificate)
        .and_then(Iterator::collect)
        .map_err(|cause| unusable(certificate, &cause))?;
    if chain.is_empty() {
        return Err(unusable(certificate, &"it holds no PEM certificate"));
    }
    let private = PrivateKeyDer::from_pem_file(key).map_err(|cause| unusable(key, &cause))?;
    let builder =
        ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into()).with_safe_default_protocol_versions();
    let config = builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private));
    config.map(Arc::new).map_err(|cause| unusable(key, &cause))
}

/// Until `stopping`, and then until each open request has been answered.
pub async fn accept(
    listener: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    router: Router,
    stopping: CancellationToken,
) {
    let open = TaskTracker::new();
    let places = Places::default();
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        let Ok((connection, peer)) = accepted else {
            // Most likely there are no descriptors left, until some connection ends.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let most = if peer.ip().is_loopback() { usize::MAX } else { MOST_FROM_AN_ADDRESS };
        let Some(place) = places.take(peer.ip(), most) else { continue };
        // Small events should leave at once. If the option cannot be set they are only slower.
        let _ = connection.set_nodelay(true);
        let mut connection = TimeoutWriter::new(connection);
        connection.set_timeout(Some(CLIENT_TIMEOUT));
        let connection = Box::pin(connection);
        let tls = tls.clone();
        let router = router.clone();
        let stopping = stopping.clone();
        open.spawn(async move {
            let _place = place;
            let Some(tls) = tls else { return serve(connection, router, stopping).await };
            if let Ok(Ok(connection)) = timeout(CLIENT_TIMEOUT, TlsAcceptor::from(tls).accept(connection)).await {
                serve(connection, router, stopping).await;
            }
        });
    }
    open.close();
    open.wait().await;
}

async fn serve(connection: impl AsyncRead + AsyncWrite + Unpin, router: Router, stopping: CancellationToken) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(CLIENT_TIMEOUT).max_buf_size(128 << 10);
    let mut serving =
        std::pin::pin!(builder.serve_connection(TokioIo::new(connection), TowerToHyperService::new(router)));
    if stopping.run_until_cancelled(&mut serving).await.is_none() {
        serving.as_mut().graceful_shutdown();
        // A client that has gone is no error of ours.
        let _ = serving.await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_client_that_never_ends_its_headers_is_dropped() {
        let (mut client, connection) = tokio::io::duplex(1_024);
        tokio::spawn(serve(connection, Router::new(), CancellationToken::new()));
        client.write_all(b"GET / HTTP/1.1\r\nHost: ").await.unwrap();
        assert!(timeout(2 * CLIENT_TIMEOUT, client.read_to_end(&mut Vec::new())).await.is_ok());
    }
}
