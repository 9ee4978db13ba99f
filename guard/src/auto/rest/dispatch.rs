//! Which sort of write a request is, by its method, its path and what lies along that path.

use super::guess::{Guess, Subject};
use super::known::Asked;
use super::route::is_word;
use crate::Outcome;
use crate::auto::draft::DISPLACES;
use crate::words::{self, Class, Verb};

impl Guess<'_> {
    pub(super) fn write(&mut self) -> Asked<()> {
        let length = self.route.len();
        if length == self.route.start {
            return self.refuse("its path names nothing");
        }
        if self.reads_by_name()? {
            return self.search();
        }
        if self.displaces() {
            return self.refuse(DISPLACES);
        }
        self.settle_route()?;
        let subject = self.subject(length)?;
        let is_own =
            subject.as_ref().is_some_and(|subject| subject.length == length && subject.right.is_some());
        let is_own_setting = match &subject {
            Some(parent) if parent.right.is_some() && self.request.method != "POST" => {
                self.is_part_of(parent)?
            }
            _ => false,
        };
        if (!(is_own || is_own_setting) || self.request.is_read())
            && let Some(named) = self.verb_in_path()?
        {
            return self.by_verb(named);
        }
        if self.request.is_read() {
            return self.refuse("it is a GET, but it says that it changes something");
        }
        if self.by_reach(subject.as_ref())? {
            return Ok(());
        }
        match (&*self.request.method, subject) {
            ("MOVE" | "COPY", _) => self.move_or_copy(),
            (_, Some(subject)) if is_own => self.change(&subject),
            ("POST", Some(subject)) if subject.length == length => self.post_to_unknown_item(&subject),
            ("POST", parent) => self.post(parent),
            ("PUT", parent) if self.has_list_body() && self.listing_at(&self.route)?.is_some() => {
                self.post(parent)
            }
            (_, Some(parent)) if self.is_part_of(&parent)? => self.act_on(&parent),
            ("PUT" | "MKCOL" | "MKCALENDAR", _) => self.create_at_path(),
            (_, Some(subject)) if subject.length == length => self.change(&subject),
            (_, parent) if self.listing_at(&self.route)?.is_some() => self.by_filter(parent),
            (_, None)
                if self
                    .fields(&self.route.noun(length))
                    .own_keys(&self.route.noun(length))
                    .next()
                    .is_some() =>
            {
                self.by_key(&self.route.clone(), self.request.method == "DELETE")
            }
            (_, None) if words::is_plural(self.route.text(length)) => {
                self.refuse("its path names no single thing")
            }
            _ => self.change(&self.subject_at(length)?),
        }
    }

    fn post(&mut self, parent: Option<Subject>) -> Asked<()> {
        let (route, length) = (self.route.clone(), self.route.len());
        let word = route.text(length);
        let parent = match parent {
            None => self.needed_parent(length)?,
            known => known,
        };
        // In `/user/repos` a collection lies below the one object of its kind, which nobody made.
        let is_sole = |parent: &Subject| {
            Ok(parent.right.is_none()
                && !route.is_key(parent.length)
                && !self.is_named_thing(parent.length)?)
        };
        let parent = match parent {
            Some(parent) if is_sole(&parent)? && self.listing_at(&route)?.is_some() => None,
            parent => parent,
        };
        // `/mine/_bulk_docs` puts documents into the thing itself.
        if parent.as_ref().is_some_and(|parent| parent.right.is_some() && parent.length == length - 1)
            && let [manner, noun] = &words::stems(word)[..]
            && words::is(Class::Manner, manner)
            && words::is_plural(word)
        {
            return self.create_in(&route.shortened(length - 1), noun, self.subject(length - 1)?, false);
        }
        let is_listed = self.listing_at(&route)?.is_some();

        let is_collection = match self.operation.and_then(|operation| operation.verb) {
            _ if is_listed => true,
            _ if self.is_object(length)? => false,
            // Generated documents call every POST a create. One with a path for what it makes is.
            Some(Verb::Create) if self.operation.is_some_and(|operation| !operation.made.is_empty()) => true,
            Some(Verb::Create | Verb::Add) | None => {
                (words::is_plural(word) && !words::ends_in(Class::Singleton, word))
                    || (words::is(Class::Addition, word) && words::verb(word).is_none())
            }
            Some(_) => false,
        };
        let is_action = self.operation.is_some_and(|operation| {
            matches!(operation.verb, Some(Verb::Change | Verb::Delete | Verb::Open))
        });
        match parent {
            _ if is_collection
                && !is_action
                && length - parent.as_ref().map_or(length, |parent| parent.length) <= 2 =>
            {
                self.create_in(&route, &words::singular(word), parent, false)
            }
            Some(parent)
                if self.is_near(&parent) && !(parent.right.is_some() && self.is_named_thing(length)?) =>
            {
                self.act_on(&parent)
            }
            Some(_) => self.change(&self.subject_at(length)?),
            None if self.names_own_kind(&route) => self.by_key(&route, false),
            None => self.refuse("it is not a list of things, so a POST may overwrite it or act on anything"),
        }
    }

    /// The last part stands where a key would, and is none of the caller's.
    fn post_to_unknown_item(&mut self, subject: &Subject) -> Asked<()> {
        let length = subject.length;
        let collection = self.route.shortened(length - 1);
        let last = self.route.text(length);
        if !is_word(&last.replace('.', "-")) {
            return self.change(subject);
        }
        // In `/repos/acme/site/issues` a collection stands there.
        if words::is_plural(self.route.text(length))
            && length > self.route.start + 2
            && self.listing_at(&self.route)?.is_some()
        {
            return self.post(self.subject(length - 1)?);
        }
        let is_envelope = self.fields(&collection.noun(length - 1)).has_named_envelope;
        match self.names_own_kind(&collection) {
            _ if self.look(length)?.outcome == Outcome::Succeeded || self.known.is_offline => {
                self.change(subject)
            }
            _ if self.route.is_key(length - 1) => self.refuse("nothing shows what this route does"),
            true if is_envelope && self.action.declared_overwrite().is_some() => {
                self.refuse("it may overwrite whatever has the same name; send it without that")
            }
            true => self.by_key(&collection, false),
            false if is_envelope => {
                self.create_in(&collection, &collection.noun(length - 1), self.subject(length - 1)?, true)
            }
            false => self.refuse("nothing shows what this route does"),
        }
    }

    /// Whether the path goes on from a thing by one word, or by two of which the first is no collection.
    fn is_near(&self, parent: &Subject) -> bool {
        let first = self.route.text(parent.length + 1);
        let are_words = (parent.length + 1..=self.route.len()).all(|length| is_word(self.route.text(length)));
        let is_group = !words::is_plural(first) || words::ends_in(Class::Singleton, first);
        are_words
            && (self.route.len() - parent.length == 1 || (self.route.len() - parent.length == 2 && is_group))
    }

    /// A setting or a switch of the thing, as opposed to something in it that may be another's.
    fn is_part_of(&self, parent: &Subject) -> Asked<bool> {
        let length = self.route.len();
        if parent.length == length || !self.is_near(parent) || self.request.method.starts_with("MK") {
            return Ok(false);
        }
        let answer = self.look(length)?;
        let is_plain = !words::is_plural(self.route.text(length))
            || words::ends_in(Class::Singleton, self.route.text(parent.length + 1));
        Ok(match answer.outcome {
            Outcome::Succeeded => {
                answer.result().is_some()
                    && !answer.is_xml
                    && !self.is_named_thing(length)?
                    && (is_plain || self.request.method != "DELETE")
            }
            Outcome::Missing => self.request.method != "PUT",
            // Where the caller picks the names, any word may be one.
            _ if answer.status.is_none() && self.right_to(&[self.route.exact(parent.length)])?.is_some() => {
                false
            }
            _ => is_plain || self.request.method != "DELETE",
        })
    }

    /// By a switch, or by an action on a thing. Elsewhere in a path, `default` is a name.
    fn displaces(&self) -> bool {
        let (length, fields) = (self.route.len(), self.fields(&self.route.noun(self.route.len())));
        let is_action =
            self.request.method != "DELETE" && self.route.is_key(length - 1) && !self.route.is_key(length);
        (is_action && words::displaces(self.route.text(length)))
            || fields.switches.iter().any(|name| words::displaces(name))
    }

    fn has_list_body(&self) -> bool {
        self.fields("").all.iter().any(|field| field.way.starts_with("body[*]."))
    }
}
