//! The tables, in the schema `onrecord`, and their format.

use super::session::Session;
use super::{Fault, begin_alone, lock_id};

const FORMAT: i32 = 2;

/// Creates the tables, or brings them to this format.
pub(super) fn bring_up_to_date(session: &mut Session, key: [u8; 32]) -> Result<(), Fault> {
    if has_tables(session)? && !has_format_1(session)? {
        return Ok(());
    }
    session.run(&begin_alone(lock_id("schema", "")))?;
    if !has_tables(session)? {
        create(session, key).map_err(|Fault(cause)| {
            Fault(format!(
                "cannot create its tables ({cause}); let the user own the database, or a schema `onrecord`"
            ))
        })?;
    }
    if has_format_1(session)? {
        session.run(include_str!("format-2.sql")).map_err(|Fault(cause)| {
            Fault(format!("cannot bring it to format 2 ({cause}); run `onrecord owned` once as the user who owns its tables"))
        })?;
    }
    session.run("COMMIT")
}

/// Refuses a store of another format.
pub(super) fn read_key(session: &mut Session) -> Result<[u8; 32], Fault> {
    let damaged = || Fault("its table onrecord.store is damaged; restore it from a backup".into());
    let [row] = &session.query("SELECT * FROM onrecord.store", &[])?[..] else { return Err(damaged()) };
    match row.try_get("format")? {
        FORMAT => row.try_get::<_, &[u8]>("fingerprint_key")?.try_into().map_err(|_| damaged()),
        ..FORMAT => Err(damaged()),
        newer => Err(Fault(format!(
            "it has format {newer}, which is newer than this onrecord reads; upgrade onrecord"
        ))),
    }
}

fn has_tables(session: &mut Session) -> Result<bool, Fault> {
    let query = "SELECT FROM pg_tables WHERE schemaname = 'onrecord' AND tablename = 'store'";
    Ok(!session.query(query, &[])?.is_empty())
}

fn has_format_1(session: &mut Session) -> Result<bool, Fault> {
    Ok(!session.query("SELECT FROM onrecord.store WHERE format = 1", &[])?.is_empty())
}

fn create(session: &mut Session, key: [u8; 32]) -> Result<(), Fault> {
    // `IF NOT EXISTS` would need the right to create a schema even where there is one.
    if session.query("SELECT FROM pg_namespace WHERE nspname = 'onrecord'", &[])?.is_empty() {
        session.run("CREATE SCHEMA onrecord")?;
    }
    session.run(include_str!("format-1.sql"))?;
    session.query("INSERT INTO onrecord.store VALUES (1, $1)", &[&&key[..]]).map(drop)
}
