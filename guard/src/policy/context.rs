//! Templates, conditions and requests, each checked against what it may use where it stands.

use toml::de::DeValue;

use super::condition::Test;
use super::node::{Node, PolicyError};
use super::recipe::JsonTemplate;
use super::route::split_request;
use super::{Conditions, Matcher, RequestTemplate, Thing, did_you_mean};
use crate::template::{Expression, Root, Template};

pub(super) type Read<T> = Result<T, PolicyError>;

/// What a template may use where it stands.
#[derive(Clone)]
pub(super) struct Context<'a> {
    pub(super) base: &'a str,
    pub(super) definitions: &'a [(&'a str, &'a str)],
    pub(super) roots: Vec<Root>,
    pub(super) captures: Vec<String>,
}

impl Context<'_> {
    /// Only what all of the rule's calls have.
    pub(super) fn of_call(&self, matchers: &[Matcher]) -> Self {
        let paths: Vec<_> = matchers
            .iter()
            .filter_map(|matcher| if let Matcher::Request { path, .. } = matcher { Some(path) } else { None })
            .collect();
        let roots = match paths.len() {
            0 => vec![Root::Args],
            count if count == matchers.len() => vec![Root::Path, Root::Query, Root::Body, Root::Headers],
            _ => Vec::new(),
        };
        let names = paths.first().into_iter().flat_map(|path| path.names());
        let captures = names.filter(|name| paths.iter().all(|path| path.names().any(|other| other == *name)));
        Self { roots, captures: captures.map(str::to_owned).collect(), ..self.clone() }
    }

    pub(super) fn with_answer(&self) -> Self {
        Self {
            roots: [&self.roots[..], &[Root::Result, Root::Text, Root::Status, Root::Location]].concat(),
            ..self.clone()
        }
    }

    fn check(&self, expression: &Expression) -> Result<(), String> {
        for (root, keys) in expression.selectors() {
            let name = root.as_str();
            if !self.roots.contains(&root) {
                let known: Vec<_> = self.roots.iter().map(|root| root.as_str()).collect();
                let why = if root.is_of_answer() {
                    "there is no answer yet when this is needed"
                } else {
                    "this kind of call has none"
                };
                return Err(format!(
                    "`{name}` cannot be used here: {why}. Use one of `{}`",
                    known.join("`, `")
                ));
            }
            let captures: Vec<_> = self.captures.iter().map(String::as_str).collect();
            if let Some(key) = Some(keys.first().copied().unwrap_or(""))
                .filter(|key| root == Root::Path && !captures.contains(key))
            {
                return Err(format!("the path has no {{{key}}}; {}", did_you_mean(key, &captures)));
            }
        }
        Ok(())
    }

    fn parse(&self, text: &str) -> Result<Template, String> {
        let template = Template::parse(text)?;
        template.expressions().try_for_each(|expression| self.check(expression))?;
        Ok(template)
    }

    pub(super) fn template(&self, node: Node<'_>) -> Read<Template> {
        node.parsed(|text| self.parse(text))
    }

    /// A template that may start with a `$definition`.
    pub(super) fn resource(&self, node: Node<'_>) -> Read<Template> {
        node.parsed(|text| {
            let Some(rest) = text.strip_prefix('$') else { return self.parse(text.trim_matches('/')) };
            let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (names, starts): (Vec<_>, Vec<_>) = self.definitions.iter().copied().unzip();
            let at = names.iter().position(|known| *known == name);
            let at = at.ok_or_else(|| format!("[define] has no `{name}`; {}", did_you_mean(name, &names)))?;
            self.parse(&format!("{}{rest}", starts[at]))
        })
    }

    pub(super) fn resources(&self, rule: Node<'_>, key: &str) -> Read<Vec<Template>> {
        rule.items_of(key).into_iter().map(|node| self.resource(node)).collect()
    }

    /// One resource, or a list of its names.
    pub(super) fn thing(&self, node: Node<'_>) -> Read<Thing> {
        let names: Thing = node.items().into_iter().map(|name| self.resource(name)).collect::<Read<_>>()?;
        if names.is_empty() { Err(node.error("this list needs at least one name")) } else { Ok(names) }
    }

    pub(super) fn things(&self, rule: Node<'_>, key: &str) -> Read<Vec<Thing>> {
        rule.items_of(key).into_iter().map(|node| self.thing(node)).collect()
    }

    pub(super) fn templates(&self, parent: Node<'_>, key: &str) -> Read<Vec<Template>> {
        parent.items_of(key).into_iter().map(|node| self.template(node)).collect()
    }

    pub(super) fn conditions(&self, node: Option<Node<'_>>) -> Read<Conditions> {
        let mut conditions = Conditions::default();
        for (key, test) in node.map(Node::members).transpose()?.into_iter().flatten() {
            self.add_condition(key, test, &mut conditions)?;
        }
        Ok(conditions)
    }

    /// TOML reads an unquoted `args.method = …` as nested tables.
    fn add_condition(&self, key: &str, test: Node<'_>, conditions: &mut Conditions) -> Read<()> {
        let is_test = test.get("present").is_some() || test.get("matches").is_some();
        if !is_test
            && !key.contains(['.', '[', '|'])
            && let Ok(mut nested) = test.members()
        {
            return nested.try_for_each(|(inner, test)| {
                self.add_condition(&format!("{key}.{inner}"), test, conditions)
            });
        }
        let expression =
            Expression::parse(key).and_then(|expression| self.check(&expression).map(|()| expression));
        conditions.0.push((expression.map_err(|message| test.error(message))?, Test::read(test)?));
        Ok(())
    }

    pub(super) fn request(&self, node: Node<'_>, other_keys: &[&str]) -> Read<RequestTemplate> {
        let json = |key| node.get(key).map(|value| self.json(value)).transpose();
        if let Some(tool) = node.get("tool") {
            node.with_keys(&[&["tool", "arguments"], other_keys].concat())?;
            let arguments = json("arguments")?.unwrap_or(JsonTemplate::Object(Vec::new()));
            return Ok(RequestTemplate::Tool { name: tool.text()?.to_owned(), arguments });
        }
        let request = node
            .with_keys(&[&["tool", "request", "body"], other_keys].concat())?
            .need("request", "\"GET /widgets/{path.id}\"")?;
        let (method, target) = request.parsed(split_request)?;
        let target =
            self.parse(&format!("{}{target}", self.base)).map_err(|message| request.error(message))?;
        Ok(RequestTemplate::Rest { method: method.to_owned(), target, body: json("body")? })
    }

    fn json(&self, node: Node<'_>) -> Read<JsonTemplate> {
        Ok(match node.value.get_ref() {
            DeValue::String(_) => JsonTemplate::Text(self.template(node)?),
            DeValue::Array(_) => {
                JsonTemplate::List(node.items().into_iter().map(|item| self.json(item)).collect::<Read<_>>()?)
            }
            DeValue::Table(_) => JsonTemplate::Object(
                node.members()?
                    .map(|(key, value)| Ok((key.to_owned(), self.json(value)?)))
                    .collect::<Read<_>>()?,
            ),
            _ => JsonTemplate::Fixed(node.scalar()?),
        })
    }
}
