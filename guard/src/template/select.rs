//! Finding an expression's values in a call and its answer.

use std::borrow::Cow;
use std::fmt;

use onrecord_wire::Json;

use super::filter::{Filter, Value};
use crate::action::{Body, Unclear, member};
use crate::{Action, Answer};

#[derive(Clone, Debug)]
pub(crate) struct Expression {
    pub(super) source: String,
    /// The first that finds anything counts.
    pub(super) alternatives: Vec<Alternative>,
    pub(super) is_optional: bool,
    /// Whether it ends in `or none`, which leaves an argument out where it finds nothing.
    pub(crate) may_be_none: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Alternative {
    Literal(String),
    Selector { root: Root, steps: Vec<Step>, filters: Vec<Filter> },
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Key(String),
    Index(usize),
    Each,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    Args,
    Path,
    Query,
    Body,
    Headers,
    Result,
    Text,
    Status,
    Location,
}

/// All that an expression can see.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) action: Option<&'a Action<'a>>,
    /// What the rule's path captured, as the text of a JSON object.
    pub(crate) captures: Option<&'a str>,
    pub(crate) answer: Option<&'a Answer>,
    /// Replaces secrets in a value before it becomes part of a resource's name.
    pub(crate) conceal: &'a dyn Fn(&str) -> Cow<'_, str>,
}

#[derive(Debug, Default)]
pub(crate) struct Selection {
    /// The arrays that were walked, the outermost first, each named by the way to it.
    pub(super) arrays: Vec<String>,
    /// Each value, with its place in each of those arrays.
    pub(crate) values: Vec<(Vec<usize>, Value)>,
    /// Whether some item had no value.
    pub(crate) has_gaps: bool,
}

impl Root {
    pub(super) const ALL: [Self; 9] = [
        Self::Args,
        Self::Path,
        Self::Query,
        Self::Body,
        Self::Headers,
        Self::Result,
        Self::Text,
        Self::Status,
        Self::Location,
    ];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Args => "args",
            Self::Path => "path",
            Self::Query => "query",
            Self::Body => "body",
            Self::Headers => "headers",
            Self::Result => "result",
            Self::Text => "text",
            Self::Status => "status",
            Self::Location => "location",
        }
    }

    pub(crate) fn is_of_answer(self) -> bool {
        matches!(self, Self::Result | Self::Text | Self::Status | Self::Location)
    }
}

impl<'a> Scope<'a> {
    pub(crate) const EMPTY: Self = Self { action: None, captures: None, answer: None, conceal: &unchanged };

    #[cfg(test)]
    pub(crate) fn of(action: &'a Action<'a>) -> Self {
        Self { action: Some(action), ..Self::EMPTY }
    }

    fn root(&self, root: Root, key: Option<&str>) -> Result<Option<Json<'a>>, Unclear> {
        let request = self.action.and_then(Action::request);
        let text = match root {
            Root::Args => self.action.and_then(|action| action.arguments.as_deref()),
            Root::Path => self.captures,
            Root::Query => request.map(|request| &*request.query),
            Root::Body => request.map(|request| request.body.fields(key)).transpose()?.flatten(),
            Root::Headers => request.map(|request| &*request.headers),
            Root::Result => self.answer.and_then(|answer| answer.result.as_deref()),
            Root::Text => self.answer.and_then(|answer| answer.text.as_deref()),
            Root::Status => self.answer.and_then(|answer| answer.status.as_deref()),
            Root::Location => self.answer.and_then(|answer| answer.location.as_deref()),
        };
        // Many frameworks merge the query and the body, each in its own order.
        let twin = match (root, request) {
            (Root::Body, Some(request)) if !self.is_xml(root) => Some(&*request.query),
            (Root::Query, Some(request)) if !self.is_xml(Root::Body) => request.body.fields(key)?,
            _ => None,
        };
        if let Some((key, twin)) = key.zip(twin.and_then(Json::parse))
            && member(twin, key)?.is_some()
        {
            return Err(Unclear(format!("`{key}` belongs in the {} alone", root.as_str())));
        }
        Ok(text.and_then(Json::parse))
    }

    fn is_xml(&self, root: Root) -> bool {
        match root {
            Root::Body => self
                .action
                .and_then(Action::request)
                .is_some_and(|request| matches!(request.body, Body::Xml(_))),
            Root::Result => self.answer.is_some_and(|answer| answer.is_xml),
            _ => false,
        }
    }
}

fn unchanged(text: &str) -> Cow<'_, str> {
    text.into()
}

impl Expression {
    pub(crate) fn roots(&self) -> impl Iterator<Item = Root> {
        self.selectors().map(|(root, _)| root)
    }

