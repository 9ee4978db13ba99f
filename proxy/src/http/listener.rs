//! Accepting agents over HTTP.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::{Method, Request, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket};

use super::body::{Outgoing, respond_in_words};
use super::gate::Gate;
use crate::{Error, Pipeline, Signals};

/// What a listener hands its requests to.
pub(crate) trait Handler: Send + Sync + 'static {
    /// Whether header names keep their case, and may be many. That has a cost, and no MCP peer needs it.
    const IS_FOR_ANY_API: bool;

    fn handle(&self, request: Request<Incoming>) -> impl Future<Output = Response<Outgoing>> + Send;
}

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    gate: Gate,
}

/// An address that is taken, and accepts nobody yet. Whoever waits for the port then finds the proxy ready.
pub struct Reservation {
    socket: TcpSocket,
    address: SocketAddr,
    gate: Gate,
}

impl Reservation {
    pub fn new(address: SocketAddr, allowed_hosts: Vec<String>) -> Result<Self, Error> {
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let another process take the port over.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            Ok(Self { address: socket.local_addr()?, socket, gate: Gate { allowed: allowed_hosts } })
        };
        bind().map_err(|cause| Error::Listen { address, cause })
    }

    pub fn listen(self) -> Result<Listener, Error> {
        let Self { socket, address, gate } = self;
        Ok(Listener {
            socket: socket.listen(4096).map_err(|cause| Error::Listen { address, cause })?,
            address,
            gate,
        })
    }
}

impl Listener {
    /// With the port that the system chose, where 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until a signal comes, and then seals the journal.
    pub(crate) async fn serve<H: Handler>(self, handler: H, pipeline: &Pipeline, mut signals: Signals) {
        let shared = Arc::new((self.gate, handler));
        let mut builder = http1::Builder::new();
        builder.auto_date_header(false).preserve_header_case(H::IS_FOR_ANY_API);
        if H::IS_FOR_ANY_API {
            builder.max_headers(super::MAX_REST_HEADERS);
        }
        let signal = loop {
            let accepted = tokio::select! {
                accepted = self.socket.accept() => accepted,
                signal = signals.next() => break signal,
            };
            let stream = match accepted {
                Ok((stream, _)) => stream,
                Err(cause) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    // Out of descriptors, most likely, until some connection ends.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            _ = stream.set_nodelay(true);
            let (shared, builder) = (Arc::clone(&shared), builder.clone());
            tokio::spawn(async move {
                let (gate, handler) = &*shared;
                let service = service_fn(|request| answer(gate, handler, request));
                // A connection that fails has ended its own calls, which say so in the journal.
                _ = builder.serve_connection(TokioIo::new(stream), service).await;
            });
        };
        pipeline.seal(&format!("the proxy was stopped by {}", signal.name()));
    }
}

async fn answer(
    gate: &Gate,
    handler: &impl Handler,
    request: Request<Incoming>,
) -> Result<Response<Outgoing>, Infallible> {
    if let Err(header) = gate.check(&request) {
        let words = format!(
            "this request's {header} is foreign; to let that name in, start the proxy with --allow-host NAME"
        );
        return Ok(respond_in_words(403, &words));
    }
    if request.method() == Method::CONNECT || !request.uri().path().starts_with('/') {
        return Ok(respond_in_words(
            400,
            "this is a reverse proxy: use its address as the server's, not as HTTP_PROXY",
        ));
    }
    Ok(handler.handle(request).await)
}
