//! The statements of one workspace's transaction.

use jiff::Timestamp;
use tokio_postgres::Row;
use tokio_postgres::types::{Json, ToSql};

use super::rows::{digest, escape, holding, prefix, record};
use super::session::Session;
use super::{Fault, Pool};
use crate::Resource;
use crate::ledger::{
    Claimant, Error, Holding, LoggedChange, MAX_CHANGES, RefusedCall, Sighting, Table, Use, Workspace,
};

pub(super) struct Transaction<'a> {
    pub(super) pool: &'a Pool,
    pub(super) session: &'a mut Session,
    pub(super) workspace: String,
}

impl Transaction<'_> {
    /// Any rows are holdings.
    fn run(&mut self, query: &'static str, rest: &[&(dyn ToSql + Sync)]) -> Result<Vec<Holding>, Error> {
        self.read(query, rest, holding)
    }

    /// `$1` is the workspace.
    fn read<T>(
        &mut self,
        query: &'static str,
        rest: &[&(dyn ToSql + Sync)],
        read: fn(&Row) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Error> {
        let parameters = [&[&self.workspace as &(dyn ToSql + Sync)], rest].concat();
        let rows = self.session.query(query, &parameters).and_then(|rows| rows.iter().map(read).collect());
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
            "INSERT INTO onrecord.holdings VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
             ON CONFLICT (workspace, digest) DO UPDATE
             SET (owner, run, call, tags, since, made_by, alias_of, stamp, leaving, held_as)
                 = ($4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
            &[
                &digest,
                &name,
                &owner,
                &run,
                &call,
                &tags,
                since,
                &made_by,
                &alias_of,
                &stamp,
                &leaving,
                &holding.right.as_str(),
            ],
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

    fn has_any_at_or_below(&mut self, resource: &Resource) -> Result<bool, Error> {
        let query = "SELECT * FROM onrecord.holdings WHERE workspace = $1 AND resource ^@ $2 LIMIT 1";
        Ok(!self.run(query, &[&escape(resource.as_str())])?.is_empty())
    }

    fn uses(&mut self, since: Timestamp) -> Result<Vec<Use>, Error> {
        self.read("SELECT record FROM onrecord.uses WHERE workspace = $1 AND since >= $2", &[&since], record)
    }

    fn add_use(&mut self, added: &Use) -> Result<(), Error> {
        let insert = "INSERT INTO onrecord.uses VALUES ($1, $2, $3, $4)
                      ON CONFLICT (workspace, token) DO UPDATE SET (since, record) = ($3, $4)";
        self.run(insert, &[&escape(&added.token), &added.since, &Json(added)]).map(drop)
    }

    fn remove_use(&mut self, token: &str, expired: Timestamp) -> Result<(), Error> {
        let delete = "DELETE FROM onrecord.uses WHERE workspace = $1 AND (token = $2 OR since < $3)";
        self.run(delete, &[&escape(token), &expired]).map(drop)
    }

    fn is_shown(&mut self, digest: i64) -> Result<bool, Error> {
        let query = "SELECT FROM onrecord.sightings WHERE workspace = $1 AND digest = $2 AND NOT is_gone";
        Ok(!self.read(query, &[&digest], |_| Ok(()))?.is_empty())
    }

    fn add_sightings(&mut self, sightings: &[Sighting]) -> Result<(), Error> {
        if sightings.is_empty() {
            return Ok(());
        }
        let (digests, times, gone): (Vec<_>, Vec<_>, Vec<_>) =
            sightings.iter().map(|one| (one.digest, one.at, one.is_gone)).collect();
        self.run(
            "INSERT INTO onrecord.sightings
             SELECT DISTINCT ON (digest) $1, * FROM unnest($2::bigint[], $3::timestamptz[], $4::boolean[]) AS new (digest, at, is_gone)
             ON CONFLICT (workspace, digest) DO UPDATE SET (at, is_gone) = (excluded.at, excluded.is_gone)
             WHERE sightings.at < excluded.at",
            &[&digests, &times, &gone],
        )
        .map(drop)
    }

    fn remove_sightings(&mut self, before: Timestamp) -> Result<(), Error> {
        self.run("DELETE FROM onrecord.sightings WHERE workspace = $1 AND at <= $2", &[&before]).map(drop)
    }

    fn add_change(&mut self, change: &LoggedChange) -> Result<(), Error> {
        let LoggedChange { at, owner, resource, effect, run, call, .. } = change;
        let [owner, run, call, resource] = [owner, run, call, resource.as_str()].map(escape);
        self.run(
            "WITH added AS (INSERT INTO onrecord.changes VALUES (DEFAULT, $1, $2, $3, $4, $5, $6, $7) RETURNING id)
             DELETE FROM onrecord.changes WHERE id <= (SELECT id FROM added) - $8",
            &[&owner, &run, &call, at, &resource, effect, &MAX_CHANGES],
        )
        .map(drop)
    }

    fn put_refusal(&mut self, refused: &RefusedCall) -> Result<(), Error> {
        let [owner, run, call] = [&*refused.owner, &refused.run, &refused.call].map(escape);
        self.run(
            "INSERT INTO onrecord.refusals VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (workspace, run, call)
             DO UPDATE SET (owner, at, fingerprint, is_approved, record) = ($2, $5, $6, $7, $8)",
            &[&owner, &run, &call, &refused.at, &refused.fingerprint, &refused.approval.is_some(), &Json(refused)],
        )
        .map(drop)
    }

    fn refusals_like(&mut self, owner: &str, fingerprint: &str) -> Result<Vec<RefusedCall>, Error> {
        let query = "SELECT record FROM onrecord.refusals WHERE workspace = $1 AND owner = $2 AND fingerprint = $3 AND is_approved";
        self.read(query, &[&escape(owner), &fingerprint], record)
    }

    fn remove_refusals(&mut self, before: Timestamp) -> Result<(), Error> {
        self.run("DELETE FROM onrecord.refusals WHERE workspace = $1 AND at < $2", &[&before]).map(drop)
    }
}
