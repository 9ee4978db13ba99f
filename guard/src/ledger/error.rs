//! Why the ledger cannot be used.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the ledger cannot be used: {0}")]
    Store(String),
    #[error("the ledger has format {0}, which is newer than this onrecord reads; upgrade onrecord")]
    NewerFormat(i64),
}
