//! Why the store cannot be used.

use std::iter;

/// None of these quotes the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store's URL (--store or ONRECORD_STORE) {0}")]
    Url(&'static str),
    #[error("the store at {place}: {cause}")]
    Unusable { place: String, cause: String },
}

/// What went wrong, in words. It does not yet say with which store.
pub(super) struct Fault(pub(super) String);

impl Fault {
    pub(super) fn at(self, place: &str) -> Error {
        Error::Unusable { place: place.to_owned(), cause: self.0 }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        // A server's detail may quote a row.
        if let Some(refusal) = error.as_db_error() {
            return Self(refusal.message().to_owned());
        }
        let causes = iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        Self(Vec::from_iter(causes.map(ToString::to_string)).join(": "))
    }
}
