//! From TOML to rules, with every check that can be made before the first call.

use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::context::{Context, Read};
use super::node::{Node, Source};
use super::{
    Evidence, ListRule, Matcher, PathPattern, Policy, ProbeRule, Recipe, Rule, Thing, VERSION, pattern,
};
use crate::template::{Expression, Root};

const RULE_KEYS: [&str; 19] = [
    "tool", "request", "method", "when", "only", "refuse", "requires", "within", "releases", "moves",
    "grants", "evidence", "aliases", "stamp", "name", "success", "probe", "listing", "shows",
];

impl Policy {
    /// `name` stands before the line in errors and in the labels of rules.
    pub fn parse(name: &str, text: &str) -> Read<Self> {
        let source = Source::new(name, text);
        let table = DeTable::parse(text)
            .map_err(|error| source.syntax_error(&error.span().unwrap_or_default(), error.message()))?;
        let value = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        let file = Node { source: &source, value: &value };
        let version = file.need("version", "2")?;
        let number = version.value.get_ref().as_integer().and_then(|number| number.to_string().parse().ok());
        let version = number.filter(|number| (1..=VERSION).contains(number)).ok_or_else(|| {
            version.error(format!(
                "this onrecord reads policies of version 1 to {VERSION}; correct it, or upgrade onrecord"
            ))
        })?;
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
                .map(|node| rule(node, &context, version).map(Arc::new))
                .collect::<Read<_>>()?,
            recipes: file
                .items_of("sweep")
                .into_iter()
                .map(|node| recipe(node, &context))
                .collect::<Read<_>>()?,
        })
    }
}

fn rule(node: Node<'_>, context: &Context<'_>, version: u8) -> Read<Rule> {
    let node = node.with_keys(&RULE_KEYS)?;
    let matchers = matchers(node, context.base)?;
    let call = context.of_call(&matchers);
    let answer = call.with_answer();
    let moves = node.get("moves").map(|moves| {
        let moves = moves.with_keys(&["from", "to"])?;
        Ok((
            call.thing(moves.need("from", "\"page/{args.old}\"")?)?,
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
        requires: call.things(node, "requires")?,
        within: call.resources(node, "within")?,
        releases: call.things(node, "releases")?,
        moves: moves.transpose()?,
        grants: answer.things(node, "grants")?,
        evidence: node
            .items_of("evidence")
            .into_iter()
            .map(|kind| kind.parsed(Evidence::parse))
            .collect::<Read<_>>()?,
        aliases: answer.resources(node, "aliases")?,
        stamp: node.get("stamp").map(|stamp| answer.template(stamp)).transpose()?,
        name: node.get("name").map(|name| call.template(name)).transpose()?,
        success: answer.conditions(node.get("success"))?,
        probes: node.items_of("probe").into_iter().map(|node| probe(node, &call)).collect::<Read<_>>()?,
        listing: node.get("listing").map(|listing| rule_listing(listing, node, &call)).transpose()?,
        shows: answer.resources(node, "shows")?,
        version,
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
    let is_proven = |grant: &Thing| grant[0].expressions().any(Expression::is_from_answer);
    let asks_for = |evidence| rule.evidence.contains(&evidence);
    let has_other_proof = !rule.evidence.is_empty()
        || rule.looks_first()
        || rule.success.0.iter().any(|(expression, _)| expression.is_from_answer());
    let (key, problem) = if !has_other_proof && !rule.grants.iter().all(is_proven) {
        (
            "grants",
            "the agent's arguments alone prove nothing, since the thing may have existed. Take a value from {result…}, or add `probe`, `evidence` or `success`",
        )
    } else if rule.looks_first() && rule.grants.is_empty() && rule.moves.is_none() {
        ("probe", "`probe` and `listing` are for a rule with `grants` or `moves`")
    } else if !rule.evidence.is_empty() && rule.grants.is_empty() {
        ("evidence", "`evidence` is for a rule with `grants`")
    } else if asks_for(Evidence::SeenAbsent) && rule.probes.is_empty() {
        ("evidence", "`seen-absent` needs a `probe`")
    } else if asks_for(Evidence::ListedBefore) && rule.listing.is_none() {
        ("evidence", "`listed-before` needs a `listing`")
    } else if !rule.shows.is_empty() && rule.needs_ledger() {
        ("shows", "`shows` is for a read, which requires and grants nothing")
    } else if (!rule.aliases.is_empty() || rule.stamp.is_some()) && rule.grants.len() != 1 {
        ("grants", "`aliases` and `stamp` need exactly one template in `grants`")
    } else if !rule.within.is_empty()
        && rule.requires.is_empty()
        && rule.releases.is_empty()
        && rule.moves.is_none()
        && !rule.looks_first()
    {
        ("within", "`within` only widens `requires`. To demand the container, put it in `requires`")
    } else {
        return Ok(());
    };
    Err(node.get(key).unwrap_or(node).error(problem))
}

fn probe(node: Node<'_>, context: &Context<'_>) -> Read<ProbeRule> {
    Ok(ProbeRule {
        request: context.request(node, &["absent", "finds"])?,
        absent: node.get("absent").map(|absent| absent.parsed(pattern)).transpose()?,
        finds: node.get("finds").map(|finds| context.with_answer().resource(finds)).transpose()?,
    })
}

fn listing(node: Node<'_>, context: &Context<'_>, other_keys: &[&str]) -> Read<ListRule> {
    let answer = context.with_answer();
    Ok(ListRule {
        request: context.request(node, &[&["finds", "name"], other_keys].concat())?,
        finds: answer.resource(node.need("finds", "\"widget/{result[*].id}\"")?)?,
        names: answer.templates(node, "name")?,
        wanted: Vec::new(),
    })
}

fn rule_listing(node: Node<'_>, rule: Node<'_>, context: &Context<'_>) -> Read<ListRule> {
    let (parent, key) = if node.get("wanted").is_some() { (node, "wanted") } else { (rule, "name") };
    Ok(ListRule { wanted: context.templates(parent, key)?, ..listing(node, context, &["wanted"])? })
}

fn recipe(node: Node<'_>, context: &Context<'_>) -> Read<Recipe> {
    let node = node.with_keys(&["resource", "delete", "check", "holds", "list"])?;
    let resource = node.need("resource", "\"widget/{id}\"")?.parsed(PathPattern::parse)?;
    let one = Context {
        roots: vec![Root::Path],
        captures: resource.names().map(str::to_owned).collect(),
        ..context.clone()
    };
    let check = node.get("check").map(|check| {
        Ok((
            one.request(check, &["stamp"])?,
            check.get("stamp").map(|stamp| one.with_answer().template(stamp)).transpose()?,
        ))
    });
    let holds = node.items_of("holds").into_iter().map(|read| {
        Ok(ListRule {
            names: one.with_answer().templates(read, "parent")?,
            ..listing(read, &one, &["parent"])?
        })
    });
    let list = node
        .get("list")
        .map(|list| list.need("name", "\"{result[*].name}\"").and_then(|_| listing(list, context, &[])));
    let delete = one.request(
        node.need("delete", "{ tool = \"delete_widget\", arguments = { id = \"{path.id}\" } }")?,
        &[],
    )?;
    Ok(Recipe {
        resource,
        delete,
        check: check.transpose()?,
        holds: holds.collect::<Read<_>>()?,
        list: list.transpose()?,
    })
}
