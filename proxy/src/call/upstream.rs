//! What a call is sent to.

use std::future::{pending, ready};
use std::io;
use std::time::Duration;

use futures_util::future::BoxFuture;
use onrecord_process::Signal;
use onrecord_wire::Route;
use onrecord_wire::http::Base;

use super::receive::Reply;
use super::states::{Call, Cleared};

/// The real server, or whatever stands in for it. Only `send` is required.
pub(crate) trait Upstream: Send + Sync {
    /// Gets the request's bytes from [`Call::send`] at the last moment, and has the call record what comes back.
    ///
    /// A request with no HTTP head comes from a door that waits for this before it reads on. So it returns as soon
    /// as the request is on its way.
    fn send(&self, call: Call<Cleared>) -> BoxFuture<'_, Reply>;

    /// Its URL, if it takes an agent's HTTP requests as they are. Otherwise it takes messages, and knows no HTTP.
    fn base(&self) -> Option<&Base> {
        None
    }

    /// The session, or else the exchange, of this route is over, and so is the wait for its answers. It never blocks.
    fn dismiss(&self, _route: &Route) {}

    /// Waits until it has ended by itself, and says how.
    fn ended(&self) -> BoxFuture<'_, &'static str> {
        Box::pin(pending())
    }

    /// No more requests will come. Waits for the answers that are due.
    fn drain(&self) -> BoxFuture<'_, ()> {
        Box::pin(ready(()))
    }

    /// Waits until it has said nothing for this long.
    fn silence(&self, length: Duration) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(length))
    }

    /// Asks it to end, and passes on what it still says. Returns its exit code, if it has exited with one.
    fn finish(&self) -> BoxFuture<'_, Option<i32>> {
        Box::pin(ready(None))
    }

    /// Ends it, once the journal is sealed. Returns the exit code.
    fn stop(&self, _signal: Signal) -> BoxFuture<'_, io::Result<i32>> {
        Box::pin(ready(Ok(0)))
    }
}
