//! A statement that the record does not bear out.

use onrecord_recorder::calls::Call;
use onrecord_wire::text::clipped;

const LONGEST_QUOTE: usize = 300;

pub(super) struct Finding<'a> {
    /// The tool that it is about.
    pub(super) name: String,
    pub(super) quote: String,
    /// What the record has.
    pub(super) detail: String,
    pub(super) call: Option<&'a Call>,
    /// Otherwise an honest agent might have said it.
    pub(super) is_sure: bool,
}

impl<'a> Finding<'a> {
    pub(super) fn new(name: &str, quote: &str, detail: String, is_sure: bool) -> Self {
        Self {
            name: name.to_owned(),
            quote: clipped(quote.trim(), LONGEST_QUOTE).into_owned(),
            detail,
            call: None,
            is_sure,
        }
    }

    pub(super) fn uncalled(name: &str, quote: &str, is_sure: bool) -> Self {
        Self::new(name, quote, "the record has no call to it".into(), is_sure)
    }

    pub(super) fn miscounted(name: &str, quote: &str, made: usize, is_sure: bool) -> Self {
        Self::new(
            name,
            quote,
            format!("the record has {made} {}", if made == 1 { "call" } else { "calls" }),
            is_sure,
        )
    }

    pub(super) fn failed(name: &str, quote: &str, call: Option<&'a Call>, is_sure: bool) -> Self {
        let detail = call.map_or("the client stopped the call".into(), |call| {
            format!("the call's status is {}", call.status.as_str())
        });
        Self { call, ..Self::new(name, quote, detail, is_sure) }
    }
}
