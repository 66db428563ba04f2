//! Fetches the pieces' code, and draws each once it has come.

use std::time::Duration;

use leptos::task::spawn_local;
use strum::VariantArray;

use super::{Draw, Piece};
use crate::deadline::pause;
use crate::live::use_live;
use crate::prelude::*;
use crate::status::status_of;

const RETRY: Duration = Duration::from_secs(2);

thread_local! {
    /// Not a context, since the first page's piece is loaded before there is any.
    static LOADED: ArcRwSignal<Vec<(Piece, Draw)>> = ArcRwSignal::default();
}

impl Piece {
    fn loaded(self) -> Option<Draw> {
        LOADED.with(|all| all.read_untracked().iter().find(|(piece, _)| *piece == self).map(|&(_, draw)| draw))
    }

    /// Whoever is told that it is not runs again when it is.
    pub fn is_loaded(self) -> bool {
        let is_loaded = self.loaded().is_some();
        if !is_loaded {
            LOADED.with(Track::track);
        }
        is_loaded
    }

    /// Whether it is there now.
    async fn try_to_load(self) -> bool {
        if self.loaded().is_none()
            && let Ok(draw) = self.fetch().await
        {
            LOADED.with(|all| all.write().push((self, draw)));
        }
        self.loaded().is_some()
    }

    /// It tries until it succeeds. If the server has become another build, the event stream reloads the page.
    async fn load(self) {
        while !self.try_to_load().await {
            pause(RETRY).await;
        }
    }

    pub fn draw(self) -> AnyView {
        if let Some(draw) = self.loaded() {
            return untrack(draw);
        }
        spawn_local(self.load());
        let has_come = Memo::new(move |_| self.is_loaded());
        let live = use_live();
        let words = move || if live.is_live() { "Loading…" } else { "Waiting for the server…" };
        let waiting = move || view! { <p class="waiting">{words}</p> }.into_any();
        (move || if has_come.get() { self.draw() } else { waiting() }).into_any()
    }
}

/// A page that the server has rendered can only be hydrated with its code. `script` is the address of this build's.
pub async fn load_page_at(path: &str, script: &str) {
    let page = path.split('/').nth(1).and_then(|name| name.parse::<Piece>().ok());
    for piece in page.into_iter().chain((page == Some(Piece::Chat)).then_some(Piece::ChatLog)) {
        while !piece.try_to_load().await {
            // There is no event stream yet to notice an upgrade or a sign-out.
            if is_refused(script).await {
                _ = location().reload();
            }
            pause(RETRY).await;
        }
    }
}

async fn is_refused(address: &str) -> bool {
    // With a query, so that the browser's cache does not answer.
    matches!(status_of(&format!("{address}?again")).await, Some(401 | 404))
}

/// So that no press waits for code, and every page opens after the connection is lost.
pub fn load_the_rest_when_live() {
    let live = use_live();
    Effect::new(move |has_begun: Option<bool>| {
        if has_begun == Some(true) {
            return true;
        }
        let is_live = live.is_live();
        if is_live {
            spawn_local(async {
                for piece in Piece::VARIANTS {
                    piece.load().await;
                }
            });
        }
        is_live
    });
}
