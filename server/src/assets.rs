//! The page's own files, under `/pkg/`.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Path as Segment;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use flate2::read::GzDecoder;
use forge_app::document::Bundle;

use crate::{Shared, State};

const WASM: &str = "forge.wasm";
const SCRIPT: &str = "forge.js";
const SERVICE_WORKER: &str = "worker.js";
const STYLES: &str = "forge.css";

/// A file inside the binary.
#[derive(Debug, Clone, Copy)]
pub struct Asset {
    pub name: &'static str,
    pub contents: Contents,
}

#[derive(Debug, Clone, Copy)]
pub enum Contents {
    Plain(&'static [u8]),
    /// Every browser takes gzip, so the plain bytes are not worth their megabytes.
    Packed {
        gzip: &'static [u8],
        brotli: Option<&'static [u8]>,
    },
}

impl Asset {
    /// The content encoding, and the bytes in it.
    fn best_for(&self, accepted: &str) -> (&'static str, Cow<'static, [u8]>) {
        match self.contents {
            Contents::Packed { brotli: Some(bytes), .. } if accepts(accepted, "br") => ("br", bytes.into()),
            Contents::Packed { gzip, .. } if accepts(accepted, "gzip") => ("gzip", gzip.into()),
            _ => ("identity", self.plain()),
        }
    }

    fn plain(&self) -> Cow<'static, [u8]> {
        match self.contents {
            Contents::Plain(bytes) => bytes.into(),
            Contents::Packed { gzip, .. } => {
                let mut bytes = Vec::new();
                GzDecoder::new(gzip).read_to_end(&mut bytes).expect("the build script packed it");
                bytes.into()
            }
        }
    }
}

/// The files that the pages load.
#[derive(Debug, Clone)]
pub struct Site {
    /// A hash of the assets.
    pub build: &'static str,
    pub assets: &'static [Asset],
    /// Where `cargo leptos watch` keeps rewriting the WASM module and its script.
    pub development_folder: Option<PathBuf>,
}

impl Site {
    fn asset(&self, name: &str) -> Option<&Asset> {
        self.assets.iter().find(|asset| asset.name == name)
    }

    pub(crate) fn bundle(&self) -> Bundle {
        Bundle { build: self.build.into(), has_wasm: self.development_folder.is_some() || self.asset(WASM).is_some() }
    }

    pub(crate) fn styles(&self) -> String {
        self.asset(STYLES).map(|asset| String::from_utf8_lossy(&asset.plain()).into()).unwrap_or_default()
    }
}

pub fn routes() -> Router<Arc<Shared>> {
    Router::new().route("/pkg/{name}", get(current)).route("/pkg/{build}/{name}", get(of_a_build))
}

/// For the service worker and its icon, whose addresses must outlast a build.
async fn current(shared: State, Segment(name): Segment<String>, headers: HeaderMap) -> Response {
    serve(&shared.site, &name, &headers, "no-store").await
}

/// Another build's piece of WASM would corrupt the page that asked for it, so that is not found.
async fn of_a_build(shared: State, Segment((build, name)): Segment<(String, String)>, headers: HeaderMap) -> Response {
    if build != shared.site.build {
        return StatusCode::NOT_FOUND.into_response();
    }
    serve(&shared.site, &name, &headers, "private, max-age=31536000, immutable").await
}

async fn serve(site: &Site, name: &str, headers: &HeaderMap, caching: &'static str) -> Response {
    let kind = [(header::CONTENT_TYPE, media_type(name))];
    if let Some(folder) = &site.development_folder
        && [WASM, SCRIPT].contains(&name)
    {
        // Saying "identity" keeps the compression layer off a debug module of tens of megabytes.
        let file = tokio::fs::read(folder.join(name)).await.map_err(|_| StatusCode::NOT_FOUND);
        return file.map(|bytes| (kind, [(header::CONTENT_ENCODING, "identity")], bytes)).into_response();
    }
    let Some(asset) = site.asset(name) else { return StatusCode::NOT_FOUND.into_response() };
    let accepted = headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (encoding, bytes) = asset.best_for(accepted);
    let headers =
        [(header::CONTENT_ENCODING, encoding), (header::CACHE_CONTROL, caching), (header::VARY, "accept-encoding")];
    // It shows notifications, each with an icon, for all of the app.
    let of_the_worker = (name == SERVICE_WORKER).then_some([
        ("service-worker-allowed", "/"),
        ("content-security-policy", "default-src 'none'; img-src 'self'"),
    ]);
    (kind, headers, of_the_worker, Body::from(bytes)).into_response()
}

fn accepts(accepted: &str, encoding: &str) -> bool {
    accepted.split(',').any(|offer| {
        let (name, quality) = offer.split_once(';').unwrap_or((offer, ""));
        name.trim() == encoding && quality.trim().strip_prefix("q=").and_then(|q| q.parse().ok()) != Some(0.0)
    })
}

fn media_type(name: &str) -> &'static str {
    match Path::new(name).extension().and_then(|extension| extension.to_str()) {
        Some("wasm") => "application/wasm",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("png") => "image/png",
        Some("webmanifest") => "application/manifest+json",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    }
}
