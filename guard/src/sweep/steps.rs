//! The steps of a sweep. Its deletes go through the guard, each as the resource's owner.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::{Error, Item, Removal, Report, Status};
use crate::ledger::{Claimant, Doubt, Holding, Selection, Workspace};
use crate::{Answer, Ledger, Outcome, OwnRequest, Policy, Resource, Rules};

const NO_RECIPE: &str =
    "the policy has no [[sweep]] recipe for it; --guard takes the proxy's policy, and is auto by default";

/// The way to the upstream, through a guard that has the sweep's ledger and rules.
pub trait Connection {
    fn tools(&self) -> impl Future<Output = Result<Vec<Value>, String>>;

    fn ask(&self, request: &OwnRequest) -> impl Future<Output = Answer>;

    /// Makes the requests that follow this owner's.
    fn act_for(&self, owner: &str);

    /// Adds a line to the sweep's record.
    fn note(&self, text: &str);
}

pub struct Sweep<'a> {
    pub(super) ledger: &'a Ledger,
    pub(super) workspace: &'a str,
    pub(super) run: &'a str,
    /// In the order of removal.
    pub(super) holdings: Vec<Holding>,
    pub(super) doubts: Vec<Doubt>,
    pub(super) prefix: Option<String>,
    /// Where REST requests have made things, from which `auto` guesses how to list and remove them.
    pub(super) paths: Vec<String>,
}

