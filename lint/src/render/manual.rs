//! The rules' own pages, in Markdown.

use crate::{Client, Group, RULES, Rule};

const INTRODUCTION: &str = "# Lint rules

This page is made from the rules and from `lint/clients.toml`; `UPDATE_DOCS=1 cargo test -p onrecord-lint` rewrites it.
An example is a parameter's schema, a part of a tool, a tool list, or calls with their answers. What clients do is
taken from their documents, source and bug reports, except where the last table says that it was measured.
";

pub fn explain(rule: &Rule) -> String {
    let Rule { id, summary, why, breaks, .. } = rule;
    let [bad, good] = [rule.bad, rule.good].map(|example| example.replace("\n        ", "\n  "));
    let reach = if rule.group == Group::AnySchema { " It runs on OpenAPI documents too." } else { "" };
    format!(
        "### `{id}` ({})\n\n{summary} {why}{reach}\n\nWho breaks: {breaks}.\n\n```jsonc\n// bad\n{bad}\n// good\n{good}\n```\n",
        rule.severity.as_str()
    )
}

pub fn rules_page() -> String {
    let heading = |rule: &Rule| match rule.group {
        Group::AnySchema | Group::Broken => "Broken for everyone",
        Group::Clients | Group::OptIn => "Refused or rewritten by some client",
        Group::Wording => "Size and wording",
        Group::Traffic => "From traffic",
    };
    let mut page = INTRODUCTION.to_owned();
    for rules in RULES.chunk_by(|a, b| heading(a) == heading(b)) {
        page += &format!("\n## {}\n", heading(rules[0]));
        page.extend(rules.iter().map(|rule| format!("\n{}", explain(rule))));
    }
    page += "\n## Clients\n\n| `--client` | Defers tools | Instructions | Description | Schema bytes | Schema levels | Name | Tools | Result | As of | Evidence |\n|---|---|---|---|---|---|---|---|---|---|---|\n";
    for client in Client::all() {
        let limits = [
            client.instructions,
            client.description,
            client.schema_bytes,
            client.schema_levels,
            client.name,
            client.tools,
            client.result.map(|result| result.limit),
        ];
        let limits = limits.map(|limit| limit.map(|limit| limit.to_string()).unwrap_or_default()).join(" | ");
        page += &format!(
            "| `{}` | {} | {limits} | {} | [{}]({}) |\n",
            client.id, client.defers, client.as_of, client.evidence, client.source
        );
    }
    page
}
