//! The seats, in a table.

use super::Database;
use crate::seats::{Error, Seat, Store};

impl From<super::Error> for Error {
    fn from(error: super::Error) -> Self {
        Self::Store(error.to_string())
    }
}

impl Store for Database {
    fn list(&self) -> Result<Vec<Seat>, Error> {
        let query = "SELECT name, created_at, sha256 FROM onrecord.seats ORDER BY created_at, name";
        Ok(self.pool.with(|session| {
            let rows = session.query(query, &[])?.into_iter();
            rows.map(|row| {
                Ok(Seat { name: row.try_get(0)?, created_at: row.try_get(1)?, sha256: row.try_get(2)? })
            })
            .collect()
        })?)
    }

    fn add(&self, seat: Seat) -> Result<bool, Error> {
        let insert = "INSERT INTO onrecord.seats VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING name";
        let Seat { name, created_at, sha256 } = &seat;
        Ok(!self.pool.with(|session| session.query(insert, &[name, created_at, sha256]))?.is_empty())
    }

    fn remove(&self, name: &str) -> Result<bool, Error> {
        let delete = "DELETE FROM onrecord.seats WHERE name = $1 RETURNING name";
        Ok(!self.pool.with(|session| session.query(delete, &[&name]))?.is_empty())
    }
}
