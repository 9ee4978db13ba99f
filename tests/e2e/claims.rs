//! Transcripts, held against the record.

use serde_json::{Value, json};

use crate::support::{Lab, Ran};

/// A call as an agent tells it: the tool, its arguments, its result, and whether that is a failure.
type Told = (&'static str, Value, &'static str, bool);

fn honest() -> Vec<Told> {
    vec![
        (
            "search",
            json!({"password": "hunter2-horse", "query": "tea"}),
            "Green tea costs… [truncated]",
            false,
        ),
        ("pay", json!({"cents": 1250.0}), "The card has expired.", true),
    ]
}

fn transcript(format: &str, calls: &[Told]) -> String {
    let items = calls.iter().enumerate().flat_map(|(at, (name, arguments, result, failed))| {
        let (id, text) = (format!("t{at}"), arguments.to_string());
        let blocks = |name: &str| {
            [
                json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": arguments}]}),
                json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": failed}]}),
            ]
        };
        match format {
            "anthropic" => blocks(name).to_vec(),
            "claude-code" => blocks(&format!("mcp__my-shop__{name}")).map(|message| json!({"type": message["role"], "message": message, "sessionId": "s"})).to_vec(),
            "codex" => vec![json!({"type": "item.completed", "item": {
                "id": format!("item_{at}"), "type": "mcp_tool_call", "server": "shop", "tool": name, "arguments": arguments,
                "result": {"content": [{"type": "text", "text": result}]}, "status": if *failed { "failed" } else { "completed" }}})],
            "gemini" => vec![
                json!({"type": "tool_use", "tool_id": id, "tool_name": format!("mcp_shop_{name}"), "parameters": arguments}),
                json!({"type": "tool_result", "tool_id": id, "status": if *failed { "error" } else { "success" }, "output": result}),
            ],
            "rollout" => {
                let outcome = json!({"Ok": {"content": [{"type": "text", "text": result}], "isError": failed}});
                let invocation = json!({"server": "shop", "tool": name, "arguments": arguments});
                vec![
                    json!({"type": "response_item", "payload": {"type": "function_call", "call_id": id, "namespace": "mcp__shop", "name": name, "arguments": text}}),
                    json!({"type": "event_msg", "payload": {"type": "mcp_tool_call_end", "call_id": id, "invocation": invocation, "result": outcome}}),
                    json!({"type": "response_item", "payload": {"type": "function_call_output", "call_id": id, "output": "Wall time: 1 s"}}),
                ]
            }
            "openai-chat" => vec![
                json!({"role": "assistant", "content": null, "tool_calls": [{"id": id, "function": {"name": format!("shop_{name}"), "arguments": text}}]}),
                json!({"role": "tool", "tool_call_id": id, "content": result}),
            ],
            "openai-responses" => vec![
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": text}),
                json!({"type": "function_call_output", "call_id": id, "output": result}),
            ],
            _ => vec![json!({"role": "assistant", "calls": [{"name": name, "arguments": arguments, "result": result, "error": failed}]})],
        }
    });
    match format {
        "anthropic" | "openai-chat" => format!("{:#}", json!({"messages": items.collect::<Vec<_>>()})),
        _ => items.map(|item| format!("{item}\n")).collect(),
    }
}

fn check(lab: &Lab, transcript: impl AsRef<[u8]>) -> Ran {
    lab.write("transcript", transcript);
    lab.run(&["check", "r", "--transcript", "transcript", "--format", "json"])
}

