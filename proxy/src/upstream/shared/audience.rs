//! Who may share a process. It has one handshake, so agents share it only if they would have made the same one.

use onrecord_wire::{Json, Message};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Audience {
    /// It has yet to answer a handshake or a modern request.
    #[default]
    Undecided,
    Modern,
    /// Sessions that gave this revision and these capabilities.
    Alike(String),
    /// The same, and one seat and client name, since the server may put questions to them.
    OneClient(String),
    /// Only the sessions that it has, since it has asked for roots, which a server keeps.
    Rooted,
}

impl Audience {
    pub(super) fn can_be_asked(&self) -> bool {
        matches!(self, Self::OneClient(_) | Self::Rooted)
    }

    pub(super) fn of(hello: &Message<'_>, seat: Option<&str>) -> Self {
        let param = |key| hello.params.and_then(|params| params.get(key));
        let text = |value: Option<Json<'_>>| value.map(Json::compact).unwrap_or_default();
        let capabilities = param("capabilities");
        let key = format!("{} {}", text(param("protocolVersion")), text(capabilities));
        let offers = |name| capabilities.is_some_and(|capabilities| capabilities.get(name).is_some());
        if !["sampling", "elicitation", "roots"].into_iter().any(offers) {
            return Self::Alike(key);
        }
        let client = text(param("clientInfo").and_then(|client| client.get("name")));
        Self::OneClient(format!("{key} {client} {}", seat.unwrap_or("")))
    }
}
