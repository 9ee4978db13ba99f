//! A journal's lines, read back.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use onrecord_wire::sse::Event;
use onrecord_wire::{Json, Role, Status, text_of};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Kind, Party};
use crate::calls::CallId;
use crate::error::{Context, Error};

/// One line. Members that it does not know are ignored, and large ones are decoded only on request.
#[derive(Debug, Deserialize)]
pub struct Line<'a> {
    pub at: Timestamp,
    /// Microseconds since the journal began, by a clock that never steps.
    pub us: u64,
    pub kind: Kind,
    #[serde(default)]
    pub from: Party,
    #[serde(default, borrow)]
    pub calls: Vec<StoredLink<'a>>,
    pub owner: Option<String>,
    pub refusal: Option<StoredRefusal>,
    pub note: Option<String>,
    #[serde(default)]
    pub more: bool,
    pub bytes: Option<u64>,
    #[serde(default)]
    pub truncated: bool,
    pub sha256: Option<String>,
    #[serde(borrow)]
    http: Option<&'a RawValue>,
    before: Option<&'a RawValue>,
    json: Option<&'a RawValue>,
    after: Option<&'a RawValue>,
    text: Option<&'a RawValue>,
    base64: Option<&'a str>,
}

#[derive(Debug, Deserialize)]
pub struct StoredLink<'a> {
    pub call: CallId,
    pub role: Role,
    pub item: Option<usize>,
    pub status: Option<Status>,
    #[serde(default, borrow)]
    pub method: Cow<'a, str>,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredRefusal {
    pub code: String,
    pub reason: String,
    pub enforced: bool,
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        serde_json::from_str(str::from_utf8(line).ok()?).ok()
    }

    /// The bytes that passed, redaction and compression aside.
    pub fn content(&self) -> Vec<u8> {
        let text =
            |part: Option<&'a RawValue>| part.and_then(|part| Json::from(part).string()).unwrap_or_default();
        match (self.json, self.base64) {
            (Some(json), _) => [&text(self.before), json.get(), &text(self.after)].concat().into_bytes(),
            (None, Some(encoded)) => STANDARD.decode(encoded).unwrap_or_default(),
            (None, None) => text(self.text).into_owned().into_bytes(),
        }
    }

    /// Gives `read` the JSON in this line's content, or the batch's `item`, as the proxy understood it.
    pub fn with_json<T>(&self, item: Option<usize>, read: impl FnOnce(Json<'_>) -> T) -> Option<T> {
        let select = |json: Json<'_>| match item {
            Some(item) => json.items().nth(item).map(read),
            None => Some(read(json)),
        };
        if let Some(json) = self.json {
            return select(json.into());
        }
        let content = self.content();
        let text = text_of(&content);
        let data = if self.kind == Kind::Event { Event::parse(&text).data? } else { Cow::Borrowed(&*text) };
        select(Json::parse(&data)?)
    }

    pub fn http_status(&self) -> Option<u16> {
        self.http_member("status")?.raw().parse().ok()
    }

    /// The path and query of an HTTP request.
    pub fn http_target(&self) -> Option<Cow<'a, str>> {
        self.http_member("target")?.string()
    }

    pub fn http_headers(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> + use<'a> {
        self.http_member("headers").into_iter().flat_map(Json::items).filter_map(|pair| {
            let mut parts = pair.items();
            Some((parts.next()?.string()?, parts.next()?.string()?))
        })
    }

    fn http_member(&self, key: &str) -> Option<Json<'a>> {
        Json::from(self.http?).members().find(|(name, _)| name == key).map(|(_, value)| value)
    }
}

/// Reads whole lines. A last line with no line end is left for later, since it may still be being written.
pub(crate) struct LineReader {
    path: PathBuf,
    file: BufReader<File>,
    offset: u64,
    line: Vec<u8>,
}

impl LineReader {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let file = BufReader::with_capacity(64 * 1024, File::open(path).cannot("read", path)?);
        Ok(Self { path: path.to_owned(), file, offset: 0, line: Vec::new() })
    }

    /// Where the next line starts.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// After the last whole line: whether a part of another follows it.
    pub(crate) fn is_torn(&self) -> bool {
        !self.line.is_empty()
    }

    pub(crate) fn seek(&mut self, offset: u64) -> Result<(), Error> {
        self.offset = self.file.seek(SeekFrom::Start(offset)).cannot("read", &self.path)?;
        Ok(())
    }

    /// Keeps what it has read ahead, if the line is in that.
    pub(crate) fn skip_to(&mut self, offset: u64) -> Result<(), Error> {
        self.file.seek_relative(offset.wrapping_sub(self.offset).cast_signed()).cannot("read", &self.path)?;
        self.offset = offset;
        Ok(())
    }

    pub(crate) fn next_line(&mut self) -> Result<Option<&[u8]>, Error> {
        self.line.clear();
        self.file.read_until(b'\n', &mut self.line).cannot("read", &self.path)?;
        if !self.line.ends_with(b"\n") {
            return self.seek(self.offset).map(|()| None);
        }
        self.offset += self.line.len() as u64;
        Ok(Some(&self.line))
    }
}
