//! The sign-in's second secret. A cookie goes to every port of a host, so what it alone allows is kept small.

use std::time::Duration;

use forge_model::access::PAGE_KEY;
use futures::{Sink, Stream};
use leptos::server_fn::Bytes;
use leptos::server_fn::client::Client;
use leptos::server_fn::client::browser::BrowserClient;
use leptos::server_fn::request::browser::BrowserRequest;
use leptos::server_fn::response::browser::BrowserResponse;

use crate::deadline::within;
use crate::prelude::*;

/// Longer than the server lets a request wait for an action.
const LONGEST_REQUEST: Duration = Duration::from_mins(1);

/// Read each time, since another tab may have signed in anew. It is empty if there is none, which the server refuses.
pub fn stored() -> String {
    window().local_storage().ok().flatten().and_then(|storage| storage.get_item(PAGE_KEY).ok()?).unwrap_or_default()
}

/// The browser's client for server functions, with the key on each request.
pub struct Keyed;

impl Client<ServerFnError> for Keyed {
    type Request = BrowserRequest;
    type Response = BrowserResponse;

    fn send(request: BrowserRequest) -> impl Future<Output = Result<BrowserResponse, ServerFnError>> + Send {
        request.headers().set(PAGE_KEY, &stored());
        within(LONGEST_REQUEST, <BrowserClient as Client<ServerFnError>>::send(request))
    }

    fn open_websocket(
        path: &str,
    ) -> impl Future<
        Output = Result<
            (impl Stream<Item = Result<Bytes, Bytes>> + Send + 'static, impl Sink<Bytes> + Send + 'static),
            ServerFnError,
        >,
    > + Send {
        <BrowserClient as Client<ServerFnError>>::open_websocket(path)
    }

    fn spawn(future: impl Future<Output = ()> + Send + 'static) {
        <BrowserClient as Client<ServerFnError>>::spawn(future);
    }
}
