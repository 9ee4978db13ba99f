//! What a sweep reads before it deletes: whether a thing is still the same, and whether it holds another's work.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Connection, Error, Status};
use crate::ledger::{Holding, Right};
use crate::removal::{Check, Contents};
use crate::things::unknown_contents;
use crate::{Answer, Ledger, Outcome, OwnRequest, Removal, Resource};

/// One thing to remove.
pub(super) struct Chosen {
    pub(super) holding: Holding,
    /// If so, nobody owns it.
    pub(super) is_by_prefix: bool,
    pub(super) removal: Result<Removal, &'static str>,
}

pub(super) struct Looks<'a, C> {
    ledger: &'a Ledger,
    upstream: &'a C,
    chosen: &'a [Chosen],
    /// All that the ledger has of the workspace.
    all: &'a [Holding],
    /// What may go with its container, under all its names.
    removable: BTreeSet<&'a Resource>,
    /// A listing that many things share is read once.
    answers: HashMap<OwnRequest, Answer>,
}

impl<'a, C: Connection> Looks<'a, C> {
    pub(super) fn new(ledger: &'a Ledger, upstream: &'a C, chosen: &'a [Chosen], all: &'a [Holding]) -> Self {
        let mut removable: BTreeSet<_> = chosen.iter().map(|one| &one.holding.resource).collect();
        let aliases =
            all.iter().filter(|alias| alias.alias_of.as_ref().is_some_and(|main| removable.contains(main)));
        removable.extend(aliases.map(|alias| &alias.resource).collect::<Vec<_>>());
        Self { ledger, upstream, chosen, all, removable, answers: HashMap::new() }
    }

    /// Finds those that must not be deleted, since their name may now be another's. Containers come first:
    /// if one was made anew, all that the ledger has below it is stale too.
    pub(super) async fn find_stale(&mut self) -> Result<BTreeMap<Resource, Status>, Error> {
        let mut statuses = BTreeMap::<Resource, Status>::new();
        for Chosen { holding, removal, .. } in self.chosen.iter().rev() {
            let inherited =
                holding.resource.ancestors().find_map(|container| statuses.get(&container).cloned());
            let check = removal.as_ref().ok().and_then(|removal| removal.check.as_ref());
            let status =
                match (inherited, check.filter(|check| check.stamp.is_some()).zip(holding.stamp.as_ref())) {
                    (Some(status), _) => Some(status),
                    (None, None) => holding.leaving.is_some().then(|| {
                        Status::Left(
                        "an earlier delete or move had no clear outcome, so the name may now be another's"
                            .into(),
                    )
                    }),
                    (None, Some((check, noted))) => self.compare(holding, check, noted).await?,
                };
            if let Some(status) = status {
                self.spare(&holding.resource);
                statuses.insert(holding.resource.clone(), status);
            }
        }
        Ok(statuses)
    }

    async fn compare(
        &mut self,
        holding: &Holding,
        check: &Check,
        noted: &str,
    ) -> Result<Option<Status>, Error> {
        let Holding { workspace, resource, owner, .. } = holding;
        self.upstream.act_for(owner);
        let answer = self.read(&check.request).await.clone();
        Ok(match (answer.outcome, check.stamp_in(&answer)) {
            (Outcome::Succeeded, Some(found)) if found == noted => {
                if holding.leaving.is_some() {
                    self.upstream.note(&format!("gave {resource} back to {owner}, since it is still there"));
                    self.ledger.restore(workspace, resource)?;
                }
                None
            }
            (Outcome::Succeeded, Some(_)) | (Outcome::Missing, _) => {
                self.upstream.note(&format!("released {resource}, which is gone or was made anew"));
                self.ledger.release(workspace, resource).map(|_| Some(Status::Gone))?
            }
            _ => Some(Status::Left(format!(
                "cannot tell whether it is still the same thing: {}",
                answer.summary()
            ))),
        })
    }

