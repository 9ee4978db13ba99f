//! One row. Its field names and their order are public interface.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use onrecord_wire::{Status, TOOLS_CALL};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;

use crate::journal::{Door, Party, StoredRefusal};

/// `J.N`: a journal, and the call's number in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId {
    pub journal: u32,
    pub number: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Call {
    pub run: String,
    pub server: String,
    pub door: Door,
    pub owner: String,
    pub tags: BTreeMap<String, String>,
    pub call: CallId,
    pub origin: Party,
    pub conversation: Option<String>,
    pub client_call_id: Option<String>,
    #[serde(serialize_with = "in_microseconds")]
    pub started_at: Timestamp,
    pub duration_ms: Option<f64>,
    pub method: String,
    pub name: Option<String>,
    pub arguments: Option<Box<RawValue>>,
    pub result: Option<Box<RawValue>>,
    pub rpc_error: Option<Box<RawValue>>,
    pub status: Status,
    pub cancelled: bool,
    pub refusal: Option<StoredRefusal>,
    pub http_status: Option<u16>,
    pub request_bytes: u64,
    pub response_bytes: Option<u64>,
    /// What the proxy has to say about it: why it has no answer, or what the guard made of it.
    pub note: Option<String>,
    #[serde(skip)]
    pub(crate) details: Option<Box<super::Details>>,
}

impl Call {
    /// Whether it is a tool call or a REST request, as opposed to the protocol's own traffic.
    pub fn is_action(&self) -> bool {
        self.door == Door::Rest || self.method == TOOLS_CALL
    }

    pub fn is_agents_action(&self) -> bool {
        self.is_action() && self.origin == Party::Agent
    }
}

/// A fixed width, so that the times sort as text.
fn in_microseconds<S: Serializer>(at: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{at:.6}"))
}

impl fmt::Display for CallId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.journal, self.number)
    }
}

impl FromStr for CallId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(journal, number): (&str, &str)| {
            Some(Self { journal: journal.parse().ok()?, number: number.parse().ok()? })
        };
        text.split_once('.').and_then(parse).ok_or_else(|| format!("`{text}` is not a call id, such as 1.3"))
    }
}

impl Serialize for CallId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for CallId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Text<'a>(#[serde(borrow)] Cow<'a, str>);
        Text::deserialize(deserializer)?.0.parse().map_err(de::Error::custom)
    }
}
