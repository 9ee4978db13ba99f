//! TLS toward agents.

use std::path::Path;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

use crate::error::Error;

pub(super) fn from_files(certificates: &Path, key: &Path) -> Result<TlsAcceptor, Error> {
    let bad = |path: &Path, cause: &dyn ToString| Error::BadIdentity {
        path: path.to_owned(),
        cause: cause.to_string(),
    };
    let read = |path| onrecord_recorder::read_text(path).map_err(|error| bad(path, &error));
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(read(certificates)?.as_bytes()).collect();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    let chain = chain.ok_or_else(|| bad(certificates, &"it has no readable BEGIN CERTIFICATE block"))?;
    let private_key = PrivateKeyDer::from_pem_slice(read(key)?.as_bytes())
        .map_err(|_| bad(key, &"it has no unencrypted PRIVATE KEY block"))?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, and aws-lc takes minutes to build")]
    let mut config = ServerConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private_key))
        .map_err(|error| bad(key, &error))?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}
