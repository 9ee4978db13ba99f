//! The steps of a sweep. Its deletes go through the guard, each as the resource's owner.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use onrecord_guard::ledger::{Claimant, Doubt, Holding, Selection, Workspace};
use onrecord_guard::{Ledger, Outcome, Policy, Resource, sweep};
use onrecord_proxy::{Client, Pipeline};

use super::report::{Fate, Item, Report};

pub(super) struct Broom<'a> {
    pub(super) client: &'a Client,
    pub(super) pipeline: &'a Pipeline,
    pub(super) ledger: &'a Ledger,
    pub(super) policy: &'a Policy,
    pub(super) workspace: &'a str,
    pub(super) run: &'a str,
}

impl Broom<'_> {
    pub(super) async fn sweep(
        &self,
        holdings: Vec<Holding>,
        doubts: Vec<Doubt>,
        prefix: Option<&str>,
        is_real: bool,
    ) -> Result<Report> {
        let holdings = sweep::in_order(holdings);
        self.pipeline.act_for(holdings.first().map_or(self.run, |first| &first.owner));
        let strays = match prefix {
            Some(prefix) => self.strays(prefix).await?,
            None => Vec::new(),
        };
        let mut fates = if is_real { self.check(&holdings).await? } else { BTreeMap::new() };
        let owned = holdings.iter().map(|holding| (&holding.resource, Some(&*holding.owner)));
        let mut items = Vec::new();
        for (resource, owner) in owned.chain(strays.iter().map(|resource| (resource, None))) {
            let fate = match (fates.remove(resource), self.policy.removal(resource)) {
                (Some(fate), _) => fate,
                (None, None) => Fate::Left("the policy has no [[sweep]] recipe for it; --guard takes the proxy's policy, and is auto by default".into()),
                (None, Some(_)) if !is_real => Fate::Listed,
                (None, Some(removal)) => self.remove(resource, owner, &removal).await?,
            };
            items.push(Item { resource: resource.clone(), owner: owner.map(str::to_owned), fate });
        }
        // What could not be removed by itself may have gone with its container.
        let removed: Vec<_> = items
            .iter()
            .filter(|item| matches!(item.fate, Fate::Removed | Fate::Gone))
            .map(|item| item.resource.clone())
            .collect();
        for item in items.iter_mut().filter(|item| {
            matches!(item.fate, Fate::Left(_))
                && removed.iter().any(|container| item.resource.is_below(container))
        }) {
            item.fate = Fate::Removed;
        }
        Ok(Report {
            run: self.run.to_owned(),
            workspace: self.workspace.to_owned(),
            resources: items,
            possible_leftovers: doubts,
        })
    }

    /// What the upstream lists with this prefix, and the ledger gives to nobody.
    async fn strays(&self, prefix: &str) -> Result<Vec<Resource>> {
        let listings = self.policy.listings();
        ensure!(
            !listings.is_empty(),
            "--prefix needs a [[sweep]] recipe with a `list`, and the policy has none"
        );
        let known = self
            .ledger
            .holdings(&Selection { workspace: Some(self.workspace.to_owned()), ..Selection::default() })?;
        let mut strays = Vec::new();
        for listing in listings {
            let answer = self.client.ask(&listing.request).await;
            ensure!(answer.outcome == Outcome::Succeeded, "{} failed: {}", listing.request, answer.summary());
            strays.extend(
                listing
                    .named(prefix, &answer)
                    .into_iter()
                    .filter(|resource| known.iter().all(|holding| holding.resource != *resource)),
            );
        }
        Ok(strays)
    }

    /// Finds those that must not be deleted, since their name may now be another's. Containers come first:
    /// if one was made anew, all that the ledger has below it is stale too.
    async fn check(&self, holdings: &[Holding]) -> Result<BTreeMap<Resource, Fate>> {
        let mut fates = BTreeMap::<Resource, Fate>::new();
        for holding in holdings.iter().rev() {
            let resource = &holding.resource;
            let inherited = fates
                .iter()
                .find(|(container, _)| resource.is_below(container))
                .map(|(_, fate)| fate.clone());
            let check =
                self.policy.removal(resource).and_then(|removal| removal.check).zip(holding.stamp.as_ref());
            let fate = match (inherited, check) {
                (Some(fate), _) => fate,
                (None, None) if holding.leaving.is_some() => Fate::Left(
                    "an earlier delete or move had no clear outcome, so the name may now be another's".into(),
                ),
                (None, None) => continue,
                (None, Some(((read, stamp), noted))) => {
                    self.pipeline.act_for(&holding.owner);
                    let answer = self.client.ask(&read).await;
                    match (answer.outcome, stamp.read(&answer)) {
                        (Outcome::Succeeded, Some(found)) if found == *noted && holding.leaving.is_none() => {
                            continue;
                        }
                        (Outcome::Succeeded, Some(found)) if found == *noted => {
                            self.take(resource, &holding.owner, "is still there")?;
                            continue;
                        }
                        (Outcome::Succeeded, Some(_)) | (Outcome::Missing, _) => {
                            self.pipeline
                                .note(&format!("released {resource}, which is gone or was made anew"));
                            self.ledger.release(self.workspace, resource).map(|_| Fate::Gone)?
                        }
                        _ => Fate::Left(format!(
                            "cannot tell whether it is still the same thing: {}",
                            answer.summary()
                        )),
                    }
                }
            };
            fates.insert(resource.clone(), fate);
        }
        Ok(fates)
    }

    async fn remove(
        &self,
        resource: &Resource,
        owner: Option<&str>,
        removal: &sweep::Removal,
    ) -> Result<Fate> {
        if owner.is_none() {
            self.take(resource, self.run, "has the prefix")?;
        }
        self.pipeline.act_for(owner.unwrap_or(self.run));
        let answer = self.client.ask(&removal.delete).await;
        let fate = match answer.outcome {
            // The guard releases it, unless the rule for this delete finds that the success was none.
            Outcome::Succeeded if self.ledger.is_held(self.workspace, resource)? => {
                Fate::Left(format!("the policy did not release it after: {}", answer.summary()))
            }
            Outcome::Succeeded => Fate::Removed,
            Outcome::Missing if !self.ledger.is_held(self.workspace, resource)? => Fate::Gone,
            _ => Fate::Left(answer.summary()),
        };
        if owner.is_none() && matches!(fate, Fate::Left(_)) {
            self.ledger.disown(self.workspace, resource)?;
        }
        Ok(fate)
    }

    fn take(&self, resource: &Resource, owner: &str, why: &str) -> Result<()> {
        self.pipeline.note(&format!("granted {resource} to {owner}, since it {why}"));
        let workspace = Arc::new(Workspace { id: self.workspace.to_owned(), server: None });
        self.ledger.grant(
            resource,
            &Claimant { workspace, owner: owner.to_owned(), run: self.run.to_owned(), ..Claimant::default() },
        )?;
        Ok(())
    }
}