    /// Things come here after all that they hold.
    pub(super) async fn reason_to_leave(&mut self, holding: &Holding, removal: &Removal) -> Option<String> {
        self.upstream.act_for(&holding.owner);
        let mut reason = self.in_ledger(holding);
        for contents in &removal.holds {
            if reason.is_none() {
                reason = self.in_listing(contents).await;
            }
        }
        if let (None, Some(check)) = (&reason, &removal.check) {
            reason = self.in_itself(holding, check).await;
        }
        reason.inspect(|_| self.spare(&holding.resource))
    }

    fn in_ledger(&self, container: &Holding) -> Option<String> {
        let is_kept = |holding: &&Holding| {
            let is_still_held = || self.ledger.is_held(&holding.workspace, &holding.resource).unwrap_or(true);
            holding.resource.is_below(&container.resource)
                && holding.alias_of.is_none()
                && !self.removable.contains(&holding.resource)
                && is_still_held()
        };
        let kept = self.all.iter().find(is_kept)?;
        Some(match kept.right {
            Right::Created if kept.owner == container.owner => {
                format!("it holds {}, which stays", kept.resource)
            }
            Right::Created => format!("it holds {}, which belongs to {}", kept.resource, kept.owner),
            _ => format!("it holds {}, which was only lent", kept.resource),
        })
    }

    async fn in_listing(&mut self, contents: &Contents) -> Option<String> {
        let answer = self.read(&contents.request).await.clone();
        let has_no_such_read = contents.no_such_read.iter().any(|status| answer.has_status(status));
        match answer.outcome {
            Outcome::Succeeded => {}
            outcome if outcome == Outcome::Missing || has_no_such_read => return None,
            _ => return Some(format!("cannot tell what it holds: {}", answer.summary())),
        }
        let found = (contents.finds)(&answer);
        match found.things.iter().find(|names| !names.iter().any(|name| self.removable.contains(name))) {
            Some(names) => Some(format!("it holds {}, which this sweep is not to remove", names[0])),
            None => found
                .may_have_more
                .then(|| format!("`{}` shows only a part of what it may hold", contents.request)),
        }
    }

    /// What it showed before its contents were removed is looked at once more.
    async fn in_itself(&mut self, holding: &Holding, check: &Check) -> Option<String> {
        let was_read = self.answers.contains_key(&check.request);
        let mut sign = self.sign_in(holding, &check.request).await;
        if sign.is_some() && was_read {
            self.answers.remove(&check.request);
            sign = self.sign_in(holding, &check.request).await;
        }
        sign.map(|sign| format!("it shows work that this sweep is not to remove: {sign}"))
    }

    async fn sign_in(&mut self, holding: &Holding, request: &OwnRequest) -> Option<String> {
        let answer = self.read(request).await.clone();
        let inside: Vec<_> =
            self.removable.iter().filter(|known| known.is_below(&holding.resource)).collect();
        let remaining = inside
            .iter()
            .filter(|known| self.ledger.is_held(&holding.workspace, known).unwrap_or(false))
            .count();
        let is_known = |key: &str| {
            inside.iter().any(|known| known.key() == key)
                || self.removable.contains(&Resource(format!("id/{key}")))
        };
        unknown_contents(
            answer.result().filter(|_| answer.outcome == Outcome::Succeeded)?,
            remaining,
            &is_known,
        )
    }

    async fn read(&mut self, request: &OwnRequest) -> &Answer {
        let answer = match self.answers.remove(request) {
            Some(answer) => answer,
            None => {
                let answer = self.upstream.ask(request).await;
                match answer.redirected(request) {
                    Some(other) => self.upstream.ask(&other).await,
                    None => answer,
                }
            }
        };
        self.answers.entry(request.clone()).or_insert(answer)
    }

    fn spare(&mut self, resource: &Resource) {
        self.removable.remove(resource);
        for alias in self.all.iter().filter(|alias| alias.alias_of.as_ref() == Some(resource)) {
            self.removable.remove(&alias.resource);
        }
    }
}
