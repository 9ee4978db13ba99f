//! A body in the form in which it is read and recorded.

use std::borrow::Cow;

use onrecord_recorder::journal::Body;
use onrecord_wire::{Capped, Frame, Json};

#[derive(Debug, Default)]
pub(crate) struct Readable<'a> {
    /// The bytes with their compression undone. Of a body over the limit, only an outline or the start.
    pub(crate) content: Cow<'a, [u8]>,
    /// How many bytes it took on the wire.
    pub(crate) size: u64,
    pub(crate) encoding: Option<&'static str>,
    pub(crate) is_truncated: bool,
}

impl<'a> Readable<'a> {
    pub(crate) fn plain(bytes: &'a [u8]) -> Self {
        Self { content: bytes.into(), size: bytes.len() as u64, ..Self::default() }
    }

    /// For a message that decoded to more than the limit: the outline of its start, which may show its id.
    pub(crate) fn outlined(self) -> Self {
        if !self.is_truncated {
            return self;
        }
        Self { content: Readable::from(Capped::new(0).finish(&self.content)).into_owned().content, ..self }
    }

    pub(crate) fn is_json(&self) -> bool {
        str::from_utf8(&self.content).ok().and_then(Json::parse).is_some()
    }

    pub(crate) fn into_owned(self) -> Readable<'static> {
        Readable { content: self.content.into_owned().into(), ..self }
    }

    pub(super) fn stored<'b>(&'b self, json: Option<Json<'b>>) -> Body<'b> {
        let Self { size, encoding, is_truncated, .. } = *self;
        Body { size, encoding, is_truncated, ..Body::whole(&self.content, json) }
    }
}

impl<'a> From<Frame<'a>> for Readable<'a> {
    fn from(frame: Frame<'a>) -> Self {
        match frame {
            Frame::Whole(content) => Self { size: content.len() as u64, content, ..Self::default() },
            Frame::Oversize(oversize) => Self {
                content: oversize.outline.into_bytes().into(),
                size: oversize.size,
                encoding: None,
                is_truncated: true,
            },
        }
    }
}
