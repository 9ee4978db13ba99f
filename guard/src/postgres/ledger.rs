//! The ledger, in tables. A workspace's transactions take turns by an advisory lock.

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tokio_postgres::Row;
use tokio_postgres::types::{Json, ToSql};

use super::session::Session;
use super::{Database, Fault, Pool, begin_alone, lock_id};
use crate::Resource;
use crate::ledger::{Claimant, Doubt, Error, Holding, Selection, Store, Table, Workspace};

struct Transaction<'a> {
    pool: &'a Pool,
    session: &'a mut Session,
    workspace: String,
}

impl From<super::Error> for Error {
    fn from(error: super::Error) -> Self {
        Self::Store(error.to_string())
    }
}

impl Store for Database {
    fn is_remote(&self) -> bool {
        true
    }

    fn transact(
        &self,
        workspace: &str,
        work: &mut dyn FnMut(&mut dyn Table) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (pool, (_loan, mut session)) = (&*self.pool, self.pool.borrow()?);
        session.run(&begin_alone(lock_id("workspace", workspace))).map_err(|fault| pool.failed(fault))?;
        work(&mut Transaction { pool, session: &mut session, workspace: escape(workspace) })?;
        session.run("COMMIT").map_err(|fault| pool.failed(fault))?;
        pool.give_back(session);
        Ok(())
    }

    fn holdings(&self, selection: &Selection) -> Result<Vec<Holding>, Error> {
        let query = "SELECT * FROM onrecord.holdings WHERE workspace = coalesce($1, workspace)
                     AND owner = coalesce($2, owner) AND run = coalesce($3, run) ORDER BY since, resource";
        self.select(query, selection, holding)
    }

    fn doubts(&self, selection: &Selection) -> Result<Vec<Doubt>, Error> {
        let query = "SELECT * FROM onrecord.doubts WHERE workspace = coalesce($1, workspace)
                     AND owner = coalesce($2, owner) AND run = coalesce($3, run) ORDER BY since";
        self.select(query, selection, doubt)
    }

    fn workspaces(&self) -> Result<Vec<Workspace>, Error> {
        let read = |row| Ok(Workspace { id: text(&row, "id")?, server: optional(&row, "server")? });
        let query = "SELECT * FROM onrecord.workspaces ORDER BY id";
        Ok(self.pool.with(|session| session.query(query, &[])?.into_iter().map(read).collect())?)
    }
}

impl Database {
    fn select<T>(
        &self,
        query: &'static str,
        selection: &Selection,
        read: fn(&Row) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Error> {
        let [workspace, owner, run] = [&selection.workspace, &selection.owner, &selection.run]
            .map(|wanted| wanted.as_deref().map(escape));
        Ok(self
            .pool
            .with(|session| session.query(query, &[&workspace, &owner, &run])?.iter().map(read).collect())?)
    }
}

impl Transaction<'_> {
    /// `$1` is the workspace. Any rows are holdings.
    fn run(&mut self, query: &'static str, rest: &[&(dyn ToSql + Sync)]) -> Result<Vec<Holding>, Error> {
        let parameters = [&[&self.workspace as &(dyn ToSql + Sync)], rest].concat();
        let rows = self.session.query(query, &parameters).and_then(|rows| rows.iter().map(holding).collect());
        Ok(rows.map_err(|fault| self.pool.failed(fault))?)
    }
}

