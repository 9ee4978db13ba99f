//! What a tool does. Hints, names and descriptions each mislead now and then, so one sign of danger outweighs the rest.

use super::tool::{Argument, Tool};
use super::words::{self, Verb, has_any};

pub(super) enum Effect {
    /// With the optional arguments that would make it something else, and the sign that it is a read.
    Read(Vec<String>, &'static str),
    Create(Vec<String>),
    Change,
    Delete,
    /// With the reason, which completes "… does not allow this tool: ".
    Unknown(String),
}

impl Tool<'_> {
    pub(super) fn effect(&self) -> Effect {
        let joins_verbs = self.words.windows(2).any(|pair| {
            has_any(&pair[..1], "or and then")
                && words::verb(&pair[1])
                    .is_some_and(|verb| verb != Verb::Read || self.verb != Some(Verb::Read))
        });
        if joins_verbs {
            return unknown("its name says that it does more than one thing");
        }
        match (self.hint("readOnlyHint"), self.verb) {
            (Some(true), Some(Verb::Delete | Verb::Change | Verb::Create | Verb::Add))
                if !self.opens_with_read() =>
            {
                unknown("it is marked read-only, but its name says that it writes")
            }
            (Some(true), _) => self.as_read("it is marked read-only"),
            (Some(false), Some(Verb::Read)) => {
                unknown("it is named like a read, but is marked as not read-only")
            }
            (None, _) if self.seems_to_read() => self.as_read("its name or description says that it reads"),
            (_, Some(Verb::Create | Verb::Add)) => self.as_create(),
            (_, Some(Verb::Read | Verb::Open)) => unknown("nothing shows what it would change"),
            (_, verb) => match self
                .arguments
                .iter()
                .find(|argument| self.is_open_ended(argument) || picks_by_filter(argument))
            {
                Some(argument) => open_ended(argument),
                None if verb == Some(Verb::Delete) => Effect::Delete,
                None => Effect::Change,
            },
        }
    }

    fn opening_verb(&self) -> Option<Verb> {
        self.summary().first().and_then(|first| words::spoken_verb(first))
    }

    fn opens_with_read(&self) -> bool {
        self.opening_verb() == Some(Verb::Read)
    }

    fn seems_to_read(&self) -> bool {
        let is_named_so = self.verb == Some(Verb::Read) || (self.verb.is_none() && self.opens_with_read());
        let takes_away = self.says(&[
            "consumer",
            "consume",
            "acknowledge",
            "dequeue",
            "increment",
            "as read",
            "as seen",
            "side effect",
            "check off",
            "check in",
            "check out",
        ]);
        is_named_so && !takes_away && self.hint("destructiveHint") != Some(true)
    }

    /// Whether the first sentence has a verb of this sort at its start, or after a conjunction.
    fn also(&self, is_of_sort: impl Fn(Verb) -> bool) -> bool {
        let summary = self.summary();
        let starts_clause =
            |at: usize| at == 0 || has_any(&summary[at - 1..at], "and or then also optionally");
        (0..summary.len()).filter(|at| starts_clause(*at)).any(|at| {
            // "Issues and comments" is no clause: after a conjunction, a plural counts only where the sentence began with one.
            let is_third_person = at == 0 || words::is_plural(&summary[0]);
            if is_third_person { words::spoken_verb(&summary[at]) } else { words::verb(&summary[at]) }
                .is_some_and(&is_of_sort)
        })
    }

