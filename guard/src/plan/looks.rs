//! The reads that the guard makes before a write, and what they show.

use std::collections::HashSet;

use onrecord_wire::reply::{Refusal, RefusalCode};

use super::{Conceal, Names, Plan};
use crate::action::brief;
use crate::policy::{ListRule, ProbeRule};
use crate::template::Scope;
use crate::things::{Listed, has_phrase, is_like_a_page};
use crate::words::{self, Class};
use crate::{Answer, Outcome, OwnRequest, Resource};

#[derive(Clone, Debug)]
pub struct Look {
    pub request: OwnRequest,
    /// Which of the rule's probes it is. `None` for its listing.
    probe: Option<usize>,
    /// The claims that it is to show absent.
    sought: Vec<Names>,
}

/// What the looks before one call have shown.
#[derive(Debug, Default)]
pub struct Seen {
    /// What the call would write to, and is there already.
    pub(crate) taken: Vec<Names>,
    pub(super) absent: Vec<Resource>,
    /// Whether a probe by another field than the key found nothing.
    pub(super) found_nothing: bool,
    pub(crate) listed: HashSet<Resource>,
    pub(super) is_listing_whole: bool,
    /// The listing, if it was no JSON.
    pub(super) prose: String,
}

impl Plan {
    /// The looks for those claims that the agent does not already own. Where only the answer names the new thing, all.
    pub(crate) fn looks_for(&self, unowned: &[Names]) -> Vec<Look> {
        if unowned.is_empty() && !self.claimed.is_empty() {
            return Vec::new();
        }
        let listing = self.listing.iter().map(|request| Look {
            request: request.clone(),
            probe: None,
            sought: unowned.to_vec(),
        });
        let mut looks: Vec<_> = listing.collect();
        for (probe, requests) in self.probes.iter().enumerate() {
            for (at, request) in requests.iter().enumerate() {
                let sought = match self.claimed.get(at) {
                    Some(claim) if requests.len() == self.claimed.len() && !unowned.contains(claim) => {
                        continue;
                    }
                    Some(claim) if requests.len() == self.claimed.len() => vec![claim.clone()],
                    _ => unowned.to_vec(),
                };
                looks.push(Look { request: request.clone(), probe: Some(probe), sought });
            }
        }
        looks
    }

    /// What its looks would show if all were well, for a record in which there are none.
    pub fn assume_new(&self) -> Seen {
        let absent = self.claimed.iter().flatten().cloned().collect();
        Seen { absent, is_listing_whole: self.listing.is_some(), ..Seen::default() }
    }

    /// Fails where the answer leaves open whether the call would overwrite something.
    pub fn take_in(
        &self,
        look: &Look,
        answer: &Answer,
        seen: &mut Seen,
        conceal: Conceal<'_>,
    ) -> Result<(), Refusal> {
        let scope = self.scope(answer, conceal);
        let outcome = match (look.probe.and_then(|at| self.rule.probes.get(at)), &self.rule.listing) {
            (Some(probe), _) => self.take_in_probe(probe, look, answer, &scope, seen),
            (None, Some(listing)) => self.take_in_listing(listing, look, answer, &scope, seen),
            (None, None) => Ok(()),
        };
        outcome.map_err(|finding| {
            let sought = look
                .sought
                .first()
                .map_or(format!("what `{}` finds", look.request), |names| names[0].to_string());
            let reason =
                format!("{} would write to {}, which {finding}.", self.action.title(), brief(&sought));
            self.rule.signed(Refusal::new(RefusalCode::NotOwned, reason))
        })
    }

    fn take_in_probe(
        &self,
        probe: &ProbeRule,
        look: &Look,
        answer: &Answer,
        scope: &Scope<'_>,
        seen: &mut Seen,
    ) -> Result<(), String> {
        let is_absent = match &probe.absent {
            Some(pattern) => !answer.is_lost && pattern.is_match(&answer.text()),
            None => answer.says_absent(&look.request),
        };
        // With this header the upstream itself refuses to overwrite.
        let is_conditional = self
            .action
            .request()
            .and_then(|request| request.header("if-none-match"))
            .is_some_and(|tag| tag == "*");
        if is_absent || (is_conditional && answer.outcome != Outcome::Succeeded) {
            seen.absent.extend(look.sought.iter().flatten().cloned());
            seen.found_nothing = self.claimed.is_empty();
            return Ok(());
        }
        let is_put = self.action.request().is_some_and(|request| request.method == "PUT");
        match answer.outcome {
            Outcome::Succeeded => {}
            // A signature holds for one request, so the guard's own has none.
            _ if is_put && answer.has_status("403") => {
                return Err(unclear(answer) + ". With `If-None-Match: *` it could not overwrite");
            }
            _ => return Err(unclear(answer)),
        }
        let found = probe.finds.iter().flat_map(|finds| finds.found(scope));
        let mut taken: Vec<_> = found.map(|resource| vec![resource]).collect();
        if taken.is_empty() {
            taken.clone_from(&look.sought);
        }
        if taken.is_empty() {
            return Err("already exists. You may read it, or choose a new name".into());
        }
        seen.taken.extend(taken);
        Ok(())
    }

    fn take_in_listing(
        &self,
        listing: &ListRule,
        look: &Look,
        answer: &Answer,
        scope: &Scope<'_>,
        seen: &mut Seen,
    ) -> Result<(), String> {
        let is_needed = !look.sought.is_empty() && self.probes.iter().all(Vec::is_empty);
        match answer.outcome {
            Outcome::Succeeded => {}
            Outcome::Unknown if !self.wanted.is_empty() => return Err(unclear(answer)),
            _ if is_needed => return Err(unclear(answer)),
            _ => return Ok(()),
        }
        let found = listing.finds.found(scope);
        let named = listing.names.iter().flat_map(|name| listing.finds.named_resources(name, scope));
        let is_wanted =
            |name: &str| self.wanted.iter().any(|wanted| wanted.to_lowercase() == name.to_lowercase());
        seen.taken.extend(named.filter(|(_, name)| is_wanted(name)).map(|(resource, _)| vec![resource]));
        seen.is_listing_whole = match answer.result() {
            Some(result) => Listed::of(result).map_or(result.raw() == "{}", |listed| {
                listed.is_whole(answer.total) && found.len() >= listed.items.len()
            }),
            None => {
                seen.prose = answer.text();
                answer.status.is_none()
                    && !is_like_a_page(found.len())
                    && !words::any(Class::More, &words::split(&seen.prose))
            }
        };
        seen.listed.extend(found);
        if self.claimed.is_empty() && self.wanted.iter().any(|name| has_phrase(&seen.prose, name)) {
            return Err("has that name already. You may read it, or choose a new name".into());
        }
        for claim in &look.sought {
            if claim.iter().any(|name| seen.has_listed(name)) {
                seen.taken.push(claim.clone());
            } else if is_needed && !seen.is_listing_whole {
                return Err(
                    "may exist already: the guard's listing showed only a part of what there is".into()
                );
            }
        }
        Ok(())
    }
}

impl Seen {
    pub(super) fn has_listed(&self, resource: &Resource) -> bool {
        self.listed.contains(resource) || (!self.prose.is_empty() && has_phrase(&self.prose, &resource.key()))
    }
}

fn unclear(answer: &Answer) -> String {
    format!("may exist already: the guard's check for it got no clear answer ({})", answer.summary())
}
