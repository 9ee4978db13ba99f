//! The proxy's own requests, as a policy describes them: probes, and the steps of a sweep.

use onrecord_wire::Json;
use onrecord_wire::json::quote;

use super::PathPattern;
use crate::OwnRequest;
use crate::action::Unclear;
use crate::template::{Expression, Gaps, Scope, Template};

#[derive(Clone, Debug)]
pub(crate) enum RequestTemplate {
    Tool { name: String, arguments: JsonTemplate },
    Rest { method: String, target: Template, body: Option<JsonTemplate> },
}

#[derive(Clone, Debug)]
pub(crate) enum JsonTemplate {
    Fixed(String),
    Text(Template),
    List(Vec<Self>),
    Object(Vec<(String, Self)>),
}

/// How to remove one kind of resource.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub(crate) resource: PathPattern,
    pub(crate) delete: RequestTemplate,
    /// A read, and where its answer has the stamp that was noted at the creation.
    pub(crate) check: Option<(RequestTemplate, Option<Template>)>,
    /// Reads of what would go with it. With a name, only the things whose name is its key.
    pub(crate) holds: Vec<ListRule>,
    pub(crate) list: Option<ListRule>,
}

/// A read, and where its answer has resources and their names.
#[derive(Clone, Debug)]
pub(crate) struct ListRule {
    pub(crate) request: RequestTemplate,
    pub(crate) finds: Template,
    pub(crate) names: Vec<Template>,
    /// The call's values that no listed thing of another's may have as a name.
    pub(crate) wanted: Vec<Template>,
}

impl RequestTemplate {
    /// One request for each item, where the template walks a list.
    pub(crate) fn fill(&self, scope: &Scope<'_>) -> Result<Vec<OwnRequest>, Unclear> {
        Ok(match self {
            Self::Tool { name, arguments } => arguments
                .fill(scope)?
                .into_iter()
                .map(|arguments| OwnRequest::Tool { name: name.clone(), arguments })
                .collect(),
            Self::Rest { method, target, body } => {
                let targets = target.targets(scope)?;
                let bodies = body.as_ref().map(|body| body.fill(scope)).transpose()?;
                let rows = transpose(std::iter::once(targets).chain(bodies).collect())?;
                rows.into_iter()
                    .map(|row| OwnRequest::Rest {
                        method: method.clone(),
                        target: row[0].clone(),
                        body: row.get(1).cloned(),
                    })
                    .collect()
            }
        })
    }
}

impl JsonTemplate {
    fn fill(&self, scope: &Scope<'_>) -> Result<Vec<String>, Unclear> {
        let joined = |columns, open, close| {
            Ok(transpose(columns)?.iter().map(|row| format!("{open}{}{close}", row.join(","))).collect())
        };
        match self {
            Self::Fixed(json) => Ok(vec![json.clone()]),
            Self::Text(template) => {
                let is_number = template.as_expression().is_some_and(Expression::is_number);
                let as_json = |text: String| {
                    if is_number && Json::parse(&text).is_some() { text } else { quote(&text) }
                };
                Ok(template.texts(scope, Gaps::Refuse)?.into_iter().map(as_json).collect())
            }
            Self::List(items) => {
                joined(items.iter().map(|item| item.fill(scope)).collect::<Result<_, _>>()?, '[', ']')
            }
            Self::Object(members) => {
                let member = |(key, value): &(String, Self)| {
                    Ok(value.fill(scope)?.iter().map(|value| format!("{}:{value}", quote(key))).collect())
                };
                let is_left_out = |value: &Self| {
                    matches!(value, Self::Text(text) if text.as_expression().is_some_and(|only| only.may_be_none))
                        && value.fill(scope).is_ok_and(|values| values.is_empty())
                };
                joined(
                    members
                        .iter()
                        .filter(|(_, value)| !is_left_out(value))
                        .map(member)
                        .collect::<Result<_, _>>()?,
                    '{',
                    '}',
                )
            }
        }
    }
}

/// Rows from columns. A column of one value serves every row.
fn transpose(columns: Vec<Vec<String>>) -> Result<Vec<Vec<String>>, Unclear> {
    // Only a value that ends in `?` can be missing, and then there is nothing to ask.
    if columns.iter().any(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let length = columns.iter().map(Vec::len).max().unwrap_or(1).max(1);
    if columns.iter().any(|column| column.len() != 1 && column.len() != length) {
        return Err(Unclear("its lists differ in length".into()));
    }
    Ok((0..length)
        .map(|row| columns.iter().map(|column| column[row % column.len()].clone()).collect())
        .collect())
}
