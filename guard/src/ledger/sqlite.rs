//! The ledger in a SQLite file. `user_version` is its format.

use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use onrecord_wire::fault;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Params, Row, TransactionBehavior, params};

use super::{Claimant, Doubt, Error, Holding, Selection, Store, Table, Workspace};
use crate::Resource;

const FORMAT: i64 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const SHORTEST_WAIT: Duration = Duration::from_millis(20);

const SCHEMA: &str = "
    CREATE TABLE workspaces (id TEXT PRIMARY KEY, server TEXT) STRICT;
    CREATE TABLE holdings (
        workspace TEXT NOT NULL, resource TEXT NOT NULL, owner TEXT NOT NULL, run TEXT NOT NULL, call TEXT NOT NULL,
        tags TEXT NOT NULL, since_us INTEGER NOT NULL, made_by TEXT, alias_of TEXT, stamp TEXT, leaving TEXT,
        PRIMARY KEY (workspace, resource)
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX holdings_by_owner ON holdings (workspace, owner, resource);
    CREATE INDEX holdings_by_alias ON holdings (workspace, alias_of) WHERE alias_of IS NOT NULL;
    CREATE INDEX holdings_leaving ON holdings (workspace, leaving) WHERE leaving IS NOT NULL;
    CREATE TABLE doubts (
        workspace TEXT NOT NULL, owner TEXT NOT NULL, run TEXT NOT NULL, call TEXT NOT NULL,
        tags TEXT NOT NULL, since_us INTEGER NOT NULL, description TEXT NOT NULL,
        PRIMARY KEY (workspace, run, call)
    ) STRICT, WITHOUT ROWID;";

const SELECTED: &str = "(?1 IS NULL OR workspace = ?1) AND (?2 IS NULL OR owner = ?2) AND (?3 IS NULL OR run = ?3) ORDER BY since_us";

pub(super) struct Sqlite(Mutex<Connection>);

struct Transaction<'a> {
    connection: &'a Connection,
    workspace: &'a str,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Store(error.to_string())
    }
}

impl Sqlite {
    pub(super) fn open(path: Option<&Path>) -> Result<Self, Error> {
        let mut connection = path.map_or_else(Connection::open_in_memory, Connection::open)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(32);
        use_write_ahead_log(&connection)?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        let format = |connection: &Connection| {
            connection.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))
        };
        if format(&connection)? == 0 {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if format(&transaction)? == 0 {
                transaction.execute_batch(SCHEMA)?;
                transaction.pragma_update(None, "user_version", FORMAT)?;
            }
            transaction.commit()?;
        }
        match format(&connection)? {
            FORMAT => Ok(Self(Mutex::new(connection))),
            newer => Err(Error::NewerFormat(newer)),
        }
    }
}

/// Changing the journal mode does not wait for other processes by itself.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}

impl Store for Sqlite {
    fn transact(
        &self,
        workspace: &str,
        work: &mut dyn FnMut(&mut dyn Table) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // The wait for this process's other threads counts too, or the waits of their calls would add up.
        let started = Instant::now();
        let mut connection = self.0.lock();
        connection.busy_timeout(BUSY_TIMEOUT.saturating_sub(started.elapsed()).max(SHORTEST_WAIT))?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        work(&mut Transaction { connection: &transaction, workspace })?;
        let step = |name| fault::check(name).map_err(|error| Error::Store(error.to_string()));
        step("ledger-write")?;
        transaction.commit()?;
        // A commit whose sync fails may still be in the file.
        step("ledger-sync")
    }

    fn holdings(&self, selection: &Selection) -> Result<Vec<Holding>, Error> {
        let Selection { workspace, owner, run, .. } = selection;
        rows(
            &self.0.lock(),
            &format!("SELECT * FROM holdings WHERE {SELECTED}"),
            params![workspace, owner, run],
            holding,
        )
    }

    fn doubts(&self, selection: &Selection) -> Result<Vec<Doubt>, Error> {
        let Selection { workspace, owner, run, .. } = selection;
        rows(
            &self.0.lock(),
            &format!("SELECT * FROM doubts WHERE {SELECTED}"),
            params![workspace, owner, run],
            |row| {
                let (tags, since) = tags_and_time(row)?;
                let text = |column| row.get(column);
                Ok(Doubt {
                    workspace: text("workspace")?,
                    owner: text("owner")?,
                    run: text("run")?,
                    call: text("call")?,
                    tags,
                    since,
                    description: text("description")?,
                })
            },
        )
    }

