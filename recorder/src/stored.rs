//! Small JSON documents in the home, each with its format's version.

use std::io;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error};
use crate::{private, read_text};

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u64,
    #[serde(flatten)]
    content: T,
}

/// `None` if there is no such file. A format after `newest` is refused.
pub fn read<T: DeserializeOwned>(path: &Path, newest: u64) -> Result<Option<T>, Error> {
    let text = match read_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.cannot("read", path)?,
    };
    if let Ok(Versioned { format, content: () }) = serde_json::from_str(&text)
        && format > newest
    {
        return Err(Error::NewerFormat { path: path.to_owned(), format });
    }
    serde_json::from_str(&text).map(Some).map_err(io::Error::from).cannot("read", path)
}

pub fn write<T: Serialize>(path: &Path, format: u64, content: &T) -> Result<(), Error> {
    let text = serde_json::to_string_pretty(&Versioned { format, content })
        .map_err(io::Error::from)
        .cannot("write", path)?;
    private::write_whole(path, (text + "\n").as_bytes())
}
