//! Hands pages and server functions to Leptos.

use std::future::poll_fn;
use std::sync::{Arc, LazyLock, OnceLock};

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use forge_app::document::{Visit, document};
use forge_hub::Session;
use leptos::config::{LeptosOptions, get_configuration};
use leptos::nonce::use_nonce;
use leptos::prelude::{Owner, provide_context, use_context};
use leptos_axum::ResponseOptions;

use crate::guard::Admitted;
use crate::{Shared, State, headers, renderer};

/// The paths of all pages, as the app's own router declares them.
pub fn page_paths() -> &'static [String] {
    // Listing them switches off data loading for the whole process for a moment, so it must happen only once.
    static PATHS: LazyLock<Vec<String>> = LazyLock::new(|| {
        leptos_axum::generate_route_list(forge_app::App).iter().map(|page| page.path().into()).collect()
    });
    &PATHS
}

fn server_function_paths() -> impl Iterator<Item = &'static str> {
    leptos::server_fn::axum::server_fn_paths().map(|(path, _)| path)
}

pub fn routes() -> Router<Arc<Shared>> {
    let router = page_paths().iter().fold(Router::new(), |router, path| router.route(path, get(page)));
    let router = server_function_paths().fold(router, |router, path| router.route(path, post(server_function)));
    router.fallback(async |shared, session, admitted, request| {
        (StatusCode::NOT_FOUND, page(shared, session, admitted, request).await)
    })
}

/// The whole page is rendered before any of it is sent, so that it reads without scripts.
async fn page(
    shared: State,
    Extension(session): Extension<Session>,
    Extension(admitted): Extension<Admitted>,
    request: Request,
) -> Response {
    let visit = Visit { session, holder: admitted.holder, bundle: shared.site.bundle() };
    let bundle = visit.bundle.clone();
    let reload: Option<LeptosOptions> = shared
        .site
        .development_folder
        .as_ref()
        .and_then(|_| get_configuration(None).ok())
        .map(|found| found.leptos_options);
    let render = move || {
        // Leptos makes the nonce for each render, so the policy cannot be set any earlier.
        let policy = use_nonce()
            .and_then(|nonce| headers::page_policy(&nonce, reload.as_ref().map(|options| options.reload_port)));
        if let Some((response, policy)) = use_context::<ResponseOptions>().zip(policy) {
            response.insert_header(header::CONTENT_SECURITY_POLICY, policy);
        }
        document(&bundle, reload.clone())
    };
    let owner = Arc::new(OnceLock::new());
    let prepare = {
        let owner = owner.clone();
        move || {
            provide_context(visit.clone());
            owner.get_or_init(Owner::current);
        }
    };
    // Leptos reads the title outside the request's owner. After a wait it would find no signals, or another request's.
    let mut rendering = leptos_axum::render_app_async_with_context(prepare, render)(request);
    let page = poll_fn(move |context| match owner.get() {
        Some(Some(owner)) => owner.with(|| rendering.as_mut().poll(context)),
        _ => rendering.as_mut().poll(context),
    });
    renderer::run(page).await.unwrap_or_else(|_| StatusCode::SERVICE_UNAVAILABLE.into_response())
}

async fn server_function(
    shared: State,
    Extension(session): Extension<Session>,
    Extension(admitted): Extension<Admitted>,
    request: Request,
) -> impl IntoResponse {
    let visit = Visit { session, holder: admitted.holder, bundle: shared.site.bundle() };
    leptos_axum::handle_server_fns_with_context(move || provide_context(visit.clone()), request).await
}