impl Sweep<'_> {
    /// Unless `is_real`, it only lists.
    pub async fn run(
        self,
        rules: &Rules,
        upstream: &impl Connection,
        is_real: bool,
    ) -> Result<Report, Error> {
        let tools =
            if rules.needs_tools() { upstream.tools().await.map_err(Error::NoTools)? } else { Vec::new() };
        let shapes: BTreeSet<_> = self.paths.iter().filter_map(|path| rules.shape_of(path)).collect();
        let policy = rules.policy(&tools, shapes.iter().map(|shape| (shape, true)))?;
        upstream.act_for(self.holdings.first().map_or(self.run, |first| &first.owner));
        let unowned = self.with_prefix(&policy, upstream).await?;
        let mut statuses = if is_real { self.check(&policy, upstream).await? } else { BTreeMap::new() };
        let owned = self.holdings.iter().map(|holding| (&holding.resource, Some(&*holding.owner)));
        let mut items = Vec::new();
        for (resource, owner) in owned.chain(unowned.iter().map(|resource| (resource, None))) {
            let status = match (statuses.remove(resource), policy.removal(resource)) {
                (Some(status), _) => status,
                (None, None) => Status::Left(NO_RECIPE.into()),
                (None, Some(_)) if !is_real => Status::Listed,
                (None, Some(removal)) => self.remove(upstream, resource, owner, &removal).await?,
            };
            items.push(Item { resource: resource.clone(), owner: owner.map(str::to_owned), status });
        }
        // What could not be removed by itself may have gone with its container.
        let removed: Vec<_> = items
            .iter()
            .filter(|item| matches!(item.status, Status::Removed | Status::Gone))
            .map(|item| item.resource.clone())
            .collect();
        for item in items.iter_mut().filter(|item| {
            matches!(item.status, Status::Left(_))
                && removed.iter().any(|container| item.resource.is_below(container))
        }) {
            item.status = Status::Removed;
        }
        Ok(Report {
            run: self.run.to_owned(),
            workspace: self.workspace.to_owned(),
            resources: items,
            possible_leftovers: self.doubts,
        })
    }

    /// What the upstream lists with the prefix, and the ledger gives to nobody.
    async fn with_prefix(&self, policy: &Policy, upstream: &impl Connection) -> Result<Vec<Resource>, Error> {
        let Some(prefix) = &self.prefix else { return Ok(Vec::new()) };
        let listings = policy.listings();
        if listings.is_empty() {
            return Err(Error::NoListing);
        }
        let known = self
            .ledger
            .holdings(&Selection { workspace: Some(self.workspace.to_owned()), ..Selection::default() })?;
        let mut found = Vec::new();
        for listing in listings {
            let answer = upstream.ask(&listing.request).await;
            if answer.outcome != Outcome::Succeeded {
                return Err(Error::ListingFailed(listing.request, answer.summary()));
            }
            found.extend(
                listing
                    .named(prefix, &answer)
                    .into_iter()
                    .filter(|resource| known.iter().all(|holding| holding.resource != *resource)),
            );
        }
        Ok(found)
    }

    /// Finds those that must not be deleted, since their name may now be another's. Containers come first:
    /// if one was made anew, all that the ledger has below it is stale too.
    async fn check(
        &self,
        policy: &Policy,
        upstream: &impl Connection,
    ) -> Result<BTreeMap<Resource, Status>, Error> {
        let mut statuses = BTreeMap::<Resource, Status>::new();
        for holding in self.holdings.iter().rev() {
            let resource = &holding.resource;
            let inherited = statuses
                .iter()
                .find(|(container, _)| resource.is_below(container))
                .map(|(_, status)| status.clone());
            let check =
                policy.removal(resource).and_then(|removal| removal.check).zip(holding.stamp.as_ref());
            let status = match (inherited, check) {
                (Some(status), _) => status,
                (None, None) if holding.leaving.is_some() => Status::Left(
                    "an earlier delete or move had no clear outcome, so the name may now be another's".into(),
                ),
                (None, None) => continue,
                (None, Some(((read, stamp), noted))) => {
                    upstream.act_for(&holding.owner);
                    let answer = upstream.ask(&read).await;
                    match (answer.outcome, stamp.read(&answer)) {
                        (Outcome::Succeeded, Some(found)) if found == *noted && holding.leaving.is_none() => {
                            continue;
                        }
                        (Outcome::Succeeded, Some(found)) if found == *noted => {
                            self.grant(upstream, resource, &holding.owner, "is still there")?;
                            continue;
                        }
                        (Outcome::Succeeded, Some(_)) | (Outcome::Missing, _) => {
                            upstream.note(&format!("released {resource}, which is gone or was made anew"));
                            self.ledger.release(self.workspace, resource).map(|_| Status::Gone)?
                        }
                        _ => Status::Left(format!(
                            "cannot tell whether it is still the same thing: {}",
                            answer.summary()
                        )),
                    }
                }
            };
            statuses.insert(resource.clone(), status);
        }
        Ok(statuses)
    }

    async fn remove(
        &self,
        upstream: &impl Connection,
        resource: &Resource,
        owner: Option<&str>,
        removal: &Removal,
    ) -> Result<Status, Error> {
        if owner.is_none() {
            self.grant(upstream, resource, self.run, "has the prefix")?;
        }
        upstream.act_for(owner.unwrap_or(self.run));
        let answer = upstream.ask(&removal.delete).await;
        let status = match answer.outcome {
            // The guard releases it, unless the rule for this delete finds that the success was none.
            Outcome::Succeeded if self.ledger.is_held(self.workspace, resource)? => {
                Status::Left(format!("the policy did not release it after: {}", answer.summary()))
            }
            Outcome::Succeeded => Status::Removed,
            Outcome::Missing if !self.ledger.is_held(self.workspace, resource)? => Status::Gone,
            _ => Status::Left(answer.summary()),
        };
        if owner.is_none() && matches!(status, Status::Left(_)) {
            self.ledger.disown(self.workspace, resource)?;
        }
        Ok(status)
    }

    fn grant(
        &self,
        upstream: &impl Connection,
        resource: &Resource,
        owner: &str,
        why: &str,
    ) -> Result<(), Error> {
        upstream.note(&format!("granted {resource} to {owner}, since it {why}"));
        let workspace = Arc::new(Workspace { id: self.workspace.to_owned(), server: None });
        self.ledger.grant(
            resource,
            &Claimant { workspace, owner: owner.to_owned(), run: self.run.to_owned(), ..Claimant::default() },
        )?;
        Ok(())
    }
}