    fn as_read(&self, sign: &'static str) -> Effect {
        let is_marked = self.hint("readOnlyHint") == Some(true);
        let writes = |verb| matches!(verb, Verb::Create | Verb::Change | Verb::Delete);
        if if is_marked {
            self.opening_verb().is_some_and(|verb| writes(verb) && verb != Verb::Create)
        } else {
            self.also(writes)
        } {
            return unknown("it seems to be a read, but its description says that it writes");
        }
        let saves = |argument: &Argument<'_>| {
            let signs = [words::split(argument.name), argument.description()].concat();
            words::is_file(argument.name)
                && has_any(&signs, "save saved saves write written output destination export store")
        };
        let is_risky = |argument: &Argument<'_>| {
            self.is_open_ended(argument)
                || saves(argument)
                || has_any(
                    words::split(argument.name).get(..1).unwrap_or(&[]),
                    "delete remove clear mark reset",
                )
        };
        self.unless(is_risky).map_or_else(open_ended, |risky| Effect::Read(risky, sign))
    }

    fn as_create(&self) -> Effect {
        if self.also(|verb| matches!(verb, Verb::Change | Verb::Delete))
            || self.says(&[
                "overwrit",
                "upsert",
                "replaces ",
                "or replace",
                "or update",
                "be updated",
                "be replaced",
                "updates it",
                "update it",
                "updates the existing",
            ])
        {
            return unknown("its description says that it may change something that exists");
        }
        let noun = self.noun.join("_");
        let is_part = !words::is_record(&noun)
            && self
                .arguments
                .iter()
                .any(|argument| argument.is_required && words::is_document(argument.name));
        if is_part || words::is_lever(&noun) {
            return unknown("what it makes changes something that exists");
        }
        let is_required_key = |argument: &Argument<'_>| argument.is_required && words::is_key(argument.name);
        if self.verb == Some(Verb::Add) && !words::is_record(&noun) {
            let is_named = self
                .arguments
                .iter()
                .any(|argument| matches!(argument.name, "name" | "title") && argument.is_required);
            let summary = self.summary();
            let joins =
                has_any(&summary, "existing") || (has_any(&summary, "to into") && !has_any(&summary, "new"));
            let has_target =
                self.arguments.iter().any(|argument| is_required_key(argument) && argument.parent.is_none());
            if !is_named || joins || has_target || has_any(&self.words, "to into") {
                return unknown("it may add to something that exists, which changes that thing");
            }
        }
        let is_risky = |argument: &Argument<'_>| {
            let name = words::split(argument.name);
            let is_slot = ((words::is_file(argument.name) && !words::is_container(argument.name))
                || argument.name == "key")
                && !words::is_record(&noun);
            self.is_open_ended(argument)
                || is_slot
                || self.is_own_id(argument)
                || has_any(&name, "overwrite replace force upsert existing")
        };
        match self.unless(is_risky) {
            Ok(risky) => Effect::Create(risky),
            Err(argument) if self.is_open_ended(argument) => open_ended(argument),
            Err(argument) => {
                unknown(&format!("with `{}` it may overwrite something that exists", argument.name))
            }
        }
    }

    fn is_own_id(&self, argument: &Argument<'_>) -> bool {
        let stems = words::stems(argument.name);
        stems.split_last().is_some_and(|(last, owner)| last == "id" && self.noun.ends_with(owner))
            && !argument.is_type("array")
    }

    /// Whether an argument can make the tool do anything: code, or a choice among verbs.
    fn is_open_ended(&self, argument: &Argument<'_>) -> bool {
        let languages = "sql graphql cypher sparql gremlin mutation statement";
        let speaks_code = has_any(&argument.description(), languages)
            || has_any(&self.summary(), languages)
            || has_any(&self.words, languages);
        let searches = has_any(&self.words, "search find list lookup");
        let has_database = [&self.words, &self.summary()]
            .iter()
            .any(|words| has_any(words, "database db table postgres postgresql postgre mysql sqlite"));
        let is_query = argument.name == "query"
            && ((has_database && !searches)
                || (speaks_code
                    || (self.words.last().is_some_and(|last| last == "query")
                        && self.hint("readOnlyHint").is_none())));
        let is_selector = matches!(
            argument.name,
            "method" | "action" | "operation" | "op" | "tool" | "tool_name" | "endpoint"
        );
        let is_read = |choice: &&str| {
            words::split(choice)
                .iter()
                .find_map(|word| words::verb(word))
                .is_some_and(|verb| verb == Verb::Read)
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
        is_code || is_query || (is_selector && !only_reads)
    }

    /// The risky arguments that a call can leave out, or the first that it cannot.
    fn unless(&self, is_risky: impl Fn(&Argument<'_>) -> bool) -> Result<Vec<String>, &Argument<'_>> {
        let risky = self.arguments.iter().filter(|argument| is_risky(argument));
        risky
            .map(|argument| if argument.is_required { Err(argument) } else { Ok(argument.way.clone()) })
            .collect()
    }
}

fn picks_by_filter(argument: &Argument<'_>) -> bool {
    argument.parent.is_none()
        && matches!(argument.name, "filter" | "where" | "query" | "pattern" | "selector" | "all")
}

fn open_ended(argument: &Argument<'_>) -> Effect {
    unknown(&format!("what it changes depends on `{}`, which the guard cannot follow", argument.name))
}

fn unknown(reason: &str) -> Effect {
    Effect::Unknown(reason.to_owned())
}