impl Table for Transaction<'_> {
    fn get(&mut self, resource: &Resource) -> Result<Option<Holding>, Error> {
        let query = "SELECT * FROM onrecord.holdings WHERE workspace = $1 AND digest = $2";
        Ok(self.run(query, &[&digest(resource)])?.pop())
    }

    fn below(&mut self, container: &Resource) -> Result<Vec<Holding>, Error> {
        let query =
            "SELECT * FROM onrecord.holdings WHERE workspace = $1 AND resource ^@ $2 ORDER BY resource";
        self.run(query, &[&prefix(container)])
    }

    fn aliases_of(&mut self, resource: &Resource) -> Result<Vec<Holding>, Error> {
        let query = "SELECT * FROM onrecord.holdings WHERE workspace = $1 AND alias_of = $2";
        self.run(query, &[&escape(resource.as_str())])
    }

    fn leaving(&mut self, token: &str) -> Result<Vec<Holding>, Error> {
        self.run("SELECT * FROM onrecord.holdings WHERE workspace = $1 AND leaving = $2", &[&escape(token)])
    }

    fn some_of(&mut self, owner: &str, container: &Resource, limit: usize) -> Result<Vec<Holding>, Error> {
        let query = "SELECT * FROM onrecord.holdings WHERE workspace = $1 AND owner = $2 AND resource ^@ $3
                     AND leaving IS NULL ORDER BY resource LIMIT $4";
        self.run(query, &[&escape(owner), &prefix(container), &(limit as i64)])
    }

    fn put(&mut self, holding: &Holding) -> Result<(), Error> {
        let Holding { resource, owner, run, call, tags, since, made_by, alias_of, stamp, leaving, .. } =
            holding;
        let [name, owner, run, call] = [resource.as_str(), owner, run, call].map(escape);
        let [made_by, alias_of, stamp, leaving] = [
            made_by.as_deref(),
            alias_of.as_ref().map(Resource::as_str),
            stamp.as_deref(),
            leaving.as_deref(),
        ]
        .map(|text| text.map(escape));
        let (digest, tags) = (digest(resource), Json(tags));
        self.run(
            "INSERT INTO onrecord.holdings VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
             ON CONFLICT (workspace, digest) DO UPDATE
             SET (owner, run, call, tags, since, made_by, alias_of, stamp, leaving)
                 = ($4, $5, $6, $7, $8, $9, $10, $11, $12)",
            &[&digest, &name, &owner, &run, &call, &tags, since, &made_by, &alias_of, &stamp, &leaving],
        )
        .map(drop)
    }

    fn remove(&mut self, resource: &Resource) -> Result<(), Error> {
        self.run("DELETE FROM onrecord.holdings WHERE workspace = $1 AND digest = $2", &[&digest(resource)])
            .map(drop)
    }

    fn add_doubt(&mut self, who: &Claimant, description: &str) -> Result<(), Error> {
        let [owner, run, call, description] = [&*who.owner, &who.run, &who.call, description].map(escape);
        self.run(
            "INSERT INTO onrecord.doubts VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (workspace, run, call) DO UPDATE SET (owner, tags, since, description) = ($2, $5, $6, $7)",
            &[&owner, &run, &call, &Json(&who.tags), &Timestamp::now(), &description],
        )
        .map(drop)
    }

    fn remove_doubt(&mut self, run: &str, call: &str) -> Result<(), Error> {
        let delete = "DELETE FROM onrecord.doubts WHERE workspace = $1 AND run = $2 AND call = $3";
        self.run(delete, &[&escape(run), &escape(call)]).map(drop)
    }

    fn put_workspace(&mut self, workspace: &Workspace) -> Result<(), Error> {
        self.run(
            "INSERT INTO onrecord.workspaces VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET server = $2
             WHERE $2 IS NOT NULL AND workspaces.server IS DISTINCT FROM $2",
            &[&workspace.server.as_deref().map(escape)],
        )
        .map(drop)
    }
}

fn holding(row: &Row) -> Result<Holding, Fault> {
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
    })
}

fn doubt(row: &Row) -> Result<Doubt, Fault> {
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

fn digest(resource: &Resource) -> Vec<u8> {
    Sha256::digest(resource.as_str()).to_vec()
}

fn prefix(container: &Resource) -> String {
    escape(container.as_str()) + "/"
}

fn text(row: &Row, column: &str) -> Result<String, Fault> {
    Ok(unescape(row.try_get(column)?))
}

fn optional(row: &Row, column: &str) -> Result<Option<String>, Fault> {
    Ok(row.try_get::<_, Option<&str>>(column)?.map(unescape))
}

/// PostgreSQL's text cannot hold a NUL, and a name that an agent chose can.
fn escape(text: &str) -> String {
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