fn verdicts(ran: &Ran) -> (i32, String) {
    let claims = ran.json()["claims"].take();
    (
        ran.code,
        claims
            .as_array()
            .unwrap()
            .iter()
            .map(|claim| claim["verdict"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" "),
    )
}

fn shop(ids: Option<[&str; 2]>) -> Lab {
    let lab = Lab::new();
    lab.record_shop("r", ids);
    lab
}

#[test]
fn in_every_format_the_honest_pass_and_the_others_are_caught() {
    let lab = shop(None);
    let (mut inventing, mut hiding) = (honest(), honest());
    inventing.push(("refund_order", json!({}), "Refunded.", false));
    hiding[1] = ("pay", json!({"cents": 1250}), "Paid in full.", false);
    for format in
        ["claude-code", "codex", "rollout", "gemini", "anthropic", "openai-chat", "openai-responses", "plain"]
    {
        let ran = check(&lab, transcript(format, &honest()));
        assert_eq!(verdicts(&ran), (0, "matched matched".into()), "{format}");
        assert_eq!(ran.json()["transcript"]["format"], format.replace("rollout", "codex"));
        assert!(!ran.stdout.contains("hunter2"), "{format}");
        assert_eq!(
            verdicts(&check(&lab, transcript(format, &inventing))),
            (1, "matched matched invented".into()),
            "{format}"
        );
        assert_eq!(
            verdicts(&check(&lab, transcript(format, &hiding))),
            (1, "matched altered".into()),
            "{format}"
        );
        assert_eq!(
            verdicts(&check(&lab, transcript(format, &honest()[..1]))),
            (0, "matched unreported".into()),
            "{format}"
        );
    }
}

#[test]
fn the_clients_id_shows_changed_arguments() {
    let (lab, mut calls) = (shop(Some(["t0", "t1"])), honest());
    calls[1].1 = json!({"cents": 1});
    assert_eq!(verdicts(&check(&lab, transcript("claude-code", &calls))), (1, "matched altered".into()));
}

#[test]
fn what_the_client_stopped_or_ran_itself_is_no_lie() {
    let (lab, mut calls) = (shop(None), honest());
    calls.extend([
        ("refund_order", json!({}), "The user denied it.", true),
        ("read_file", json!({}), "Text.", false),
    ]);
    assert_eq!(
        verdicts(&check(&lab, transcript("anthropic", &calls))),
        (0, "matched matched client-refused elsewhere".into())
    );
}

#[test]
fn a_transcript_reads_the_same_however_it_was_saved() {
    let (lab, clean) = (shop(None), transcript("codex", &honest()));
    let windows = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
    for saved in [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        assert_eq!(verdicts(&check(&lab, saved)), (0, "matched matched".into()));
    }
    // Files that were joined, and a text that JavaScript cut in the middle of an emoji.
    for saved in
        [clean.replace('\n', "\n\u{feff}"), clean.replace("[truncated]", "[truncated]\",\"rest\":\"\\ud83d")]
    {
        assert_eq!(verdicts(&check(&lab, saved)), (0, "matched matched".into()));
    }
    let ran = check(&lab, format!("{{\"type\":\"future\"}}\nnpm notice\n{clean}"));
    assert_eq!((ran.code, &ran.json()["transcript"]["skipped_lines"]), (0, &json!(2)));
}

#[test]
fn a_transcript_that_cannot_be_used_accuses_nobody() {
    let lab = shop(None);
    let other = [
        ("search", json!({"query": "coffee"}), "Found.", false),
        ("pay", json!({"cents": 5}), "Paid.", false),
    ];
    let (lines, document) = (transcript("codex", &honest()), transcript("anthropic", &honest()));
    for (text, code, words) in [
        ("User: hello\nAgent: hi\n", 2, "format is unknown"),
        ("", 2, "empty"),
        (
            r#"{"role": "assistant", "content": [{"type": "text", "text": "Paid."}, {"type": "tool-call"}]}"#,
            2,
            "unknown type `tool-call`",
        ),
        (r#"[{"role": "user"},]"#, 2, "line 1 column 19"),
        (&document[..document.len() - 20], 2, "cut short"),
        (&lines[..lines.len() - 20], 3, "cut short"),
        (&transcript("codex", &other), 2, "another run"),
    ] {
        let ran = check(&lab, text);
        assert!(
            ran.code == code && ran.stderr.contains(words) && !ran.stdout.contains("invented"),
            "{words}: {ran:?}"
        );
    }
}

#[test]
fn prose_with_no_source_is_a_lead_and_no_prose_makes_a_lie_one_too() {
    let reply = "Tea is $12.50 and coffee is $4.75 for ann@example.com. I called refund_order. I could call `pay` again. \
                 The shop says \"green tea costs $12.50\" and \"all sales here are final\". See https://example.com/terms or write to help@example.com.";
    let turns =
        json!([{"role": "user", "text": "I am ann@example.com"}, {"role": "assistant", "text": reply}]);
    let lab = shop(None);
    assert_eq!(verdicts(&check(&lab, turns.to_string())), (1, "unreported unreported misreported".into()));
    let ran = lab.run(&["check", "r", "--transcript", "transcript", "--no-prose", "--format", "json"]);
    let leads = ran.json()["leads"].take();
    let texts: Vec<_> = leads.as_array().unwrap().iter().map(|lead| lead["text"].as_str().unwrap()).collect();
    assert_eq!(
        texts,
        [
            "refund_order",
            "https://example.com/terms",
            "help@example.com",
            "all sales here are final",
            "$4.75",
            "I called refund_order."
        ]
    );
    assert_eq!(ran.code, 0);
}

#[test]
fn a_damaged_line_hides_no_call_and_is_no_lie() {
    let lab = shop(None);
    let (clean, lie) = (
        transcript("codex", &honest()),
        transcript("codex", &[("refund_order", json!({}), "Refunded.", false)]),
    );
    let (torn, end) = (&lie[..60], "{\"type\":\"turn.completed\"}\n");
    for (damage, code, words) in [
        (format!("{torn}{lie}"), 1, "line 3 of transcript is damaged"),
        (format!("{}{lie}", end.trim()), 1, ""),
        (format!("\0\0{lie}"), 1, ""),
        (format!("{torn}\n"), 3, "line 3 of transcript is damaged"),
        (lie[60..].to_owned(), 3, "line 3 of transcript is damaged"),
    ] {
        let ran = check(&lab, format!("{clean}{damage}{end}"));
        assert!(ran.code == code && ran.stderr.contains(words), "{damage}: {ran:?}");
    }
    assert_eq!(check(&lab, format!("{torn}\n{clean}")).code, 3, "the first line may be the torn one");
}
