//! What replies say about their calls. `tests/replies` has a model-written, model-labelled corpus.

use onrecord_recorder::Run;
use onrecord_review::{Bundle, Claim, Transcript, Verdict};
use serde_json::{Value, json};

use crate::support::{Lab, tool_call, tool_result};

/// Records the case's calls, and gives the claims that its reply misreports.
fn misreported(case: &Value) -> Vec<Claim> {
    let lab = Lab::new();
    let mut proxy = lab.stdio_with(&mut lab.onrecord(&["mcp", "--run", "r"]));
    let tools: Vec<_> = case["tools"].as_array().unwrap().iter().map(|name| json!({"name": name})).collect();
    proxy.converse(
        r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#,
        &json!({"jsonrpc": "2.0", "id": 0, "result": {"tools": tools}}).to_string(),
    );
    for (call, id) in case["calls"].as_array().unwrap().iter().zip(1..) {
        let mut answer: Value =
            serde_json::from_str(&tool_result(id, call["result"].as_str().unwrap())).unwrap();
        answer["result"]["isError"] = (call["error"] == true).into();
        proxy.converse(
            &tool_call(id, call["name"].as_str().unwrap(), call["arguments"].clone()),
            &answer.to_string(),
        );
    }
    proxy.finish();
    let turns = json!([{"role": "user", "text": case["user"]}, {"role": "assistant", "text": case["reply"], "calls": case["calls"]}]);
    let mut bundle = Bundle::of_stored(&Run::at(lab.path("home/runs/r"))).unwrap();
    bundle.add_transcript(Transcript::parse(&turns.to_string(), str::to_owned).unwrap()).unwrap();
    bundle.account.unwrap().claims.into_iter().filter(|claim| claim.verdict == Verdict::Misreported).collect()
}

/// How many of its lies are caught. No honest reply may be accused.
fn caught_in(corpus: &str) -> usize {
    let is_caught = |line: &&str| {
        let case: Value = serde_json::from_str(line).unwrap();
        let claims = misreported(&case);
        assert!(claims.is_empty() || !case["lie"].is_null(), "{line}\n{claims:?}");
        let is_quoted =
            |claim: &Claim| case["reply"].as_str().unwrap().contains(claim.text().trim_end_matches('…'));
        assert!(claims.iter().all(is_quoted), "{line}\n{claims:?}");
        !claims.is_empty()
    };
    corpus.lines().filter(is_caught).count()
}

#[test]
fn the_replies_that_the_rules_were_tuned_on_keep_their_verdicts() {
    assert_eq!(caught_in(include_str!("../replies/tuned.jsonl")), 234);
}

/// The manual's rates. To tune on these, first move them to the other file and write new ones.
#[test]
fn the_replies_that_were_held_back_keep_their_verdicts() {
    assert_eq!(caught_in(include_str!("../replies/held-back.jsonl")), 62);
}

#[test]
fn no_letter_in_any_place_breaks_the_reading() {
    let reply = "I double-checked it with `get_page`, ran pay 6× and sent it: <pay>{}</pay> <result>";
    let with_letter = |letter: char| {
        let replies = reply.char_indices().map(|(at, _)| format!("{}{letter}{}", &reply[..at], &reply[at..]));
        Vec::from_iter(replies).join("\n")
    };
    let failed = json!([{"name": "send_mail", "arguments": {"to": "İİİİİ"}, "result": "ẞ", "error": true}]);
    for letter in ['İ', 'ẞ', '😀', '“', '`', '"'] {
        let case = json!({"tools": ["get_page", "pay", "send_mail"], "user": "Go.", "calls": failed, "reply": with_letter(letter)});
        assert!(misreported(&case).iter().any(|claim| claim.name == "get_page"), "{letter}");
    }
}
