//! A tool's definition, reduced to the signs of what it does.

use serde_json::Value;

use super::draft::step;
use crate::words::{self, Class, Verb};

#[derive(Clone)]
pub(super) struct Tool<'a> {
    pub(super) name: &'a str,
    pub(super) words: Vec<String>,
    pub(super) verb: Option<Verb>,
    /// What the verb is about, in the singular: `issue`, `comment`.
    pub(super) noun: Vec<String>,
    pub(super) description: String,
    pub(super) arguments: Vec<Argument<'a>>,
    /// Where an argument picks what the tool does: its expression, and the choice that this is about.
    pub(super) choice: Option<(String, &'a str)>,
    definition: &'a Value,
}

#[derive(Clone)]
pub(super) struct Argument<'a> {
    pub(super) name: &'a str,
    /// The expression for its value, such as `args.tasks[*].id`.
    pub(super) way: String,
    pub(super) is_required: bool,
    /// The top-level argument that holds it, if it is inside a list or object.
    pub(super) parent: Option<&'a str>,
    schema: &'a Value,
}

impl<'a> Tool<'a> {
    pub(super) fn read(definition: &'a Value) -> Option<Self> {
        // A `*` in a rule's name would match other tools too.
        let name = definition["name"].as_str().filter(|name| !name.contains('*'))?;
        let words = words::split(name);
        let mut verbs = (0..words.len()).filter_map(|at| Some((at, words::verb(&words[at])?)));
        let mut first = verbs.next();
        // In `post_search` and `batch_get`, the first word says only how the call travels.
        if first.is_some_and(|(at, _)| words::is(Class::Manner, &words[at])) {
            first = verbs.next().or(first);
        }
        let schema = &definition["inputSchema"];
        let top = arguments(schema, schema, "args", None);
        let is_noun = |argument: &&Argument<'_>| {
            words::stems(argument.name)
                .last()
                .is_some_and(|last| words.iter().any(|word| words::singular(word) == *last))
        };
        let wraps =
            |argument: &&Argument<'_>| is_noun(argument) || (top.len() == 1 && argument.is_type("object"));
        let inner: Vec<_> = top.iter().filter(wraps).flat_map(|outer| outer.inside(schema)).collect();
        Some(Self {
            name,
            verb: first.map(|(_, verb)| verb),
            noun: noun(&words, first.map(|(at, _)| at)),
            words,
            description: definition["description"].as_str().unwrap_or("").to_lowercase(),
            arguments: [top, inner].concat(),
            choice: None,
            definition,
        })
    }

    pub(super) fn hint(&self, name: &str) -> Option<bool> {
        self.definition["annotations"][name].as_bool()
    }

    /// The words of the description's first sentence.
    pub(super) fn summary(&self) -> Vec<String> {
        let description = self.description.trim_start();
        words::split(description.split('\n').next().and_then(|line| line.split(". ").next()).unwrap_or(""))
    }

    pub(super) fn says(&self, class: Class) -> bool {
        words::says(class, &self.description)
    }

    pub(super) fn argument(&self, name: &str) -> Option<&Argument<'a>> {
        self.arguments.iter().find(|argument| argument.name == name)
    }

    /// One tool for each verb that an argument offers, as in `manage_notes(action)`. Any other stays as it is.
    pub(super) fn by_choice(self) -> Vec<Self> {
        let is_open = matches!(self.verb, None | Some(Verb::Open)) && self.hint("readOnlyHint") != Some(true);
        let is_selector = |argument: &&Argument<'_>| {
            argument.parent.is_none()
                && argument.is_required
                && words::is(Class::Selector, argument.name)
                && !argument.choices().is_empty()
        };
        let Some(selector) = self.arguments.iter().find(is_selector).filter(|_| is_open) else {
            return vec![self];
        };
        let chosen = |choice: &'a str| {
            let said = words::split(choice);
            let own = noun(&said, Some(0));
            let whole = if self.verb.is_some() { self.noun.clone() } else { words::stems(self.name) };
            Self {
                verb: said.first().and_then(|first| words::verb(first)).or(Some(Verb::Open)),
                noun: if own.is_empty() { whole } else { own },
                words: said,
                description: String::new(),
                arguments: self
                    .arguments
                    .iter()
                    .filter(|argument| argument.way != selector.way)
                    .cloned()
                    .collect(),
                choice: Some((selector.way.clone(), choice)),
                ..self.clone()
            }
        };
        selector.choices().into_iter().map(chosen).collect()
    }
}

impl<'a> Argument<'a> {
    pub(super) fn is_type(&self, name: &str) -> bool {
        let variants = ["anyOf", "oneOf"].into_iter().filter_map(|key| self.schema[key].as_array()).flatten();
        variants.chain([self.schema]).any(|schema| {
            schema["type"] == name
                || schema["type"].as_array().is_some_and(|types| types.iter().any(|one| one == name))
        })
    }

    pub(super) fn is_numeric(&self) -> bool {
        let item = Self { schema: &self.schema["items"], ..self.clone() };
        [self, &item]
            .iter()
            .any(|one| (one.is_type("integer") || one.is_type("number")) && !one.is_type("string"))
    }

