//! Lets in those who have a seat, and takes the token off their requests.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderValue, Request, Response, Uri};
use onrecord_guard::seats::{Seat, Seats, TOKEN_PREFIX};
use onrecord_wire::http::headers;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::call::body::{Outgoing, respond_in_words};

/// How soon an open stream ends after its seat is removed. New requests are turned away at once.
const REVIEW_INTERVAL: Duration = Duration::from_secs(1);

/// In the extensions of a request that was let in. The default is for a listener without seats.
#[derive(Clone, Default)]
pub(crate) struct Seated {
    pub(crate) owner: Option<Arc<str>>,
    /// `/s/TOKEN`, if that is how the agent shows its token. Addresses that it is given must start the same.
    pub(crate) mount: String,
}

/// The seat of a connection's latest request, and when it was found valid.
pub(super) type SeatInUse = Mutex<Option<(Seat, Instant)>>;

impl Seated {
    pub(crate) fn take_from(head: &mut http::request::Parts) -> Self {
        head.extensions.remove().unwrap_or_default()
    }
}

pub(super) struct SeatCheck {
    seats: Seats,
    /// All seats, as they were at some time after this instant.
    latest: watch::Receiver<(Instant, Vec<Seat>)>,
}

impl SeatCheck {
    pub(super) fn start(seats: Seats) -> Self {
        let ((sender, latest), reviewed) = (watch::channel((Instant::now(), Vec::new())), seats.clone());
        tokio::spawn(async move {
            while !sender.is_closed() {
                tokio::time::sleep(REVIEW_INTERVAL).await;
                let (seats, now) = (reviewed.clone(), Instant::now());
                if let Ok(Ok(all)) = tokio::task::spawn_blocking(move || seats.list()).await {
                    _ = sender.send((now, all));
                }
            }
        });
        Self { seats, latest }
    }

    pub(super) async fn admit<B>(
        &self,
        request: &mut Request<B>,
        in_use: &SeatInUse,
    ) -> Result<(), Response<Outgoing>> {
        let in_path = split_mount(request.uri());
        let token = in_path.as_ref().map(|(token, _)| token.clone()).or_else(|| bearer(request));
        let (token, seats) = (token.ok_or_else(unauthorized)?, self.seats.clone());
        let seat = match tokio::task::spawn_blocking(move || seats.find(&token)).await {
            Ok(Ok(seat)) => seat.ok_or_else(unauthorized)?,
            failed => {
                failed.into_iter().filter_map(Result::err).for_each(|error| tracing::error!("{error}"));
                return Err(respond_in_words(503, "the seats cannot be read, so nobody is let in"));
            }
        };
        // A reverse proxy may repeat the path in a header of its own.
        let holds_token =
            |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).contains(TOKEN_PREFIX);
        let tainted = request.headers().iter().filter(|(_, value)| holds_token(value));
        for name in tainted.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            request.headers_mut().remove(name);
        }
        let mount = in_path.map(|(token, rest)| {
            *request.uri_mut() = rest;
            format!("/s/{token}")
        });
        request
            .extensions_mut()
            .insert(Seated { owner: Some(seat.name.as_str().into()), mount: mount.unwrap_or_default() });
        *in_use.lock() = Some((seat, Instant::now()));
        Ok(())
    }

    /// Ends when that seat has been removed.
    pub(super) async fn removal(&self, in_use: &SeatInUse) {
        let is_removed = |(read_at, all): &(Instant, Vec<Seat>)| {
            in_use.lock().as_ref().is_some_and(|(seat, valid_at)| valid_at < read_at && !all.contains(seat))
        };
        _ = self.latest.clone().wait_for(is_removed).await;
    }
}

/// The token and the rest of `/s/TOKEN/rest`. An API may have a path `/s/…` of its own.
fn split_mount(uri: &Uri) -> Option<(String, Uri)> {
    let mounted =
        uri.path_and_query()?.as_str().strip_prefix("/s/").filter(|rest| rest.starts_with(TOKEN_PREFIX))?;
    let (token, rest) = mounted.split_at(mounted.find(['/', '?']).unwrap_or(mounted.len()));
    Some((token.to_owned(), format!("/{}", rest.strip_prefix('/').unwrap_or(rest)).parse().ok()?))
}

fn bearer<B>(request: &Request<B>) -> Option<String> {
    let (scheme, token) = headers::text(request.headers(), &AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
}

fn unauthorized() -> Response<Outgoing> {
    let words = "show a seat's token as `Authorization: Bearer TOKEN`, or put /s/TOKEN before the path. \
                 `onrecord seat add NAME` makes one";
    let mut response = respond_in_words(401, words);
    response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static(r#"Bearer realm="onrecord""#));
    response
}
