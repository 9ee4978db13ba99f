//! The flags for an upstream that is reached over HTTP.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use onrecord_proxy::Remote;
use onrecord_recorder::redact::{Redactor, is_credential_header};

#[derive(clap::Args)]
#[command(next_help_heading = "Upstream over HTTP")]
pub(super) struct RemoteArgs {
    /// The MCP server's URL, or the REST API's base URL
    #[arg(long)]
    url: Option<String>,
    /// Send this header in place of the agent's. The proxy expands ${VAR}, and redacts what it expands to
    #[arg(short = 'H', long, value_name = "'Name: ${VAR}'")]
    header: Vec<String>,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_cert: Vec<PathBuf>,
}

impl RemoteArgs {
    /// Declares the secrets in the headers to `redactor`.
    pub(super) fn open(&self, redactor: &Redactor) -> Result<Option<Remote>> {
        let Some(url) = &self.url else { return Ok(None) };
        let headers =
            self.header.iter().map(|header| parse_header(header, redactor)).collect::<Result<HeaderMap>>()?;
        Ok(Some(Remote::new(url, headers, &self.ca_cert)?))
    }
}

/// No message repeats the value, which is likely a secret.
fn parse_header(text: &str, redactor: &Redactor) -> Result<(HeaderName, HeaderValue)> {
    let parts =
        text.split_once(':').and_then(|(name, value)| Some((name.trim().parse::<HeaderName>().ok()?, value)));
    let (name, value) = parts.context("write --header as 'Name: value'")?;
    ensure!(
        !matches!(name.as_str(), "content-length" | "transfer-encoding" | "connection"),
        "--header cannot set {name}, which frames the message"
    );
    let value = expand(value.trim(), redactor).with_context(|| format!("--header {name}"))?;
    if is_credential_header(name.as_str()) {
        redactor.declare_header(&value);
    }
    let mut value = HeaderValue::try_from(value)
        .ok()
        .with_context(|| format!("--header {name} has a line break or control character"))?;
    value.set_sensitive(true);
    Ok((name, value))
}

/// Replaces each `${VAR}`.
fn expand(mut rest: &str, redactor: &Redactor) -> Result<String> {
    let mut expanded = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        let (variable, after) = after.split_once('}').context("a `${` has no `}`")?;
        let value = secret_from(variable)?;
        redactor.declare_header(&value);
        expanded.extend([before, &value]);
        rest = after;
    }
    Ok(expanded + rest)
}

/// Without the line end that comes along when a secret is read from a file.
pub(super) fn secret_from(variable: &str) -> Result<String> {
    let value =
        std::env::var(variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    value.with_context(|| {
        format!("the variable {variable} is not set, or is empty; set it in the proxy's environment")
    })
}
