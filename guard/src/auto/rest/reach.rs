//! The rule for a DELETE whose query makes it reach past its path, as to all keys that start alike.

use onrecord_wire::Json;

use super::guess::{Guess, Subject, Thing};
use super::known::Asked;
use super::route::literal;
use crate::Outcome;

impl Guess<'_> {
    /// Writes it if a read with the same query shows more things than one without, and says whether it did.
    pub(super) fn by_reach(&mut self, subject: Option<&Subject>) -> Asked<bool> {
        let length = self.route.len();
        if self.request.method != "DELETE" || self.request.query == "{}" {
            return Ok(false);
        }
        let own = subject.filter(|subject| subject.length == length && subject.right.is_some());
        let plain = self.look(length)?;
        if own.is_none() && plain.outcome != Outcome::Missing {
            return Ok(false);
        }
        let answer = self.look_with_query()?;
        let count = plain.listed().map_or(0, |listed| listed.items.len());
        let Some(reached) = answer.listed().filter(|listed| listed.items.len() > count) else {
            return Ok(false);
        };
        let things: Option<Vec<_>> = reached.items.iter().map(|item| self.spelled_in(*item)).collect();
        match things.filter(|_| reached.is_whole(answer.total)) {
            Some(mut things) => {
                things.extend(own.map(|own| own.names.clone()));
                self.rule("Deletes all that the same query finds.").things("releases", &things);
            }
            None => {
                self.refuse("with its query it reaches more than its path names; delete each by itself")?
            }
        }
        Ok(true)
    }

    /// The exact name of a listed thing, from the value in it that starts with the most of the request's path.
    fn spelled_in(&self, item: Json<'_>) -> Option<Thing> {
        let (route, length) = (&self.route, self.route.len());
        let values: Vec<_> = item.members().filter_map(|(_, value)| value.string()).collect();
        (route.start..length).find_map(|kept| {
            let end = Vec::from_iter((kept + 1..=length).map(|length| route.text(length))).join("/");
            let path = values.iter().find(|value| value.trim_start_matches('/').starts_with(&end))?;
            let parts =
                path.trim_matches('/').split('/').map(|part| Some(format!("/{{{}}}", literal(part)?)));
            Some(vec![route.exact(kept) + &parts.collect::<Option<String>>()?])
        })
    }
}
