//! TLS toward the upstream.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

use crate::Error;

/// Trusts the system's roots, and those in these PEM files.
pub(super) fn connector(extra_roots: &[PathBuf]) -> Result<TlsConnector, Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    for path in extra_roots {
        add_file(&mut roots, path).map_err(|cause| Error::BadCertificates { path: path.clone(), cause })?;
    }
    if roots.is_empty() {
        return Err(Error::NoRoots);
    }
    let mut config = ClientConfig::builder_with_provider(Arc::new(crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(|cause| Error::System { what: "TLS", cause: std::io::Error::other(cause) })?
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

fn add_file(roots: &mut RootCertStore, path: &Path) -> Result<(), String> {
    let text = onrecord_recorder::read_text(path).map_err(|error| error.to_string())?;
    let before = roots.len();
    for certificate in CertificateDer::pem_slice_iter(text.as_bytes()) {
        roots.add(certificate.map_err(|error| error.to_string())?).map_err(|error| error.to_string())?;
    }
    if roots.len() == before { Err("it has no BEGIN CERTIFICATE block".to_owned()) } else { Ok(()) }
}
