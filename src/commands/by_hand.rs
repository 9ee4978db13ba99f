//! A person's change to the ledger, which is recorded in a run of its own.

use std::io::Write;

use anyhow::Result;
use onrecord_recorder::journal::{Entry, Header, Journal};
use onrecord_recorder::{Home, RunId};

use super::Exit;
use super::setup::new_redactor;
use crate::terminal::{self, safe};

pub(super) struct ByHand<'a> {
    home: &'a Home,
    pub(super) run: RunId,
    pub(super) person: String,
}

impl<'a> ByHand<'a> {
    pub(super) fn new(home: &'a Home) -> Result<Self> {
        let person = ["USER", "USERNAME"].iter().find_map(|variable| std::env::var(variable).ok());
        let run = format!("by-hand-{}", RunId::fresh()?).parse()?;
        Ok(Self { home, run, person: person.unwrap_or_else(|| "a person".into()) })
    }

    /// The record comes first, as it does for a call. Returns `what`.
    pub(super) fn record(&self, what: String) -> Result<String> {
        let header = Header {
            run: self.run.to_string(),
            server: "ledger".into(),
            owner: self.person.clone(),
            ..Header::default()
        };
        let journal =
            Journal::create(&self.home.run(&self.run), header, new_redactor(self.home, Vec::new())?, true)?;
        journal.commit(&journal.queue(&Entry::note(&what, &[])))?;
        journal.seal("the change by hand is recorded")?;
        Ok(what)
    }

    pub(super) fn report(&self, done: &str) -> Result<Exit> {
        let mut out = terminal::text_output();
        writeln!(out, "{} (recorded in run {})", safe(done), self.run).and_then(|()| out.flush())?;
        Ok(Exit::Fine)
    }
}
