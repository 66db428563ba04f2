//! The HTML document around the app, which only the server renders.

use forge_hub::Session;
use forge_model::Timestamp;
use forge_model::access::{PAGE_KEY, Who};
use forge_model::live::Baseline;
use leptos::nonce::use_nonce;
use leptos_meta::MetaTags;

use crate::App;
use crate::prelude::*;

/// The page's own files.
#[derive(Debug, Clone)]
pub struct Bundle {
    /// Changes whenever one of them does.
    pub build: String,
    /// False in a binary that was built without the WASM target.
    pub has_wasm: bool,
}

impl Bundle {
    /// The build is a folder, so that files which name each other stay within it.
    fn url(&self, file: &str) -> String {
        format!("/pkg/{}/{file}", self.build)
    }
}

/// The context that the server provides for each page and server function.
#[derive(Debug, Clone)]
pub struct Visit {
    pub session: Session,
    /// Who the page is drawn for. A browser asks for one with its cookie alone, and then `session` shows less than they may see.
    pub holder: Who,
    pub bundle: Bundle,
}

impl Visit {
    pub(crate) fn current() -> Result<Self, ServerFnError> {
        use_context().ok_or_else(|| ServerFnError::new("this request did not pass the guard"))
    }

    /// For what an onlooker gets none of. The page then waits, and asks again with its key.
    pub(crate) fn with_page_key() -> Result<Self, ServerFnError> {
        let visit = Self::current()?;
        if *visit.session.who() == Who::Onlooker {
            Err(ServerFnError::new("this needs the page's key"))
        } else {
            Ok(visit)
        }
    }

    pub fn baseline(&self) -> Baseline {
        Baseline {
            build: self.bundle.build.clone(),
            now: Timestamp::now(),
            revisions: self.session.snapshot().revisions,
        }
    }
}

/// `reload` is set under `cargo leptos watch`.
pub fn document(bundle: &Bundle, reload: Option<LeptosOptions>) -> impl IntoView + use<> {
    let script = bundle.url("forge.js");
    let module = bundle.url("forge.wasm");
    // A module script waits for the styles, so on a slow line the first paint does not share it with the WASM.
    let start = format!(
        "const module_or_path = fetch('{module}'); const forge = await import('{script}'); \
         await forge.default({{ module_or_path }}); await forge.hydrate('{script}');"
    );
    let keep_the_key = format!(
        "if (location.hash.startsWith('#{PAGE_KEY}=')) {{ const key = location.hash.split('=')[1]; \
         history.replaceState(null, '', location.pathname + location.search); localStorage.setItem('{PAGE_KEY}', key) }}"
    );
    let hydration =
        bundle.has_wasm.then(|| view! { <script type="module" nonce=use_nonce() inner_html=start></script> });
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover, interactive-widget=resizes-content" />
                <meta name="color-scheme" content="light dark" />
                <link rel="icon" href=bundle.url("icon.svg") />
                <meta name="theme-color" media="(prefers-color-scheme: light)" content="#f7f7f8" />
                <meta name="theme-color" media="(prefers-color-scheme: dark)" content="#0d0e10" />
                <link rel="apple-touch-icon" href=bundle.url("icon-192.png") />
                <link rel="manifest" href=bundle.url("manifest.webmanifest") crossorigin="use-credentials" />
                <script nonce=use_nonce() inner_html=keep_the_key></script>
                <script nonce=use_nonce() inner_html=crate::frame::theme::APPLY></script>
                <script nonce=use_nonce() inner_html=include_str!("../scripts/early-inbox.js")></script>
                <link rel="stylesheet" href=bundle.url("forge.css") />
                {bundle.has_wasm.then(|| view! { <script type="module" src=bundle.url("notify.js")></script> })}
                {hydration}
                {reload.map(|options| view! { <AutoReload options /> })}
                <MetaTags />
            </head>
            <body>
                <App />
            </body>
        </html>
    }
}

/// The page that a stranger gets.
pub fn sign_in_page(styles: String, nonce: String, destination: String, was_refused: bool) -> String {
    let form = view! {
        <form method="post" action="/sign-in">
            <input type="hidden" name="destination" value=destination />
            <label for="token">"Token"</label>
            <input id="token" name="token" type="password" autocomplete="current-password" required autofocus />
            {was_refused.then(|| view! { <p class="error" role="alert">"That token is not right, or its link has ended."</p> })}
            <button class="button primary">"Sign in"</button>
        </form>
        <p class="muted">
            "Paste the link that you were given, or its token. The owner's is in " <code>"~/.forge/token"</code> "."
        </p>
    };
    plain_page("Sign in", styles, nonce, form.into_any())
}

pub fn refusal_page(styles: String, nonce: String, cause: String) -> String {
    let words = view! {
        <p class="error capital" role="alert">{cause}</p>
        <p><a href="/">"Go to the overview"</a></p>
    };
    plain_page("Refused", styles, nonce, words.into_any())
}

/// It carries its own styles, since no other file is served without a sign-in.
fn plain_page(title: &str, styles: String, nonce: String, content: AnyView) -> String {
    let page = view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title>{format!("{title} · FORGE")}</title>
                <link rel="icon" href="data:," />
                <style nonce=nonce inner_html=styles></style>
            </head>
            <body>
                <main class="sign-in">
                    <h1 class="brand">"FORGE"</h1>
                    {content}
                </main>
            </body>
        </html>
    };
    page.to_html()
}
