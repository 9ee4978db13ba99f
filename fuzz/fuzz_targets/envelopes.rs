//! A dialogue, whose lines start with a byte that says who speaks, and in which session and exchange.

#![no_main]

use onrecord_guard::Action;
use onrecord_wire::{Json, Pairing, Payload, Role, Route, text_of};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut pairing, mut calls) = (Pairing::default(), 0);
    for line in input.split(|byte| *byte == b'\n') {
        let [way, bytes @ ..] = line else { continue };
        let text = text_of(bytes);
        let payload = Payload::parse(&text);
        if let (Some(json), Ok(value)) = (payload.json, serde_json::from_str::<Value>(&text)) {
            for spelling in [json.compact(), json.pretty()] {
                assert_eq!(serde_json::from_str::<Value>(&spelling).unwrap(), value);
            }
            assert_eq!(json.get("id").and_then(Json::to_value).as_ref(), value.get("id"));
        }
        _ = Action::in_payload(bytes, &payload);
        let route =
            Route { session: (way & 2 == 0).then(|| "s".into()), exchange: u64::from(way >> 6), seat: None };
        let links = if way & 1 == 0 {
            let links = pairing.agent_sent(&route, &payload);
            for (item, _) in payload.numbered().filter(|(_, message)| message.is_request()) {
                assert!(links.iter().any(|link| link.item == item), "a request belongs to no call");
            }
            links
        } else {
            pairing.upstream_sent(&route, &payload)
        };
        for link in links {
            calls += u64::from(link.role == Role::Request);
            assert!((1..=calls).contains(&link.call), "a link to a call that was never opened");
        }
    }
});
