//! The rule for a change to those of a collection's things that the query picks. The same query, read, says which.

use super::guess::{Guess, Subject};
use super::known::Asked;
use super::route::{Route, literal};
use crate::Outcome;
use crate::ledger::Right;

/// How many things one filter may pick.
const MAX_PICKED: usize = 1000;

impl Guess<'_> {
    pub(super) fn by_filter(&mut self, parent: Option<Subject>) -> Asked<()> {
        let (route, length, is_delete) =
            (self.route.clone(), self.route.len(), self.request.method == "DELETE");
        let noun = route.noun(length);
        let fields = self.fields(&noun);
        let has_key_in = |root: &str| fields.own_keys(&noun).any(|field| field.way.starts_with(root));
        let is_in_own =
            parent.is_some_and(|parent| parent.right.is_some_and(|right| right != Right::LentInside));
        if is_in_own && has_key_in("body") && !has_key_in("query") {
            return self.by_key(&route, is_delete);
        }
        if !is_in_own && self.request.query == "{}" {
            return self.refuse("its path names no single thing");
        }
        let Some(keys) = self.picked(&route)?.filter(|keys| !keys.is_empty()) else {
            return self.refuse("a read with the same query does not show what it would change");
        };
        // Where each thing has a path, a write to all of them may well ignore the query.
        if !is_in_own && self.known.get(&route.target_in(length, &keys[0]))?.outcome == Outcome::Succeeded {
            return self.refuse("its path names no single thing; use the path of each thing");
        }
        let picked: Vec<_> =
            keys.iter().map(|key| route.names_in(length, &literal(key).unwrap_or("'?'".into()))).collect();
        self.rule(&format!("Changes each {noun} that the same query finds."))
            .things(if is_delete { "releases" } else { "requires" }, &picked);
        Ok(())
    }

    /// `None` unless the read shows all of them, each with its key.
    fn picked(&self, route: &Route) -> Asked<Option<Vec<String>>> {
        let answer = self.look_with_query()?;
        let listed = answer.listed();
        let whole = listed.filter(|listed| listed.is_whole(answer.total) && listed.items.len() <= MAX_PICKED);
        let sought = self.guesser.key_of(route, route.len());
        Ok(whole.and_then(|listed| {
            listed.items.iter().map(|item| sought.keys_of(*item).into_iter().next()).collect()
        }))
    }
}
