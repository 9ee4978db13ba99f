//! The steps of a sweep. Its deletes go through the guard, each as the resource's owner.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::looks::{Chosen, Looks};
use super::{Connection, Error, Item, Report, Status};
use crate::auto::{Collections, Known, Question, RestGuesser};
use crate::ledger::{Claimant, Doubt, Holding, Right, Selection, Workspace};
use crate::removal::Listing;
use crate::{Ledger, Outcome, Policy, Removal, Resource, Rules};

const NO_RECIPE: &str =
    "the policy has no [[sweep]] recipe for it; --guard takes the proxy's policy, and is auto by default";
const NO_WAY: &str =
    "`auto` knows no safe way to remove it; --guard takes the proxy's policy, if it had another";
const CONCEALED: &str = "its key is named like a secret, so the ledger does not have it";

pub struct Sweep<'a> {
    pub(super) ledger: &'a Ledger,
    pub(super) workspace: &'a str,
    pub(super) run: &'a str,
    /// What was created, in the order of removal.
    pub(super) holdings: Vec<Holding>,
    pub(super) doubts: Vec<Doubt>,
    pub(super) prefix: Option<String>,
}

impl Sweep<'_> {
    /// Whether it has anything to ask of the upstream.
    pub fn needs_upstream(&self) -> bool {
        !self.holdings.is_empty() || self.prefix.is_some()
    }

    /// The runs that made what it is to remove.
    pub fn runs(&self) -> BTreeSet<&str> {
        self.holdings.iter().map(|holding| &*holding.run).collect()
    }

    /// All that there is to say where it has not.
    pub fn into_report(self) -> Report {
        let (run, workspace) = (self.run.to_owned(), self.workspace.to_owned());
        Report { run, workspace, resources: Vec::new(), possible_leftovers: self.doubts }
    }

    /// `listed` has the REST paths at which the runs read a list. Unless `is_real`, it removes nothing.
    pub async fn run(
        self,
        rules: &Rules,
        listed: &[String],
        upstream: &impl Connection,
        is_real: bool,
    ) -> Result<Report, Error> {
        let tools =
            if rules.needs_tools() { upstream.tools().await.map_err(Error::NoTools)? } else { Vec::new() };
        let policy = rules.policy(&tools)?;
        let all = self
            .ledger
            .holdings(&Selection { workspace: Some(self.workspace.to_owned()), ..Selection::default() })?;
        upstream.act_for(self.holdings.first().map_or(self.run, |first| &first.owner));
        let listings = match rules {
            Rules::Rest(guesser) => guesser.listings(&all),
            _ => policy.listings(),
        };
        let unowned = self.with_prefix(listings, &all, upstream).await?;
        let guess = if let Rules::Rest(guesser) = rules {
            Some((&**guesser, guesser.collections(&all, listed)))
        } else {
            None
        };
        let mut chosen = Vec::new();
        for (at, holding) in self.holdings.iter().chain(&unowned).enumerate() {
            let removal = removal(guess.as_ref(), &policy, holding, &all, upstream).await;
            chosen.push(Chosen {
                holding: holding.clone(),
                is_by_prefix: at >= self.holdings.len(),
                removal,
            });
        }
        let mut looks = Looks::new(self.ledger, upstream, &chosen, &all);
        let mut statuses = if is_real { looks.find_stale().await? } else { BTreeMap::new() };
        let mut items = Vec::new();
        for one @ Chosen { holding, is_by_prefix, removal } in &chosen {
            let status = match (statuses.remove(&holding.resource), removal) {
                (Some(status), _) => status,
                (None, Err(why)) => Status::Left((*why).into()),
                (None, Ok(_)) if !is_real => Status::Listed,
                (None, Ok(removal)) => match looks.reason_to_leave(holding, removal).await {
                    Some(reason) => Status::Left(reason),
                    None => self.remove(upstream, one, removal).await?,
                },
            };
            items.push(Item {
                resource: holding.resource.clone(),
                owner: (!is_by_prefix).then(|| holding.owner.clone()),
                status,
            });
        }
        // What could not be removed by itself may have gone with its container.
        for item in items
            .iter_mut()
            .filter(|item| is_real && item.owner.is_some() && matches!(item.status, Status::Left(_)))
        {
            if !self.ledger.is_held(self.workspace, &item.resource)? {
                item.status = Status::Removed;
            }
        }
        Ok(Report { resources: items, ..self.into_report() })
    }

    /// What the upstream lists with the prefix, and the ledger gives to nobody.
    async fn with_prefix(
        &self,
        listings: Vec<Listing>,
        all: &[Holding],
        upstream: &impl Connection,
    ) -> Result<Vec<Holding>, Error> {
        let Some(prefix) = &self.prefix else { return Ok(Vec::new()) };
        if listings.is_empty() {
            return Err(Error::NoListing);
        }
        let mut found = Vec::new();
        for Listing { request, finds } in listings {
            let answer = upstream.ask(&request).await;
            if answer.outcome != Outcome::Succeeded {
                return Err(Error::ListingFailed(request, answer.summary()));
            }
            let is_unowned = |resource: &Resource| all.iter().all(|holding| holding.resource != *resource);
            let named = finds(&answer)
                .into_iter()
                .filter(|(resource, name)| name.starts_with(prefix) && is_unowned(resource));
            // It is taken to have been made where it is listed.
            let made_by = Some(request.to_string());
            found.extend(named.map(|(resource, _)| Holding {
                made_by: made_by.clone(),
                ..Holding::new(resource, &self.as_claimant())
            }));
        }
        Ok(found)
    }

    async fn remove(
        &self,
        upstream: &impl Connection,
        chosen: &Chosen,
        removal: &Removal,
    ) -> Result<Status, Error> {
        let Holding { resource, owner, .. } = &chosen.holding;
        if chosen.is_by_prefix {
            upstream.note(&format!("granted {resource} to {owner}, since it has the prefix"));
            self.ledger.lend(resource, &self.as_claimant(), Right::Lent)?;
        }
        upstream.act_for(owner);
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
        if chosen.is_by_prefix && matches!(status, Status::Left(_)) {
            self.ledger.disown(self.workspace, resource)?;
        }
        Ok(status)
    }

    fn as_claimant(&self) -> Claimant {
        let workspace = Arc::new(Workspace { id: self.workspace.to_owned(), server: None });
        Claimant { workspace, owner: self.run.to_owned(), run: self.run.to_owned(), ..Claimant::default() }
    }
}

async fn removal(
    guess: Option<&(&RestGuesser, Collections)>,
    policy: &Policy,
    holding: &Holding,
    all: &[Holding],
    upstream: &impl Connection,
) -> Result<Removal, &'static str> {
    let is_concealed = |segment: &str| {
        guess.map_or(segment, |(guesser, _)| guesser.revealed(segment)).contains("[redacted:")
    };
    if holding.resource.as_str().split('/').any(is_concealed) {
        return Err(CONCEALED);
    }
    let Some((guesser, collections)) = guess else {
        return policy.removal(&holding.resource).ok_or(NO_RECIPE);
    };
    let mut known = Known::default();
    loop {
        match guesser.removal(holding, all, collections, &known) {
            Ok(removal) => return removal.ok_or(NO_WAY),
            Err(Question::Look(request)) => {
                let answer = upstream.ask(&request).await;
                known.add_answer(request, answer);
            }
            Err(Question::Right(names)) => known.add_right(names, None),
        }
    }
}
