//! The ledger's records as rows, and its texts as PostgreSQL can hold them.

use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio_postgres::Row;
use tokio_postgres::types::Json;

use super::Fault;
use crate::Resource;
use crate::ledger::{Doubt, Holding, LoggedChange, Right};

pub(super) fn holding(row: &Row) -> Result<Holding, Fault> {
    Ok(Holding {
        workspace: text(row, "workspace")?,
        resource: Resource(text(row, "resource")?),
        owner: text(row, "owner")?,
        run: text(row, "run")?,
        call: text(row, "call")?,
        tags: row.try_get::<_, Json<_>>("tags")?.0,
        since: row.try_get("since")?,
        made_by: optional(row, "made_by")?,
        alias_of: optional(row, "alias_of")?.map(Resource),
        stamp: optional(row, "stamp")?,
        leaving: optional(row, "leaving")?,
        right: Right::parse(row.try_get("held_as")?),
    })
}

pub(super) fn doubt(row: &Row) -> Result<Doubt, Fault> {
    Ok(Doubt {
        workspace: text(row, "workspace")?,
        owner: text(row, "owner")?,
        run: text(row, "run")?,
        call: text(row, "call")?,
        tags: row.try_get::<_, Json<_>>("tags")?.0,
        since: row.try_get("since")?,
        description: text(row, "description")?,
    })
}

pub(super) fn change(row: &Row) -> Result<LoggedChange, Fault> {
    Ok(LoggedChange {
        at: row.try_get("at")?,
        owner: text(row, "owner")?,
        workspace: text(row, "workspace")?,
        resource: Resource(text(row, "resource")?),
        effect: text(row, "effect")?,
        run: text(row, "run")?,
        call: text(row, "call")?,
    })
}

pub(super) fn record<T: DeserializeOwned>(row: &Row) -> Result<T, Fault> {
    Ok(row.try_get::<_, Json<T>>("record")?.0)
}

pub(super) fn digest(resource: &Resource) -> Vec<u8> {
    Sha256::digest(resource.as_str()).to_vec()
}

pub(super) fn prefix(container: &Resource) -> String {
    escape(container.as_str()) + "/"
}

pub(super) fn text(row: &Row, column: &str) -> Result<String, Fault> {
    Ok(unescape(row.try_get(column)?))
}

pub(super) fn optional(row: &Row, column: &str) -> Result<Option<String>, Fault> {
    Ok(row.try_get::<_, Option<&str>>(column)?.map(unescape))
}

/// PostgreSQL's text cannot hold a NUL, and a name that an agent chose can.
pub(super) fn escape(text: &str) -> String {
    text.replace('\\', r"\\").replace('\0', r"\0")
}

fn unescape(text: &str) -> String {
    Vec::from_iter(text.split(r"\\").map(|part| part.replace(r"\0", "\0"))).join("\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_as_it_was() {
        for text in ["a\0b", r"a\0b", "\\\0", "\0\\0", r"\\0\"] {
            assert!(!escape(text).contains('\0'));
            assert_eq!(unescape(&escape(text)), text);
        }
    }
}
