//! Says which machine something is on.

use forge_model::ids::HostName;

use crate::prelude::*;

/// It follows a name. This machine's own things have none.
pub fn host_mark(host: &HostName) -> Option<AnyView> {
    (!host.is_local()).then(|| view! { <span class="on-host">{format!("@{host}")}</span> }.into_any())
}
