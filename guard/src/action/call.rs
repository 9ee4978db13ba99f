//! A tool call, another method or a REST request.

use std::borrow::Cow;

use onrecord_wire::Json;

use super::{Body, brief};

#[derive(Clone, Debug)]
pub struct Action<'a> {
    pub(crate) target: Target<'a>,
    /// JSON text: a tool's arguments, or another method's params.
    pub(crate) arguments: Option<Cow<'a, str>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Target<'a> {
    Tool(Cow<'a, str>),
    /// A JSON-RPC method that is not the protocol's own.
    Method(Cow<'a, str>),
    Request(Box<Request<'a>>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Request<'a> {
    pub(crate) method: String,
    /// The upstream's path, decoded.
    pub(crate) segments: Vec<String>,
    pub(crate) ends_in_slash: bool,
    /// The query as the text of a JSON object, in which a repeated parameter is a repeated key.
    pub(crate) query: String,
    /// In the same form, for a request that is no read.
    pub(crate) headers: String,
    pub(crate) body: Body<'a>,
    /// For a request that is no read, if its body is whole and has no fields to compare.
    pub(super) body_hash: Option<String>,
}

impl Action<'_> {
    pub fn tool(&self) -> Option<&str> {
        match &self.target {
            Target::Tool(name) => Some(name),
            _ => None,
        }
    }

    /// Whether it is neither a tool call nor a REST request. Locks and rates do not count such a one.
    pub fn is_other_method(&self) -> bool {
        matches!(self.target, Target::Method(_))
    }

    /// `update_widget` or `PATCH /widgets/3`.
    pub fn name(&self) -> String {
        match &self.target {
            Target::Tool(name) | Target::Method(name) => name.to_string(),
            Target::Request(request) => format!("{} {}", request.method, request.path()),
        }
    }

    /// The name as it stands in a sentence.
    pub(crate) fn title(&self) -> String {
        format!("`{}`", brief(&self.name()))
    }

    pub(crate) fn request(&self) -> Option<&Request<'_>> {
        match &self.target {
            Target::Request(request) => Some(request),
            _ => None,
        }
    }

    pub fn to_static(&self) -> Action<'static> {
        let own = |text: &Cow<'_, str>| Cow::Owned(text.to_string());
        let target = match &self.target {
            Target::Tool(name) => Target::Tool(own(name)),
            Target::Method(name) => Target::Method(own(name)),
            Target::Request(request) => Target::Request(Box::new(Request {
                method: request.method.clone(),
                segments: request.segments.clone(),
                ends_in_slash: request.ends_in_slash,
                query: request.query.clone(),
                headers: request.headers.clone(),
                body_hash: request.body_hash.clone(),
                body: request.body.to_static(),
            })),
        };
        Action { target, arguments: self.arguments.as_ref().map(own) }
    }
}

impl Request<'_> {
    pub(crate) fn path(&self) -> String {
        format!("/{}{}", self.segments.join("/"), if self.ends_in_slash { "/" } else { "" })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.body_hash.as_deref() == Some("")
    }

    pub(crate) fn header(&self, name: &str) -> Option<String> {
        Some(Json::parse(&self.headers)?.get(name)?.string()?.into_owned())
    }

    pub(crate) fn is_read(&self) -> bool {
        is_read(&self.method)
    }
}

pub(super) fn is_read(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "OPTIONS" | "PROPFIND" | "REPORT")
}
