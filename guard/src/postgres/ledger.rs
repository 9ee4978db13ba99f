//! The ledger, in tables. A workspace's transactions take turns by an advisory lock.

use jiff::Timestamp;
use tokio_postgres::Row;

use super::rows::{change, doubt, escape, holding, optional, record, text};
use super::table::Transaction;
use super::{Database, Fault, begin_alone, lock_id};
use crate::ledger::{Doubt, Error, Holding, LoggedChange, RefusedCall, Selection, Store, Table, Workspace};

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

    fn changes(&self, selection: &Selection, since: Timestamp) -> Result<Vec<LoggedChange>, Error> {
        let query = "SELECT * FROM onrecord.changes WHERE workspace = coalesce($1, workspace)
                     AND owner = coalesce($2, owner) AND run = coalesce($3, run) AND at >= $4 ORDER BY id";
        let [workspace, owner, run] = escaped(selection);
        Ok(self.pool.with(|session| {
            session.query(query, &[&workspace, &owner, &run, &since])?.iter().map(change).collect()
        })?)
    }

    fn refusals(&self, selection: &Selection) -> Result<Vec<RefusedCall>, Error> {
        let query = "SELECT record FROM onrecord.refusals WHERE workspace = coalesce($1, workspace)
                     AND owner = coalesce($2, owner) AND run = coalesce($3, run) ORDER BY at";
        self.select(query, selection, record)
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
        let [workspace, owner, run] = escaped(selection);
        Ok(self
            .pool
            .with(|session| session.query(query, &[&workspace, &owner, &run])?.iter().map(read).collect())?)
    }
}

fn escaped(selection: &Selection) -> [Option<String>; 3] {
    [&selection.workspace, &selection.owner, &selection.run].map(|wanted| wanted.as_deref().map(escape))
}