    /// Each alternative's root, and the keys that it goes through.
    pub(crate) fn selectors(&self) -> impl Iterator<Item = (Root, Vec<&str>)> {
        self.alternatives.iter().filter_map(|alternative| match alternative {
            Alternative::Literal(_) => None,
            Alternative::Selector { root, steps, .. } => {
                Some((*root, steps.iter().filter_map(Step::key).collect()))
            }
        })
    }

    /// Whether each alternative takes its value from the upstream's answer.
    pub(crate) fn is_from_answer(&self) -> bool {
        self.alternatives.iter().all(
            |alternative| matches!(alternative, Alternative::Selector { root, .. } if root.is_of_answer()),
        )
    }

    pub(crate) fn is_number(&self) -> bool {
        let is_number = |filters: &[Filter]| matches!(filters.last(), Some(Filter::Number));
        self.alternatives.iter().all(
            |alternative| matches!(alternative, Alternative::Selector { filters, .. } if is_number(filters)),
        )
    }

    pub(crate) fn select(&self, scope: &Scope<'_>) -> Result<Selection, Unclear> {
        for alternative in &self.alternatives {
            let selection = match alternative {
                Alternative::Literal(text) => Selection {
                    values: vec![(Vec::new(), Value::Text(text.clone()))],
                    ..Selection::default()
                },
                Alternative::Selector { root, steps, filters } => select(scope, *root, steps, filters)?,
            };
            if !selection.values.is_empty() {
                return Ok(selection);
            }
        }
        Ok(Selection { has_gaps: true, ..Selection::default() })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.source)
    }
}

impl Step {
    fn key(&self) -> Option<&str> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }

    /// The upstream's own answer is read as it is. In a request, a value of the wrong shape may be coerced.
    fn follow<'a>(&self, json: Json<'a>, is_request: bool, way: &str) -> Result<Vec<Json<'a>>, Unclear> {
        Ok(match self {
            Self::Key(key) if !is_request => json.get(key).into_iter().collect(),
            Self::Key(key) if json.is_object() => member(json, key)?.into_iter().collect(),
            Self::Key(_) => return Err(Unclear(format!("`{way}` is not an object"))),
            _ if is_request && !json.is_array() => return Err(Unclear(format!("`{way}` is not a list"))),
            Self::Index(index) => json.items().nth(*index).into_iter().collect(),
            Self::Each => json.items().collect(),
        })
    }
}

fn select<'a>(
    scope: &Scope<'a>,
    root: Root,
    steps: &[Step],
    filters: &[Filter],
) -> Result<Selection, Unclear> {
    let mut selection = Selection::default();
    let mut way = root.as_str().to_owned();
    let start = scope.root(root, steps.first().and_then(Step::key))?;
    let mut found: Vec<(Vec<usize>, Json<'_>)> =
        start.filter(|json| !json.is_null()).map(|json| (Vec::new(), json)).into_iter().collect();
    let is_list = root == Root::Body && start.is_some_and(Json::is_array);
    let each_item = (is_list && matches!(steps.first(), Some(Step::Key(_)))).then_some(&Step::Each);
    for step in each_item.into_iter().chain(steps) {
        let mut next = Vec::new();
        for (place, json) in found {
            let inside = match step {
                Step::Each | Step::Index(0) if scope.is_xml(root) && !json.is_array() => vec![json],
                _ => step.follow(json, !root.is_of_answer(), &way)?,
            };
            selection.has_gaps |= inside.iter().any(|json| json.is_null())
                || (inside.is_empty() && !matches!(step, Step::Each));
            for (item, json) in inside.into_iter().enumerate().filter(|(_, json)| !json.is_null()) {
                next.push((
                    place.iter().copied().chain(matches!(step, Step::Each).then_some(item)).collect(),
                    json,
                ));
            }
        }
        found = next;
        match step {
            Step::Key(key) => way = format!("{way}.{key}"),
            Step::Index(index) => way = format!("{way}[{index}]"),
            Step::Each => {
                selection.arrays.push(way.clone());
                way.push_str("[*]");
            }
        }
    }
    // The things in an answer are a list like any other, so that two of their fields keep to the same one.
    if let Some(Filter::Key(sought)) = filters.first() {
        selection.arrays.push(format!("{way}|key"));
        let things = |json: Json<'a>| {
            if json.is_object() || json.is_array() { sought.things(json) } else { vec![json] }
        };
        let placed = |(place, json): (Vec<usize>, _)| {
            things(json).into_iter().enumerate().map(move |(at, thing)| ([&place[..], &[at]].concat(), thing))
        };
        found = found.into_iter().flat_map(placed).collect();
    }
    for (place, json) in found {
        let values = match Filter::apply_all(filters, json) {
            Err(_) if root.is_of_answer() => Vec::new(),
            values => values.map_err(|fault| Unclear(format!("`{way}` {fault}")))?,
        };
        selection.has_gaps |= values.is_empty();
        selection.values.extend(values.into_iter().map(|value| (place.clone(), value)));
    }
    Ok(selection)
}
