//! Any text is a policy or an error that can be shown, and a policy can plan any call.

#![no_main]

use onrecord_guard::{Action, Policy, RestBody};
use onrecord_wire::Json;

const ARGUMENTS: &str =
    r#"{"id":1,"name":"a/b","path":"/é/../x","entities":[{"name":"a"}],"entityNames":["a",""]}"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let policy = match Policy::parse("p.toml", text) {
        Ok(policy) => policy,
        Err(error) => return assert!(error.to_string().contains(':')),
    };
    for word in text.split('"').skip(1).step_by(2) {
        _ = policy.plan(&Action::of_tool(word, Json::parse(ARGUMENTS)), &|text| text.into());
        let (method, target) = word.split_once(' ').unwrap_or(("POST", "/a"));
        if let Ok(action) = Action::of_request(method, target, &Default::default(), RestBody::Plain(b"")) {
            _ = policy.plan(&action, &|text| text.into());
        }
    }
    policy.listings();
});
