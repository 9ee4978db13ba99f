//! The flags for agents that come over HTTP.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use onrecord_proxy::Reservation;

use crate::values;

#[derive(clap::Args)]
#[command(next_help_heading = "Listening")]
pub(super) struct ListenArgs {
    /// Take agents over HTTP at this address, such as 127.0.0.1:8080
    #[arg(long, value_name = "ADDR", value_parser = values::address)]
    listen: Option<SocketAddr>,
    /// Accept this name in Host and Origin, for a tunnel or reverse proxy
    #[arg(long, value_name = "NAME", value_parser = values::host_name, requires = "listen")]
    allow_host: Vec<String>,
    /// Listen off loopback, and let in anyone who can connect
    #[arg(long, requires = "listen")]
    no_auth: bool,
}

impl ListenArgs {
    pub(super) fn reserve(&self) -> Result<Option<Reservation>> {
        let Some(address) = self.listen else { return Ok(None) };
        ensure!(
            address.ip().to_canonical().is_loopback() || self.no_auth,
            "anyone who reaches {address} could use the upstream; listen on 127.0.0.1, or pass --no-auth to accept that"
        );
        Ok(Some(Reservation::new(address, self.allow_host.clone())?))
    }
}
