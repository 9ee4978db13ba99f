//! The fields in a REST request's body.

use std::borrow::Cow;

use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use onrecord_wire::Json;
use onrecord_wire::json::quote;

use super::{Unclear, member};

/// A request's body, as far as the proxy holds it.
#[derive(Clone, Copy, Debug)]
pub enum RestBody<'a> {
    /// As it came.
    Plain(&'a [u8]),
    /// With its `Content-Encoding` undone.
    Decoded(&'a [u8]),
    /// Over the limit.
    Streamed,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Body<'a> {
    /// JSON, or a form as a JSON object.
    Fields(Cow<'a, str>),
    /// As JSON.
    Xml(Cow<'a, str>),
    /// Fields that a server may or may not read, by their names: in multipart, or in JSON under another type.
    Doubtful(Cow<'a, str>, &'static str),
    /// Nothing, or a file.
    #[default]
    NoFields,
    Unreadable(&'static str),
}

pub(super) fn form_as_json(form: &[u8]) -> String {
    // Older servers also end a parameter at `;`.
    let pairs = form.split(|byte| *byte == b';').flat_map(form_urlencoded::parse);
    let members: Vec<_> = pairs.map(|(name, value)| format!("{}:{}", quote(&name), quote(&value))).collect();
    format!("{{{}}}", members.join(","))
}

impl<'a> Body<'a> {
    pub(super) fn read(headers: &HeaderMap, body: RestBody<'a>) -> Self {
        let mut types = headers
            .get_all(CONTENT_TYPE)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
        let kind = types.next().unwrap_or_default();
        let is = |word: &str| kind.split(';').next().is_some_and(|media| media.contains(word));
        let is_file = ["octet-stream", "image/", "audio/", "video/", "zip", "pdf", "text/plain", "csv"]
            .into_iter()
            .any(is);
        let is_encoded = headers.get_all(CONTENT_ENCODING).iter().any(|encoding| encoding != "identity");
        let bytes = match body {
            RestBody::Plain([]) => return Self::NoFields,
            _ if types.next().is_some() => return Self::Unreadable("it has two content types"),
            RestBody::Streamed if is_file => return Self::NoFields,
            RestBody::Streamed => return Self::Unreadable("its body is larger than --max-message"),
            RestBody::Plain(_) if is_encoded => {
                return Self::Unreadable("its body is in an encoding that the proxy cannot undo");
            }
            RestBody::Plain(bytes) | RestBody::Decoded(bytes) => {
                bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
            }
        };
        let json = str::from_utf8(bytes).ok().and_then(Json::parse).map(|json| Cow::Borrowed(json.raw()));
        let xml = || str::from_utf8(bytes).ok().and_then(crate::xml::as_json).map(Cow::Owned);
        let looks_like_json = bytes.trim_ascii_start().starts_with(b"{");
        let has_other_charset = kind
            .split_once("charset=")
            .is_some_and(|(_, charset)| !charset.contains("utf-8") && !charset.contains("utf8"));
        match json {
            _ if has_other_charset && !is_file && (!bytes.is_ascii() || kind.contains("utf-")) => {
                Self::Unreadable("its charset is not UTF-8")
            }
            Some(json) if is("json") => Self::Fields(json),
            _ if is("x-www-form-urlencoded") && looks_like_json => Self::Unreadable(
                "its body is JSON but its Content-Type says form; send Content-Type: application/json",
            ),
            _ if is("x-www-form-urlencoded") => Self::Fields(form_as_json(bytes).into()),
            _ if is("xml") && !is_file => {
                xml().map_or(Self::Unreadable("its body is not well-formed XML without a DTD"), Self::Xml)
            }
            _ if is("multipart/") => {
                Self::Doubtful(multipart_names(bytes).into(), "it is in a multipart body")
            }
            Some(json) => Self::Doubtful(json, "the Content-Type is not application/json"),
            // S3 clients send XML with no type.
            None if kind.is_empty() && bytes.trim_ascii_start().starts_with(b"<") => {
                xml().map_or(Self::NoFields, Self::Xml)
            }
            None if is_file || (kind.is_empty() && !looks_like_json && !bytes.contains(&b'=')) => {
                Self::NoFields
            }
            None => Self::Unreadable("its body is neither valid JSON nor a form"),
        }
    }

    /// The fields from which to select `key`.
    pub(crate) fn fields(&self, key: Option<&str>) -> Result<Option<&str>, Unclear> {
        match self {
            Self::Fields(fields) | Self::Xml(fields) => Ok(Some(fields)),
            Self::NoFields => Ok(None),
            Self::Unreadable(why) => Err(Unclear((*why).to_owned())),
            Self::Doubtful(fields, why) => match key.zip(Json::parse(fields)) {
                Some((key, fields)) if !fields.is_array() && member(fields, key)?.is_none() => Ok(None),
                _ => Err(Unclear(format!(
                    "the server may ignore `{}`, since {why}",
                    key.unwrap_or("the body")
                ))),
            },
        }
    }

    pub(super) fn to_static(&self) -> Body<'static> {
        match self {
            Self::Fields(fields) => Body::Fields(fields.to_string().into()),
            Self::Doubtful(fields, why) => Body::Doubtful(fields.to_string().into(), why),
            Self::Xml(fields) => Body::Xml(fields.to_string().into()),
            Self::NoFields => Body::NoFields,
            Self::Unreadable(why) => Body::Unreadable(why),
        }
    }
}

/// Everything that may be the name of a part, as the keys of a JSON object.
fn multipart_names(body: &[u8]) -> String {
    let lines = body.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    let headers = lines.filter(|line| {
        line.get(..20).is_some_and(|start| start.eq_ignore_ascii_case(b"content-disposition:"))
    });
    let mut names = Vec::new();
    for header in headers.map(String::from_utf8_lossy) {
        let parameters = header.split(';').filter_map(|parameter| parameter.split_once('='));
        let named =
            parameters.filter(|(key, _)| key.trim().trim_end_matches('*').eq_ignore_ascii_case("name"));
        names.extend(named.map(|(_, name)| format!("{}:true", quote(name.trim().trim_matches('"')))));
    }
    format!("{{{}}}", names.join(","))
}
