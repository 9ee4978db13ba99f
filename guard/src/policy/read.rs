//! From TOML to rules, with every check that can be made before the first call.

use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::condition::Test;
use super::node::{Node, PolicyError, Source};
use super::recipe::JsonTemplate;
use super::route::split_request;
use super::{
    Conditions, Matcher, PathPattern, Policy, ProbeRule, Recipe, RequestTemplate, Rule, VERSION,
    did_you_mean, pattern,
};
use crate::template::{Expression, Root, Template};

const RULE_KEYS: [&str; 16] = [
    "tool", "request", "method", "when", "only", "refuse", "requires", "within", "releases", "moves",
    "grants", "aliases", "stamp", "name", "success", "probe",
];

type Read<T> = Result<T, PolicyError>;

/// What a template may use where it stands.
#[derive(Clone)]
struct Context<'a> {
    base: &'a str,
    definitions: &'a [(&'a str, &'a str)],
    roots: Vec<Root>,
    captures: Vec<String>,
}

impl Policy {
    /// `name` stands before the line in errors and in the labels of rules.
    pub fn parse(name: &str, text: &str) -> Read<Self> {
        let source = Source::new(name, text);
        let table = DeTable::parse(text)
            .map_err(|error| source.syntax_error(&error.span().unwrap_or_default(), error.message()))?;
        let value = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        let file = Node { source: &source, value: &value };
        let version = file.need("version", "1")?;
        if version.value.get_ref().as_integer().is_none_or(|number| number.to_string() != VERSION.to_string())
        {
            return Err(version.error(format!(
                "this onrecord reads policies with version = {VERSION}; correct it, or upgrade onrecord"
            )));
        }
        let file = file.with_keys(&["version", "base", "define", "rule", "sweep"])?;
        let definitions = file.get("define").map(Node::members).transpose()?.into_iter().flatten();
        let definitions: Vec<_> =
            definitions.map(|(name, node)| Ok((name, node.text()?))).collect::<Read<_>>()?;
        let base = file.get("base").map(Node::text).transpose()?.unwrap_or("").trim_end_matches('/');
        let context = Context { base, definitions: &definitions, roots: Vec::new(), captures: Vec::new() };
        Ok(Self {
            rules: file
                .items_of("rule")
                .into_iter()
                .map(|node| rule(node, &context).map(Arc::new))
                .collect::<Read<_>>()?,
            recipes: file
                .items_of("sweep")
                .into_iter()
                .map(|node| recipe(node, &context))
                .collect::<Read<_>>()?,
        })
    }
}

fn rule(node: Node<'_>, context: &Context<'_>) -> Read<Rule> {
    let node = node.with_keys(&RULE_KEYS)?;
    let matchers = matchers(node, context.base)?;
    let call = context.of_call(&matchers);
    let answer = call.with_answer();
    let moves = node.get("moves").map(|moves| {
        let moves = moves.with_keys(&["from", "to"])?;
        Ok((
            call.resource(moves.need("from", "\"page/{args.old}\"")?)?,
            answer.resource(moves.need("to", "\"page/{args.new}\"")?)?,
        ))
    });
    let rule = Rule {
        label: node.place(),
        when: call.conditions(node.get("when"))?,
        refuse: node.get("refuse").map(|reason| reason.text().map(str::to_owned)).transpose()?,
        only: node
            .get("only")
            .map(|names| names.items().into_iter().map(Node::scalar).collect())
            .transpose()?,
        requires: call.resources(node, "requires")?,
        within: call.resources(node, "within")?,
        releases: call.resources(node, "releases")?,
        moves: moves.transpose()?,
        grants: answer.resources(node, "grants")?,
        aliases: answer.resources(node, "aliases")?,
        stamp: node.get("stamp").map(|stamp| answer.template(stamp)).transpose()?,
        name: node.get("name").map(|name| call.template(name)).transpose()?,
        success: answer.conditions(node.get("success"))?,
        probe: node.get("probe").map(|node| probe(node, &call)).transpose()?,
        matchers,
    };
    check_sense(node, &rule).map(|()| rule)
}

fn matchers(rule: Node<'_>, base: &str) -> Read<Vec<Matcher>> {
    let named = |key, make: fn(String) -> Matcher| {
        rule.items_of(key).into_iter().map(move |name| Ok(make(name.text()?.to_owned())))
    };
    let requests = rule
        .items_of("request")
        .into_iter()
        .map(|request| request.parsed(|text| Matcher::request(text, base)));
    let matchers: Vec<_> = named("tool", Matcher::Tool)
        .chain(named("method", Matcher::Method))
        .chain(requests)
        .collect::<Read<_>>()?;
    let is_http = |matcher: &Matcher| matches!(matcher, Matcher::Method(name) if ["GET", "POST", "PUT", "PATCH", "DELETE"].contains(&&**name));
    if matchers.is_empty() || matchers.iter().any(is_http) {
        return Err(rule.error("a rule needs a line such as tool = \"NAME\" or request = \"POST /path\"; `method` is for JSON-RPC"));
    }
    Ok(matchers)
}

