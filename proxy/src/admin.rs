//! `/healthz` and `/metrics`, on an address that agents are not given.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::Response;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::call::body::{Outgoing, respond, respond_in_words};
use crate::call::{Metrics, Pipeline};
use crate::error::Error;

const MAX_CONNECTIONS: usize = 32;
const CONNECTION_TIME: Duration = Duration::from_secs(5);

pub struct Admin(TcpListener);

impl Admin {
    pub async fn bind(address: SocketAddr) -> Result<Self, Error> {
        let socket = TcpListener::bind(address).await;
        socket.map(Self).map_err(|cause| Error::Listen { flag: "--admin", address, cause })
    }

    /// Serves for as long as the process runs, and returns the address.
    pub fn watch(self, pipeline: &Pipeline) -> Result<SocketAddr, Error> {
        let failed = |cause| Error::System { what: "metrics", cause };
        let metrics = Arc::new(Metrics::new().map_err(std::io::Error::other).map_err(failed)?);
        pipeline.measure(Arc::clone(&metrics));
        let address = self.0.local_addr().map_err(failed)?;
        tokio::spawn(self.serve(metrics));
        Ok(address)
    }

    async fn serve(self, metrics: Arc<Metrics>) {
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            let Ok((stream, _)) = self.0.accept().await else {
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let metrics = Arc::clone(&metrics);
            tokio::spawn(async move {
                let service = service_fn(|request| {
                    std::future::ready(Ok::<_, Infallible>(answer(&metrics, request.uri().path())))
                });
                let connection =
                    http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
                _ = timeout(CONNECTION_TIME, connection).await;
                drop(place);
            });
        }
    }
}

fn answer(metrics: &Metrics, path: &str) -> Response<Outgoing> {
    match (path, metrics.failure()) {
        ("/healthz", None) => respond(200, "text/plain", "ok\n"),
        ("/healthz", Some(failure)) => respond_in_words(503, failure),
        ("/metrics", _) => match metrics.render() {
            Ok(text) => respond(200, prometheus::TEXT_FORMAT, text),
            Err(error) => respond_in_words(500, &error.to_string()),
        },
        _ => respond_in_words(404, "this address has /healthz and /metrics"),
    }
}
