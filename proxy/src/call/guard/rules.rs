//! The policy in force. One that is guessed follows the upstream, and may have to ask it first.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use onrecord_guard::auto::Shape;
use onrecord_guard::{Action, Answer, OwnRequest, Policy, PolicyError, Rules};
use onrecord_wire::Listing;
use onrecord_wire::reply::{Refusal, RefusalCode};
use parking_lot::Mutex;

use crate::call::catalog::Catalog;

/// Paths that an agent makes up must not fill memory.
const MAX_SHAPES: usize = 4096;

/// Makes the guard's own requests, by the way that the agent's request came.
pub(in crate::call) trait Prober: Sync {
    fn run<'a>(&'a self, request: &'a OwnRequest) -> BoxFuture<'a, Answer>;

    fn list_tools(&self) -> BoxFuture<'_, Result<Arc<Listing>, String>>;
}

pub(super) struct Rulebook {
    rules: Rules,
    catalog: Arc<Catalog>,
    /// What holds before anything is known of the upstream.
    initial: Arc<Policy>,
    by_listing: Mutex<Option<(Arc<Listing>, Arc<Policy>)>>,
    by_shape: Mutex<HashMap<Shape, Arc<Policy>>>,
}

impl Rulebook {
    pub(super) fn new(rules: Rules, catalog: Arc<Catalog>) -> Self {
        let initial = or_empty(rules.policy(&[], []));
        Self { rules, catalog, initial, by_listing: Mutex::default(), by_shape: Mutex::default() }
    }

    /// The policy for this action, if nothing has to be asked for it.
    pub(super) fn ready(&self, action: &Action<'_>) -> Option<Arc<Policy>> {
        match (&self.rules, action.tool()) {
            (Rules::FromTools(_), Some(tool)) => {
                Some(self.for_listing(self.catalog.listing()?)).filter(|policy| policy.names_tool(tool))
            }
            (Rules::FromPaths { .. }, _) if action.changed_path().is_some() => None,
            _ => Some(Arc::clone(&self.initial)),
        }
    }

    pub(super) async fn policy(
        &self,
        action: &Action<'_>,
        prober: &dyn Prober,
    ) -> Result<Arc<Policy>, Refusal> {
        if let Some(policy) = self.ready(action) {
            return Ok(policy);
        }
        match (&self.rules, action.changed_path()) {
            (Rules::FromPaths { .. }, Some(path)) => Ok(self.for_path(&path, prober).await),
            (Rules::FromTools(_), _) => prober.list_tools().await.map(|listing| self.for_listing(listing)).map_err(|cause| {
                let reason = format!("the guard decides by the server's tool list, and could not get it ({cause}). Try again, or tell the user.");
                Refusal::new(RefusalCode::NoRule, reason)
            }),
            _ => Ok(Arc::clone(&self.initial)),
        }
    }

    fn for_listing(&self, listing: Arc<Listing>) -> Arc<Policy> {
        let mut known = self.by_listing.lock();
        known.take_if(|(seen, _)| !Arc::ptr_eq(seen, &listing));
        Arc::clone(
            &known
                .get_or_insert_with(|| {
                    (Arc::clone(&listing), or_empty(self.rules.policy(listing.tools(), [])))
                })
                .1,
        )
    }

    async fn for_path(&self, path: &str, prober: &dyn Prober) -> Arc<Policy> {
        let Some(shape) = self.rules.shape_of(path) else { return Arc::clone(&self.initial) };
        if let Some(policy) = self.by_shape.lock().get(&shape) {
            return Arc::clone(policy);
        }
        let guess = |is_collection| or_empty(self.rules.policy(&[], [(&shape, is_collection)]));
        let Some(request) = shape.listing(path) else { return guess(false) };
        let listing = prober.run(&request).await;
        let policy = guess(shape.is_collection(Some(&listing)));
        let mut by_shape = self.by_shape.lock();
        if listing.result().is_some() && by_shape.len() < MAX_SHAPES {
            by_shape.insert(shape, Arc::clone(&policy));
        }
        policy
    }
}

/// A guess that does not parse has no rules, so it refuses all.
fn or_empty(guess: Result<Arc<Policy>, PolicyError>) -> Arc<Policy> {
    guess.inspect_err(|error| tracing::error!("the guessed policy is not valid: {error}")).unwrap_or_default()
}
