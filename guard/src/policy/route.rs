//! Which calls a rule is about.

use onrecord_wire::glob_matches;

use super::path::{PathPattern, misspelled};
use crate::Action;
use crate::action::{Target, Unclear};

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

impl Matcher {
    /// `PATCH|DELETE /widgets/{id}`
    pub(super) fn request(text: &str, base: &str) -> Result<Self, String> {
        let (methods, path) = split_request(text)?;
        let methods = methods.split('|').filter(|method| *method != "*").map(str::to_owned).collect();
        Ok(Self::Request { methods, path: PathPattern::parse(&format!("{base}{path}"))? })
    }

    /// What its path captured, if it matches. That is the text of a JSON object, or empty.
    pub(crate) fn matches(&self, action: &Action<'_>, keeps_slash: bool) -> Result<Option<String>, Unclear> {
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
                path.captures(&request.segments, keeps_slash && request.ends_in_slash)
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
