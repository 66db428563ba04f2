//! The pages and dialogs whose code is not in the first WASM module, so that the overview is live sooner.
//!
//! The build script cuts the module where `pieces!` says. The server, and a build by cargo-leptos, have every piece at once.

use crate::prelude::*;
use crate::{actions, frame, pages};

#[cfg(feature = "split")]
mod loading;

#[cfg(feature = "split")]
pub use loading::{load_page_at, load_the_rest_when_live};

/// Draws a piece, with what it needs taken from the context.
type Draw = fn() -> AnyView;

macro_rules! pieces {
    ($($module:ident { $($piece:ident => $view:path,)* })*) => {
        /// A page's piece is named as the start of its path is.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::VariantArray)]
        #[strum(serialize_all = "lowercase")]
        pub enum Piece {
            $($($piece,)*)*
        }

        impl Piece {
            #[cfg(not(feature = "split"))]
            fn at_hand(self) -> Draw {
                match self {
                    $($(Self::$piece => || $view().into_any(),)*)*
                }
            }

            #[cfg(feature = "split")]
            #[expect(non_snake_case, reason = "each place to cut at needs a function with a name of its own")]
            async fn fetch(self) -> Result<Draw, leptos::wasm_split::SplitLoaderError> {
                match self {
                    $($(Self::$piece => {
                        #[leptos::wasm_split::wasm_split($module, wasm_split_path = leptos::wasm_split, fallible)]
                        fn $piece() -> Result<Draw, leptos::wasm_split::SplitLoaderError> {
                            Ok(|| $view().into_any())
                        }
                        $piece().await
                    })*)*
                }
            }
        }
    };
}

// In the order of loading. The modules are few, since the code that any of them share is one more file to fetch.
pieces! {
    steering {
        Form => actions::open_form,
        Share => frame::share,
        Workers => pages::WorkersPage,
        Runs => pages::RunsPage,
        Chat => pages::chat::ChatPage,
        ChatLog => pages::chat::log,
    }
    work {
        Tasks => pages::TasksPage,
        Graph => pages::GraphPage,
        Plan => pages::PlanPage,
    }
    records {
        Conversations => pages::ConversationsPage,
        Report => pages::ReportPage,
        Costs => pages::CostsPage,
        Metrics => pages::MetricsPage,
        Logs => pages::LogsPage,
        Audit => pages::AuditPage,
        Alerts => pages::AlertsPage,
        Settings => pages::SettingsPage,
        Views => pages::ViewPage,
    }
}

#[cfg(not(feature = "split"))]
impl Piece {
    pub fn is_loaded(self) -> bool {
        true
    }

    pub fn draw(self) -> AnyView {
        untrack(self.at_hand())
    }
}
