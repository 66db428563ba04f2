//! A connection can die without a word, as when a phone sleeps, so no request waits for ever.

use std::pin::pin;
use std::time::Duration;

use futures::channel::oneshot;
use futures::future::{Either, select};

use crate::prelude::*;

pub async fn pause(length: Duration) {
    let (ring, alarm) = oneshot::channel();
    set_timeout(move || _ = ring.send(()), length);
    _ = alarm.await;
}

/// Giving a request up also aborts it, which frees its connection.
pub async fn within<T>(
    limit: Duration,
    request: impl Future<Output = Result<T, ServerFnError>>,
) -> Result<T, ServerFnError> {
    if cfg!(feature = "ssr") {
        return request.await;
    }
    match select(pin!(request), pin!(pause(limit))).await {
        Either::Left((answer, _)) => answer,
        Either::Right(_) => Err(ServerFnError::Request("no answer came in time".into())),
    }
}