    pub(super) fn choices(&self) -> Vec<&'a str> {
        self.schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    pub(super) fn description(&self) -> Vec<String> {
        words::split(self.schema["description"].as_str().unwrap_or(""))
    }

    /// What it is where the call leaves it out.
    pub(super) fn default(&self) -> Option<String> {
        let default = self.schema.get("default").filter(|default| !default.is_null())?;
        Some(default.as_str().map_or_else(|| default.to_string(), str::to_owned))
    }

    /// Whether it may hold a key, or a list of them.
    pub(super) fn is_plain(&self) -> bool {
        let item = Self { schema: &self.schema["items"], ..self.clone() };
        !self.is_type("object")
            && !self.is_type("boolean")
            && !item.is_type("object")
            && self.choices().is_empty()
    }

    /// The expression for its values, which a call need not have unless it is required.
    pub(super) fn given(&self) -> String {
        self.each() + if self.is_required { "" } else { "?" }
    }

    /// The expression for each of its values.
    pub(super) fn each(&self) -> String {
        if self.is_type("array") { format!("{}[*]", self.way) } else { self.way.clone() }
    }

    fn inside(&self, root: &'a Value) -> Vec<Self> {
        let schema = if self.is_type("array") { resolve(root, &self.schema["items"]) } else { self.schema };
        arguments(root, schema, &self.each(), Some(self.name))
    }
}

fn arguments<'a>(
    root: &'a Value,
    schema: &'a Value,
    way: &str,
    parent: Option<&'a str>,
) -> Vec<Argument<'a>> {
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|one| one == name));
    let properties = schema["properties"].as_object().into_iter().flatten();
    let argument = |(name, schema): (&'a String, _)| Argument {
        name,
        way: format!("{way}{}", step(name)),
        is_required: is_required(name),
        parent,
        schema: resolve(root, schema),
    };
    properties.map(argument).collect()
}

/// Follows references within the document, and no others.
pub(super) fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let target = |schema: &&'a Value| root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?);
    std::iter::successors(Some(schema), target).take(16).last().unwrap_or(schema)
}

fn noun(words: &[String], verb_at: Option<usize>) -> Vec<String> {
    let is_filler = |word: &&String| words::is(Class::Filler, word);
    let is_preposition = |word: &&String| words::is(Class::Preposition, word);
    let phrase = |words: &[String]| -> Vec<_> {
        words
            .iter()
            .take_while(|word| !is_preposition(word))
            .filter(|word| !is_filler(word))
            .map(|word| words::singular(word))
            .collect()
    };
    // A name with no known verb most likely starts with an unknown one.
    let (before, after) = words.split_at(verb_at.unwrap_or(0));
    Some(phrase(after.get(1..).unwrap_or(&[])))
        .filter(|noun| !noun.is_empty())
        .unwrap_or_else(|| phrase(before))
}

/// Gives each tool whose verb is unknown the noun that it shares with others, whatever the language.
pub(super) fn find_shared_nouns(tools: &mut [Tool<'_>]) {
    let owners = |tool: &Tool<'_>| -> Vec<String> {
        let keys = tool.arguments.iter().filter(|argument| words::ends_in(Class::Id, argument.name));
        keys.flat_map(|key| words::stems(key.name)).filter(|stem| !words::is(Class::Id, stem)).collect()
    };
    let has_key = |tool: &Tool<'_>| {
        tool.arguments.iter().any(|argument| argument.is_required && words::is_key(argument.name))
    };
    let is_common = |word: &String| tools.iter().all(|tool| tool.words.contains(word));
    let writes = || tools.iter().filter(|tool| tool.hint("readOnlyHint") != Some(true));
    // A word for making is in no tool that takes a key, so what both sorts have is a noun.
    let in_both = |word: &&String| {
        [true, false]
            .into_iter()
            .all(|takes_key| writes().any(|tool| has_key(tool) == takes_key && tool.words.contains(word)))
    };
    let mut nouns: Vec<_> = tools.iter().flat_map(owners).collect();
    nouns.extend(
        writes()
            .flat_map(|tool| &tool.words)
            .filter(in_both)
            .filter(|word| !is_common(word) && word.len() > 2)
            .cloned(),
    );
    let common: Vec<_> =
        tools.iter().take(1).flat_map(|tool| &tool.words).filter(|word| is_common(word)).cloned().collect();
    for tool in tools.iter_mut().filter(|tool| tool.verb.is_none()) {
        let noun_for =
            |word: &String| nouns.iter().find(|noun| words::are_alike(noun, &words::singular(word)));
        let others =
            tool.words.iter().filter(|word| noun_for(word).is_none() && !common.contains(word)).count();
        let noun: Vec<_> = tool.words.iter().filter_map(noun_for).cloned().collect();
        if others == 1 && !noun.is_empty() {
            tool.noun = noun;
        } else if tool.hint("readOnlyHint") != Some(true) && !has_key(tool) {
            // What it makes is a kind of its own.
            tool.noun = vec![tool.words.join("_")];
        }
    }
}
