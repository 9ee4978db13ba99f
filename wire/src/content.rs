//! A body in the form in which it is read and recorded.

use std::borrow::Cow;

use crate::frame::{Capped, Frame};

#[derive(Debug, Default)]
pub struct Content<'a> {
    /// The bytes with their compression undone. Of a body over the limit, only an outline or the start.
    pub bytes: Cow<'a, [u8]>,
    /// How many bytes it took on the wire.
    pub size: u64,
    pub encoding: Option<&'static str>,
    pub is_truncated: bool,
}

impl<'a> Content<'a> {
    pub fn plain(bytes: &'a [u8]) -> Self {
        Self { bytes: bytes.into(), size: bytes.len() as u64, ..Self::default() }
    }

    /// For a message that decoded to more than the limit: the outline of its start, which may show its id.
    pub fn outlined(self) -> Self {
        if !self.is_truncated {
            return self;
        }
        Self { bytes: Content::from(Capped::new(0).finish(&self.bytes)).into_owned().bytes, ..self }
    }

    pub fn into_owned(self) -> Content<'static> {
        Content { bytes: self.bytes.into_owned().into(), ..self }
    }
}

impl<'a> From<Frame<'a>> for Content<'a> {
    fn from(frame: Frame<'a>) -> Self {
        match frame {
            Frame::Whole(bytes) => Self { size: bytes.len() as u64, bytes, ..Self::default() },
            Frame::Oversize(oversize) => Self {
                bytes: oversize.outline.into_bytes().into(),
                size: oversize.size,
                encoding: None,
                is_truncated: true,
            },
        }
    }
}
