//! `onrecord ui`

use std::io::{self, Write};
use std::net::SocketAddr;

use anyhow::{Context, Result};
use onrecord_recorder::Home;
use onrecord_viewer::{Server, Viewer};

use super::Exit;
use super::setup::{new_redactor, open_ledger, open_locks};
use crate::terminal::{self, Format};
use crate::values;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to serve the page. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", value_parser = values::address, default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub(super) async fn run(self, home: &Home) -> Result<Exit> {
        let viewer =
            Viewer::new(home.clone(), open_ledger(home)?, open_locks(home)?, new_redactor(home, Vec::new())?);
        let server = Server::bind(self.listen, viewer).await;
        let server = server.with_context(|| {
            format!("cannot listen on {}; choose another address for --listen", self.listen)
        })?;
        if !self.listen.ip().to_canonical().is_loopback() {
            tracing::warn!(
                "the page and its secret cross the network unencrypted; `ssh -L` to a loopback address is safer"
            );
        }
        tracing::info!(
            "open this address, and keep it to yourself: it has the secret in it. Ctrl+C stops the viewer"
        );
        match self.format {
            Format::Text => writeln!(io::stdout(), "{}", server.url()?)?,
            Format::Json => terminal::print_json(&serde_json::json!({"url": server.url()?}))?,
        }
        server.serve().await;
        Ok(Exit::Fine)
    }
}
