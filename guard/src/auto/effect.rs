//! What a tool does. Hints, names and descriptions each mislead now and then, so one sign of danger outweighs the rest.

use super::draft::DISPLACES;
use super::tool::{Argument, Tool};
use crate::action::overwrites;
use crate::words::{self, Class, Verb};

pub(super) enum Effect {
    /// With the optional arguments that would make it something else, and the sign that it is a read.
    Read(Vec<String>, &'static str),
    Create(Vec<String>),
    /// Makes what the caller names, or replaces it. With why it is refused where nothing can show which.
    Write(Vec<String>, String),
    Change,
    Move,
    Delete,
    /// With the reason, which completes "… does not allow this tool: ".
    Unknown(String),
}

impl Tool<'_> {
    pub(super) fn effect(&self) -> Effect {
        let joined = self
            .words
            .windows(2)
            .filter(|pair| words::is(Class::Conjunction, &pair[0]))
            .find_map(|pair| words::verb(&pair[1]));
        let is_marked_read = self.hint("readOnlyHint") == Some(true);
        match (self.verb, joined) {
            (Some(Verb::Create), Some(Verb::Change)) if !is_marked_read => {
                return self.as_write("it may change something that exists");
            }
            (_, None) | (Some(Verb::Read), Some(Verb::Read)) => {}
            _ => return unknown("its name says that it does more than one thing"),
        }
        match (self.hint("readOnlyHint"), self.verb) {
            (Some(true), Some(Verb::Delete | Verb::Change | Verb::Create | Verb::Add))
                if !self.opens_with_read() =>
            {
                unknown("it is marked read-only, but its name says that it writes")
            }
            (Some(true), _) => self.as_read("it is marked read-only"),
            (_, Some(Verb::Read)) if self.choice.is_some() => self.as_read("that choice says that it reads"),
            (Some(false), Some(Verb::Read)) => {
                unknown("it is named like a read, but is marked as not read-only")
            }
            (None, _) if self.seems_to_read() => self.as_read("its name or description says that it reads"),
            _ if (2..=self.words.len()).any(|end| words::displaces(&self.words[..end].join("_"))) => {
                unknown(DISPLACES)
            }
            (_, Some(Verb::Create | Verb::Add)) => self.as_create(),
            (_, None) if self.only_adds() => self.as_create(),
            _ if self.has_verb(Class::Move) => self.unless_open_ended(Effect::Move),
            _ if self.has_verb(Class::Write)
                && !self.has_required(|name| words::ends_in(Class::Id, name)) =>
            {
                self.as_write("it may overwrite something that exists")
            }
            (_, Some(Verb::Read | Verb::Open)) => unknown("nothing shows what it would change"),
            (_, Some(Verb::Delete)) => self.unless_open_ended(Effect::Delete),
            _ => self.unless_open_ended(Effect::Change),
        }
    }

    /// Whether it may delete what it names, though no word says so. An id that is then handed out again is not its.
    pub(super) fn may_delete(&self) -> bool {
        let mut required = self.arguments.iter().filter(|argument| argument.is_required);
        self.verb.is_none()
            && self.hint("destructiveHint") != Some(false)
            && required.all(|argument| words::is_key(argument.name))
            && self
                .arguments
                .iter()
                .all(|argument| words::is_key(argument.name) || argument.is_type("boolean"))
    }

    fn has_verb(&self, class: Class) -> bool {
        self.words
            .iter()
            .find(|word| words::verb(word).is_some() || words::is(class, word))
            .is_some_and(|word| words::is(class, word))
    }

    fn has_required(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.arguments.iter().any(|argument| argument.is_required && is_wanted(argument.name))
    }

    /// By its hints alone. "Not destructive" is also said of changes, but those take a key.
    fn only_adds(&self) -> bool {
        self.hint("destructiveHint") == Some(false)
            && self.hint("idempotentHint") != Some(true)
            && self.opening_verb().is_none_or(|verb| matches!(verb, Verb::Create | Verb::Add))
            && self.has_required(|_| true)
            && !self.has_required(|name| words::is_key(name) || words::is_file(name))
    }

    fn opening_verb(&self) -> Option<Verb> {
        self.summary().first().and_then(|first| words::spoken_verb(first))
    }

    /// "Starts …" and "Start a job" say what the tool does. "Start here" says what its reader should.
    fn opens_with_object(&self) -> bool {
        let [first, next, ..] = &self.summary()[..] else { return true };
        words::is_plural(first)
            || words::is(Class::Filler, next)
            || self.noun.contains(&words::singular(next))
            || self.verb != Some(Verb::Read)
    }