fn check_sense(node: Node<'_>, rule: &Rule) -> Read<()> {
    let is_proven = |grant: &Template| grant.expressions().any(Expression::is_from_answer);
    let has_other_proof =
        rule.probe.is_some() || rule.success.0.iter().any(|(expression, _)| expression.is_from_answer());
    let (key, problem) = if !has_other_proof && !rule.grants.iter().all(is_proven) {
        (
            "grants",
            "the agent's arguments alone prove nothing, since the thing may have existed. Take a value from {result…}, or add `probe` or `success`",
        )
    } else if rule.probe.is_some() && rule.grants.is_empty() && rule.moves.is_none() {
        ("probe", "a probe is for a rule with `grants` or `moves`")
    } else if (!rule.aliases.is_empty() || rule.stamp.is_some()) && rule.grants.len() != 1 {
        ("grants", "`aliases` and `stamp` need exactly one template in `grants`")
    } else if !rule.within.is_empty()
        && rule.requires.is_empty()
        && rule.releases.is_empty()
        && rule.moves.is_none()
    {
        ("within", "`within` only widens `requires`. To demand the container, put it in `requires`")
    } else {
        return Ok(());
    };
    Err(node.get(key).unwrap_or(node).error(problem))
}

fn probe(node: Node<'_>, context: &Context<'_>) -> Read<ProbeRule> {
    let request = context.request(node, &["absent"])?;
    let absent = match request {
        RequestTemplate::Tool { .. } => Some(node.need("absent", "'^not found'")?),
        RequestTemplate::Rest { .. } => node.get("absent"),
    };
    Ok(ProbeRule { request, absent: absent.map(|absent| absent.parsed(pattern)).transpose()? })
}

fn recipe(node: Node<'_>, context: &Context<'_>) -> Read<Recipe> {
    let node = node.with_keys(&["resource", "delete", "check", "list"])?;
    let resource = node.need("resource", "\"widget/{id}\"")?.parsed(PathPattern::parse)?;
    let one = Context {
        roots: vec![Root::Path],
        captures: resource.names().map(str::to_owned).collect(),
        ..context.clone()
    };
    let check = node.get("check").map(|check| {
        Ok((
            one.request(check, &["stamp"])?,
            one.with_answer().template(check.need("stamp", "\"{result.id}\"")?)?,
        ))
    });
    let list = node.get("list").map(|list| {
        let finds = context.with_answer().resource(list.need("finds", "\"widget/{result[*].id}\"")?)?;
        let name = context.with_answer().template(list.need("name", "\"{result[*].name}\"")?)?;
        Ok((context.request(list, &["finds", "name"])?, finds, name))
    });
    let delete = one.request(
        node.need("delete", "{ tool = \"delete_widget\", arguments = { id = \"{path.id}\" } }")?,
        &[],
    )?;
    Ok(Recipe { resource, delete, check: check.transpose()?, list: list.transpose()? })
}

impl Context<'_> {
    /// Only what all of the rule's calls have.
    fn of_call(&self, matchers: &[Matcher]) -> Self {
        let paths: Vec<_> = matchers
            .iter()
            .filter_map(|matcher| if let Matcher::Request { path, .. } = matcher { Some(path) } else { None })
            .collect();
        let roots = match paths.len() {
            0 => vec![Root::Args],
            count if count == matchers.len() => vec![Root::Path, Root::Query, Root::Body],
            _ => Vec::new(),
        };
        let names = paths.first().into_iter().flat_map(|path| path.names());
        let captures = names.filter(|name| paths.iter().all(|path| path.names().any(|other| other == *name)));
        Self { roots, captures: captures.map(str::to_owned).collect(), ..self.clone() }
    }

    fn with_answer(&self) -> Self {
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

    fn template(&self, node: Node<'_>) -> Read<Template> {
        node.parsed(|text| self.parse(text))
    }

    /// A template that may start with a `$definition`.
    fn resource(&self, node: Node<'_>) -> Read<Template> {
        node.parsed(|text| {
            let Some(rest) = text.strip_prefix('$') else { return self.parse(text.trim_matches('/')) };
            let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (names, starts): (Vec<_>, Vec<_>) = self.definitions.iter().copied().unzip();
            let at = names.iter().position(|known| *known == name);
            let at = at.ok_or_else(|| format!("[define] has no `{name}`; {}", did_you_mean(name, &names)))?;
            self.parse(&format!("{}{rest}", starts[at]))
        })
    }

    fn resources(&self, rule: Node<'_>, key: &str) -> Read<Vec<Template>> {
        rule.items_of(key).into_iter().map(|node| self.resource(node)).collect()
    }

    fn conditions(&self, node: Option<Node<'_>>) -> Read<Conditions> {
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

    fn request(&self, node: Node<'_>, other_keys: &[&str]) -> Read<RequestTemplate> {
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
