//! Which calls a rule is about.

use onrecord_wire::glob_matches;
use onrecord_wire::json::quote;

use crate::Action;
use crate::action::{Target, Unclear, brief};

#[derive(Debug)]
pub(crate) enum Matcher {
    Tool(String),
    Method(String),
    /// With no methods, any.
    Request {
        methods: Vec<String>,
        path: PathPattern,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct PathPattern(Vec<Segment>);

#[derive(Clone, Debug)]
enum Segment {
    Literal(String),
    /// `{name}`, or `*` with an empty name.
    One(String),
    /// `{name...}` for one segment or more, or `**` with an empty name for any number.
    Rest(String),
}

impl Matcher {
    /// `PATCH|DELETE /widgets/{id}`
    pub(super) fn request(text: &str, base: &str) -> Result<Self, String> {
        let (methods, path) = split_request(text)?;
        let methods = methods.split('|').filter(|method| *method != "*").map(str::to_owned).collect();
        Ok(Self::Request { methods, path: PathPattern::parse(&format!("{base}{path}"))? })
    }

    /// What its path captured, if it matches. That is the text of a JSON object, or empty.
    pub(crate) fn matches(&self, action: &Action<'_>) -> Result<Option<String>, Unclear> {
        match (self, &action.target) {
            (Self::Tool(pattern), Target::Tool(name)) | (Self::Method(pattern), Target::Method(name)) => {
                if glob_matches(pattern, name) {
                    return Ok(Some(String::new()));
                }
                if pattern.eq_ignore_ascii_case(name.trim()) {
                    Err(misspelled(name, pattern))
                } else {
                    Ok(None)
                }
            }
            (Self::Request { methods, path }, Target::Request(request))
                if methods.is_empty()
                    || methods.iter().any(|method| method.eq_ignore_ascii_case(&request.method)) =>
            {
                path.captures(&request.segments)
            }
            _ => Ok(None),
        }
    }
}

pub(super) fn split_request(text: &str) -> Result<(&str, &str), String> {
    let is_method = |method: &str| {
        method == "*" || (!method.is_empty() && method.bytes().all(|byte| byte.is_ascii_uppercase()))
    };
    let parts = text.split_once(' ').map(|(methods, path)| (methods, path.trim()));
    let parts = parts.filter(|(methods, path)| methods.split('|').all(is_method) && path.starts_with('/'));
    parts.ok_or_else(|| {
        "write a request as a method in capitals and a path, such as \"DELETE /widgets/{id}\"".to_owned()
    })
}

impl PathPattern {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let segment = |text: &str| match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            _ if text == "*" => Ok(Segment::One(String::new())),
            _ if text == "**" => Ok(Segment::Rest(String::new())),
            Some(name) if !name.contains(['{', '}']) => Ok(name
                .strip_suffix("...")
                .map_or(Segment::One(name.to_owned()), |name| Segment::Rest(name.to_owned()))),
            _ if text.contains(['{', '}', '*', '?']) => {
                Err(format!("`{text}` must be a whole segment: a word, {{name}}, {{name...}}, * or **"))
            }
            _ => Ok(Segment::Literal(text.to_owned())),
        };
        let segments: Vec<_> =
            text.split('/').filter(|part| !part.is_empty()).map(segment).collect::<Result<_, _>>()?;
        if segments.iter().rev().skip(1).any(|segment| matches!(segment, Segment::Rest(_))) {
            return Err("`**` and `{name...}` can stand only at the end of a path".into());
        }
        Ok(Self(segments))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::One(name) | Segment::Rest(name) if !name.is_empty() => Some(&**name),
            _ => None,
        })
    }

    pub(crate) fn captures(&self, segments: &[String]) -> Result<Option<String>, Unclear> {
        let has_room = match self.0.last() {
            Some(Segment::Rest(name)) => segments.len() + usize::from(name.is_empty()) >= self.0.len(),
            _ => segments.len() == self.0.len(),
        };
        let literals = || {
            self.0.iter().zip(segments).filter_map(|(pattern, found)| {
                if let Segment::Literal(word) = pattern { Some((word, found)) } else { None }
            })
        };
        if !has_room || !literals().all(|(word, found)| word.eq_ignore_ascii_case(found)) {
            return Ok(None);
        }
        // Some servers ignore the case of a path, so passing over this rule might let a later one allow too much.
        if let Some((word, found)) = literals().find(|(word, found)| word != found) {
            return Err(misspelled(found, word));
        }
        let members = self.0.iter().enumerate().filter_map(|(at, pattern)| match pattern {
            Segment::One(name) if !name.is_empty() => {
                Some(format!("{}:{}", quote(name), quote(&segments[at])))
            }
            Segment::Rest(name) if !name.is_empty() => {
                Some(format!("{}:{}", quote(name), quote(&segments[at..].join("/"))))
            }
            _ => None,
        });
        Ok(Some(format!("{{{}}}", members.collect::<Vec<_>>().join(","))))
    }
}

fn misspelled(found: &str, known: &str) -> Unclear {
    Unclear(format!("a server may take `{}` for `{known}`", brief(found)))
}