    fn opens_with_read(&self) -> bool {
        self.opening_verb() == Some(Verb::Read)
    }

    fn seems_to_read(&self) -> bool {
        let is_named_so = self.verb == Some(Verb::Read) || (self.verb.is_none() && self.opens_with_read());
        let may_change_it = self.has_verb(Class::DoubtfulRead)
            && self.has_required(words::is_key)
            && self.opening_verb().is_none_or(|_| {
                self.summary()
                    .first()
                    .is_some_and(|first| words::is(Class::DoubtfulRead, &words::singular(first)))
            });
        is_named_so
            && !may_change_it
            && !self.says(Class::TakesAway)
            && self.hint("destructiveHint") != Some(true)
    }

    /// Whether the first sentence has a verb of this sort after a conjunction or, `with_first`, at its start.
    fn also(&self, with_first: bool, is_of_sort: impl Fn(Verb) -> bool) -> bool {
        let summary = self.summary();
        let starts_clause =
            |at: usize| if at == 0 { with_first } else { words::is(Class::Conjunction, &summary[at - 1]) };
        (0..summary.len()).filter(|at| starts_clause(*at)).any(|at| {
            // "Issues and comments" is no clause: after a conjunction, a plural counts only where the sentence began with one.
            let is_third_person = at == 0 || words::is_plural(&summary[0]);
            if is_third_person { words::spoken_verb(&summary[at]) } else { words::verb(&summary[at]) }
                .is_some_and(&is_of_sort)
        })
    }

