//! A tool's definition, reduced to the signs of what it does.

use serde_json::Value;

use super::draft::step;
use super::words::{self, Verb};

pub(super) struct Tool<'a> {
    pub(super) name: &'a str,
    pub(super) words: Vec<String>,
    pub(super) verb: Option<Verb>,
    /// What the verb is about, in the singular: `issue`, `comment`.
    pub(super) noun: Vec<String>,
    pub(super) description: String,
    pub(super) arguments: Vec<Argument<'a>>,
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
        if first.is_some_and(|(at, _)| ["post", "batch", "bulk"].contains(&&*words[at])) {
            first = verbs.next().or(first);
        }
        let schema = &definition["inputSchema"];
        let top = arguments(schema, schema, "args", None);
        let is_noun = |argument: &&Argument<'_>| {
            words::stems(argument.name)
                .last()
                .is_some_and(|last| words.iter().any(|word| words::singular(word) == *last))
        };
        let inner: Vec<_> = top.iter().filter(is_noun).flat_map(|outer| outer.inside(schema)).collect();
        Some(Self {
            name,
            verb: first.map(|(_, verb)| verb),
            noun: noun(&words, first.map(|(at, _)| at)),
            words,
            description: definition["description"].as_str().unwrap_or("").to_lowercase(),
            arguments: [top, inner].concat(),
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

    pub(super) fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.description.contains(phrase))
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
    let is_filler =
        |word: &&String| ["a", "an", "the", "new", "my", "one", "many", "multiple"].contains(&&***word);
    let is_preposition =
        |word: &&String| ["to", "from", "in", "on", "by", "for", "with", "as", "into"].contains(&&***word);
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