    fn workspaces(&self) -> Result<Vec<Workspace>, Error> {
        rows(&self.0.lock(), "SELECT id, server FROM workspaces ORDER BY id", [], |row| {
            Ok(Workspace { id: row.get(0)?, server: row.get(1)? })
        })
    }
}

impl Transaction<'_> {
    fn select(&self, condition: &str, parameters: impl Params) -> Result<Vec<Holding>, Error> {
        rows(self.connection, &format!("SELECT * FROM holdings {condition}"), parameters, holding)
    }

    fn execute(&self, statement: &str, parameters: impl Params) -> Result<(), Error> {
        Ok(self.connection.prepare_cached(statement)?.execute(parameters).map(drop)?)
    }
}

// `0` is the character after `/`, so the range from `a/` to `a0` is all that is below `a`.
impl Table for Transaction<'_> {
    fn get(&mut self, resource: &Resource) -> Result<Option<Holding>, Error> {
        Ok(self.select("WHERE workspace = ?1 AND resource = ?2", [self.workspace, resource.as_str()])?.pop())
    }

    fn below(&mut self, container: &Resource) -> Result<Vec<Holding>, Error> {
        self.select(
            "WHERE workspace = ?1 AND resource > ?2 || '/' AND resource < ?2 || '0'",
            [self.workspace, container.as_str()],
        )
    }

    fn aliases_of(&mut self, resource: &Resource) -> Result<Vec<Holding>, Error> {
        self.select(
            "INDEXED BY holdings_by_alias WHERE workspace = ?1 AND alias_of = ?2",
            [self.workspace, resource.as_str()],
        )
    }

    fn leaving(&mut self, token: &str) -> Result<Vec<Holding>, Error> {
        self.select(
            "INDEXED BY holdings_leaving WHERE workspace = ?1 AND leaving = ?2",
            [self.workspace, token],
        )
    }

    fn some_of(&mut self, owner: &str, container: &Resource, limit: usize) -> Result<Vec<Holding>, Error> {
        let condition = "INDEXED BY holdings_by_owner WHERE workspace = ?1 AND owner = ?2 \
                         AND resource > ?3 || '/' AND resource < ?3 || '0' AND leaving IS NULL LIMIT ?4";
        self.select(condition, params![self.workspace, owner, container.as_str(), limit as i64])
    }

    fn put(&mut self, holding: &Holding) -> Result<(), Error> {
        let Holding { resource, owner, run, call, tags, since, made_by, alias_of, stamp, leaving, .. } =
            holding;
        let (tags, alias_of) = (serde_json::json!(tags).to_string(), alias_of.as_ref().map(Resource::as_str));
        self.execute(
            "INSERT OR REPLACE INTO holdings VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
            params![
                self.workspace,
                resource.as_str(),
                owner,
                run,
                call,
                tags,
                since.as_microsecond(),
                made_by,
                alias_of,
                stamp,
                leaving
            ],
        )
    }

    fn remove(&mut self, resource: &Resource) -> Result<(), Error> {
        self.execute(
            "DELETE FROM holdings WHERE workspace = ?1 AND resource = ?2",
            [self.workspace, resource.as_str()],
        )
    }

    fn add_doubt(&mut self, who: &Claimant, description: &str) -> Result<(), Error> {
        let (tags, now) = (serde_json::json!(who.tags).to_string(), Timestamp::now().as_microsecond());
        self.execute(
            "INSERT OR REPLACE INTO doubts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![self.workspace, who.owner, who.run, who.call, tags, now, description],
        )
    }

    fn remove_doubt(&mut self, run: &str, call: &str) -> Result<(), Error> {
        self.execute(
            "DELETE FROM doubts WHERE workspace = ?1 AND run = ?2 AND call = ?3",
            [self.workspace, run, call],
        )
    }

    fn put_workspace(&mut self, workspace: &Workspace) -> Result<(), Error> {
        self.execute(
            "INSERT INTO workspaces VALUES (?1, ?2) ON CONFLICT DO UPDATE SET server = ?2 WHERE ?2 IS NOT NULL AND server IS NOT ?2",
            params![workspace.id, workspace.server],
        )
    }
}

fn rows<T>(
    connection: &Connection,
    query: &str,
    parameters: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Vec<T>, Error> {
    Ok(connection.prepare_cached(query)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
}

fn holding(row: &Row<'_>) -> rusqlite::Result<Holding> {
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
    })
}

fn tags_and_time(row: &Row<'_>) -> rusqlite::Result<(std::collections::BTreeMap<String, String>, Timestamp)> {
    let tags = serde_json::from_str(&row.get::<_, String>("tags")?).unwrap_or_default();
    Ok((tags, Timestamp::from_microsecond(row.get("since_us")?).unwrap_or_default()))
}