    fn as_read(&self, sign: &'static str) -> Effect {
        let writes = |verb| matches!(verb, Verb::Create | Verb::Change | Verb::Delete);
        let says_it_writes = match self.hint("readOnlyHint") {
            Some(true) => self.opening_verb().is_some_and(|verb| {
                verb == Verb::Delete || (verb == Verb::Change && self.opens_with_object())
            }),
            _ => self.also(true, writes),
        };
        if says_it_writes {
            return unknown("it seems to be a read, but its description says that it writes");
        }
        let saves = |argument: &Argument<'_>| {
            words::is_file(argument.name)
                && words::any(Class::Saving, &[words::split(argument.name), argument.description()].concat())
        };
        let is_risky = |argument: &Argument<'_>| {
            let removes =
                words::split(argument.name).first().is_some_and(|first| words::is(Class::Removing, first));
            self.is_open_ended(argument) || saves(argument) || removes
        };
        self.unless(is_risky).map_or_else(open_ended, |risky| Effect::Read(risky, sign))
    }

    fn as_create(&self) -> Effect {
        let noun = self.noun.join("_");
        let is_addition = words::ends_in(Class::Addition, &noun);
        // "Start a form" is another word for making it, and "Replace the form" is not.
        let opens_with_change = self.summary().first().is_some_and(|first| {
            let first = words::singular(first);
            words::is(Class::Write, &first) && !is_addition
                || words::is(Class::OnConflict, &first)
                || words::is(Class::Delete, &first)
        });
        if opens_with_change
            || self.also(false, |verb| matches!(verb, Verb::Change | Verb::Delete))
            || self.may_change()
        {
            return self.as_write("its description says that it may change something that exists");
        }
        if words::ends_in(Class::Job, &noun)
            && self.arguments.iter().any(|argument| {
                argument.is_required
                    && !words::ends_in(Class::Id, argument.name)
                    && !words::ends_in(Class::Title, argument.name)
            })
        {
            return unknown("what it makes sets code running");
        }
        let names_a_thing = self.has_required(|name| words::is_key(name) || words::is_file(name));
        if self.verb == Some(Verb::Add) && !is_addition {
            let summary = self.summary();
            let has = |word: &str| summary.iter().any(|found| found == word);
            let joins = has("existing")
                || ((has("to") || has("into")) && !has("new"))
                || self.words.iter().any(|word| word == "to" || word == "into");
            match (self.has_required(|name| words::ends_in(Class::Title, name)) && !joins, names_a_thing) {
                (true, _) => {}
                (false, true) => return self.unless_open_ended(Effect::Change),
                (false, false) => {
                    return unknown("it may add to something that exists, which changes that thing");
                }
            }
        }
        // To add what has only keys is to move things that exist.
        let own_keys =
            || self.arguments.iter().filter(|argument| argument.is_required && self.is_own_id(argument));
        if self.verb == Some(Verb::Add)
            && (own_keys().next().is_some()
                && self
                    .arguments
                    .iter()
                    .all(|argument| !argument.is_required || words::is_key(argument.name)))
        {
            return self.unless_open_ended(Effect::Change);
        }
        let is_file_name = |argument: &Argument<'_>| {
            words::is_file(argument.name) && !words::starts_with(Class::Container, argument.name)
        };
        let is_slot = |argument: &Argument<'_>| {
            let is_place =
                (is_file_name(argument) || argument.name == "key") && !words::ends_in(Class::Folder, &noun);
            self.is_own_id(argument)
                || (is_place && (!is_addition || argument.is_required && !self.has_required(words::is_key)))
        };
        match self.arguments.iter().find(|argument| argument.is_required && is_slot(argument)) {
            Some(slot) => {
                self.as_write(&format!("with `{}` it may overwrite something that exists", slot.name))
            }
            None => self
                .unless(|argument| self.is_open_ended(argument) || is_slot(argument))
                .map_or_else(open_ended, Effect::Create),
        }
    }

    /// By its description, or by what an argument is unless the call says otherwise.
    fn may_change(&self) -> bool {
        let denies = self.says(Class::NeverChanges);
        let by_default = |argument: &Argument<'_>| {
            argument.default().is_some_and(|default| overwrites(argument.name, &default))
        };
        let has_switch = self.arguments.iter().any(|argument| overwrites(argument.name, "true"));
        (self.says(Class::MayChange) && !denies && !has_switch) || self.arguments.iter().any(by_default)
    }

    fn as_write(&self, reason: &str) -> Effect {
        self.unless(|argument| self.is_open_ended(argument))
            .map_or_else(open_ended, |risky| Effect::Write(risky, reason.to_owned()))
    }

    fn unless_open_ended(&self, effect: Effect) -> Effect {
        let picks_by_filter =
            |argument: &Argument<'_>| argument.parent.is_none() && words::is(Class::Filter, argument.name);
        // Among changes, a choice says only how.
        let is_manner = |argument: &Argument<'_>| {
            let only_changes = |choice: &&str| !words::any(Class::Delete, &words::split(choice));
            self.verb == Some(Verb::Change)
                && !argument.choices().is_empty()
                && argument.choices().iter().all(only_changes)
        };
        let open = self.arguments.iter().find(|argument| {
            (self.is_open_ended(argument) && !is_manner(argument)) || picks_by_filter(argument)
        });
        open.map_or(effect, open_ended)
    }

    pub(super) fn is_own_id(&self, argument: &Argument<'_>) -> bool {
        words::stems(argument.name)
            .split_last()
            .is_some_and(|(last, owner)| last == "id" && self.noun.ends_with(owner))
    }

    /// Whether an argument can make the tool do anything: code, or a choice among verbs.
    fn is_open_ended(&self, argument: &Argument<'_>) -> bool {
        let has = |class, places: &[&Vec<String>]| places.iter().any(|words| words::any(class, words));
        let speaks_code = has(Class::Language, &[&argument.description(), &self.summary(), &self.words]);
        let searches = self.words.iter().any(|word| matches!(&**word, "search" | "find" | "list" | "lookup"));
        let is_bare_query =
            self.words.last().is_some_and(|last| last == "query") && self.hint("readOnlyHint").is_none();
        let is_query = argument.name == "query"
            && ((has(Class::Database, &[&self.words, &self.summary()]) && !searches)
                || speaks_code
                || is_bare_query);
        let is_read = |choice: &&str| {
            words::split(choice).iter().find_map(|word| words::verb(word)) == Some(Verb::Read)
        };
        let is_write = |choice: &&str| {
            words::split(choice)
                .first()
                .and_then(|word| words::verb(word))
                .is_some_and(|verb| !matches!(verb, Verb::Read | Verb::Open))
        };
        let choices = argument.choices();
        let only_reads = if self.hint("readOnlyHint") == Some(true) {
            !choices.iter().any(is_write)
        } else {
            !choices.is_empty() && choices.iter().all(is_read)
        };
        let is_code = words::is_code(argument.name)
            && !argument.is_numeric()
            && !argument.is_type("boolean")
            && choices.is_empty();
        is_code || is_query || (words::is(Class::Selector, argument.name) && !only_reads)
    }

    /// The risky arguments that a call can leave out, or the first that it cannot.
    fn unless(&self, is_risky: impl Fn(&Argument<'_>) -> bool) -> Result<Vec<String>, &Argument<'_>> {
        let risky = self.arguments.iter().filter(|argument| is_risky(argument));
        risky
            .map(|argument| if argument.is_required { Err(argument) } else { Ok(argument.way.clone()) })
            .collect()
    }
}

fn open_ended(argument: &Argument<'_>) -> Effect {
    unknown(&format!("what it changes depends on `{}`, which the guard cannot follow", argument.name))
}

fn unknown(reason: &str) -> Effect {
    Effect::Unknown(reason.to_owned())
}
