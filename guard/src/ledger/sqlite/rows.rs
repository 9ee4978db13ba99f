//! Reading rows.

use jiff::Timestamp;
use rusqlite::types::Type;
use rusqlite::{Connection, Params, Row};
use serde::de::DeserializeOwned;

use crate::Resource;
use crate::ledger::{Error, Holding, Right};

pub(super) fn rows<T>(
    connection: &Connection,
    query: &str,
    parameters: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Vec<T>, Error> {
    Ok(connection.prepare_cached(query)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
}

pub(super) fn holding(row: &Row<'_>) -> rusqlite::Result<Holding> {
    let (tags, since) = tags_and_time(row)?;
    Ok(Holding {
        workspace: row.get("workspace")?,
        resource: Resource(row.get("resource")?),
        owner: row.get("owner")?,
        run: row.get("run")?,
        call: row.get("call")?,
        tags,
        since,
        made_by: row.get("made_by")?,
        alias_of: row.get::<_, Option<String>>("alias_of")?.map(Resource),
        stamp: row.get("stamp")?,
        leaving: row.get("leaving")?,
        right: Right::parse(&row.get::<_, String>("held_as")?),
    })
}

pub(super) fn tags_and_time(
    row: &Row<'_>,
) -> rusqlite::Result<(std::collections::BTreeMap<String, String>, Timestamp)> {
    let tags = serde_json::from_str(&row.get::<_, String>("tags")?).unwrap_or_default();
    Ok((tags, Timestamp::from_microsecond(row.get("since_us")?).unwrap_or_default()))
}

/// From the JSON in the first column.
pub(super) fn record<T: DeserializeOwned>(row: &Row<'_>) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(0)?)
        .map_err(|cause| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, cause.into()))
}
