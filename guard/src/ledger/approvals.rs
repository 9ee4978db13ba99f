//! Refused calls, and a person's leave for one of them to pass once.

use jiff::{SignedDuration, Timestamp};

use super::{Approval, Error, Ledger, RefusedCall, Selection};

/// How long a refusal can be approved.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

impl Ledger {
    /// Spends an approval of the same call and says who gave it, or else keeps the refusal for a person to see.
    pub fn spend_approval(&self, refused: &RefusedCall) -> Result<Option<String>, Error> {
        self.transact(&refused.workspace, |table| {
            let mut alike = table.refusals_like(&refused.owner, &refused.fingerprint)?.into_iter();
            let Some(mut approved) =
                alike.find(|earlier| earlier.approval.as_ref().is_some_and(Approval::is_open))
            else {
                table.remove_refusals(Timestamp::now() - KEPT_FOR)?;
                return table.put_refusal(refused).map(|()| None);
            };
            approved.approval.iter_mut().for_each(|approval| approval.is_spent = true);
            table.put_refusal(&approved)?;
            Ok(approved.approval.map(|approval| approval.by))
        })
    }

    pub fn approve(&self, refused: &RefusedCall, by: &str, until: Timestamp) -> Result<(), Error> {
        let approval = Some(Approval { by: by.to_owned(), until, is_spent: false });
        let approved = RefusedCall { approval, ..refused.clone() };
        self.transact(&refused.workspace, |table| table.put_refusal(&approved))
    }

    /// The oldest first.
    pub fn refusals(&self, selection: &Selection) -> Result<Vec<RefusedCall>, Error> {
        self.store.refusals(selection)
    }
}

impl Approval {
    pub fn is_open(&self) -> bool {
        !self.is_spent && Timestamp::now() < self.until
    }
}
