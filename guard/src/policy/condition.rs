//! `when` and `success`: tests on values, all of which must hold.

use regex::Regex;

use super::node::{Node, PolicyError};
use super::pattern;
use crate::action::{Unclear, brief};
use crate::template::{Expression, Root, Scope, Value};

#[derive(Debug, Default)]
pub(crate) struct Conditions(pub(super) Vec<(Expression, Test)>);

#[derive(Debug)]
pub(super) enum Test {
    OneOf(Vec<String>),
    Present(bool),
    Matches(Regex),
}

impl Conditions {
    pub(crate) fn hold(&self, scope: &Scope<'_>) -> Result<bool, Unclear> {
        for (expression, test) in &self.0 {
            if !test.holds(expression, scope)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) fn is_about_status(&self) -> bool {
        !self.0.is_empty()
            && self.0.iter().flat_map(|(expression, _)| expression.roots()).all(|root| root == Root::Status)
    }

    /// What a call would have to do for the first test that fails, in words.
    pub(crate) fn unmet(&self, scope: &Scope<'_>) -> Option<String> {
        let (expression, test) =
            self.0.iter().find(|(expression, test)| test.holds(expression, scope) == Ok(false))?;
        Some(match test {
            Test::OneOf(allowed) => format!("`{expression}` is `{}`", allowed.join("` or `")),
            Test::Present(true) => format!("it has `{expression}`"),
            Test::Present(false) => format!("it has no `{expression}`"),
            Test::Matches(pattern) => format!("`{expression}` matches `{pattern}`"),
        })
    }
}

impl Test {
    pub(super) fn read(node: Node<'_>) -> Result<Self, PolicyError> {
        if node.members().is_err() {
            return node.items().into_iter().map(Node::scalar).collect::<Result<_, _>>().map(Self::OneOf);
        }
        let node = node.with_keys(&["present", "matches"])?;
        match (node.get("present").map(|truth| truth.value.get_ref().as_bool()), node.get("matches")) {
            (Some(Some(truth)), None) => Ok(Self::Present(truth)),
            (None, Some(text)) => text.parsed(pattern).map(Self::Matches),
            _ => Err(node.error("write a value, a list of values, { present = true }, { present = false } or { matches = 'regex' }")),
        }
    }

    fn holds(&self, expression: &Expression, scope: &Scope<'_>) -> Result<bool, Unclear> {
        let selection = expression.select(scope)?;
        let is_of_answer = expression.is_from_answer();
        let mut verdicts = Vec::new();
        for (_, value) in &selection.values {
            verdicts.push(match (self, value) {
                (Self::Present(wanted), _) => return Ok(*wanted),
                (Self::Matches(pattern), Value::Text(text)) => pattern.is_match(text),
                (Self::OneOf(allowed), Value::Text(text)) if allowed.contains(text) => true,
                (Self::OneOf(allowed), Value::Text(text)) => {
                    match allowed.iter().find(|one| one.eq_ignore_ascii_case(text.trim())) {
                        Some(near) if !is_of_answer => {
                            return Err(Unclear(format!("a server may take `{}` for `{near}`", brief(text))));
                        }
                        _ => false,
                    }
                }
                _ if is_of_answer => false,
                _ => return Err(Unclear(format!("`{expression}` is not a plain name or number"))),
            });
        }
        let (any, all) = (verdicts.contains(&true), !verdicts.contains(&false) && !selection.has_gaps);
        if any && !all && !is_of_answer {
            return Err(Unclear(format!(
                "the items of `{expression}` fall under different rules; send them in separate calls"
            )));
        }
        Ok(if any { all } else { matches!(self, Self::Present(false)) })
    }
}
