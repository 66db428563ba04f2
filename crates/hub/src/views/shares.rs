//! Answers the Share dialog.

use forge_model::access::SharesView;

use crate::session::Session;

pub async fn shares_view(session: &Session) -> SharesView {
    let workspaces = session.snapshot().boards.iter().map(|board| board.workspace.name.clone()).collect();
    SharesView { shares: crate::actions::shares(session).await, workspaces }
}
