//! The rules for traffic, on each kind of fault and on the honest answers that look most like it.

#![cfg(test)]

use onrecord_lint::{Exchange, Linter, Options, Report, Server, Severity};
use onrecord_wire::Json;
use serde_json::{Value, json};

/// A tool, its arguments and its result.
type Step = (&'static str, Value, Value);

fn text(text: impl ToString) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}]})
}

fn failure(message: &str) -> Value {
    json!({"content": [{"type": "text", "text": message}], "isError": true})
}

/// The warnings and errors about these calls, in a run of that client.
fn found(client: &str, steps: &[Step]) -> Vec<(&'static str, Severity)> {
    let tools = r#"[{"name": "get_seat", "inputSchema": {"type": "object", "properties": {"row": {}}}}]"#;
    let mut server = Server::read("hall", Json::parse(tools).unwrap()).unwrap();
    server.client = Some((client.to_owned(), "9".to_owned()));
    let (options, mut report) = (Options::default(), Report::default());
    let mut linter = Linter::new(&server, &options);
    for (at, (name, arguments, result)) in steps.iter().enumerate() {
        let result = result.to_string();
        let mut call = Exchange::of_tool(name.to_string(), arguments.clone(), Json::parse(&result), None);
        call.call = format!("1.{at}");
        linter.call(call, true);
    }
    linter.finish(&mut report);
    let grave =
        report.findings.iter().filter(|found| found.severity > Severity::Note && !found.calls.is_empty());
    grave.map(|found| (found.rule, found.severity)).collect()
}

fn has(rule: &str, steps: &[Step]) -> bool {
    found("", steps).iter().any(|(found, _)| *found == rule)
}

#[test]
fn a_crash_is_told_from_a_rejection() {
    let crashes =
        |message| has("server-crash", &[("book_seat", json!({"row": "TypeError: x"}), failure(message))]);
    for message in [
        "Error executing tool book_seat",
        "An error occurred invoking 'book_seat'.",
        "Error calling tool 'book_seat': 'price'",
        "unsupported operand type(s) for +: 'int' and 'str'",
        "can't concat str to bytes",
        "seats.map is not a function",
        "Cannot invoke \"Seat.price()\" because \"seat\" is null",
        "runtime error: invalid memory address or nil pointer dereference",
        "Request failed with status code 500",
        "Error: oops\n    at book (/app/seats.js:4:11)",
    ] {
        assert!(crashes(message), "{message}");
    }
    for message in [
        "Error executing tool book_seat: the row is full",
        "Row index 9 is out of range; the hall has 4",
        "A booking has at most 500 seats",
        "No row is called TypeError: x",
        "TypeError: row must be a number",
        "Internal error: the box office timed out",
    ] {
        assert!(!crashes(message), "{message}");
    }
    let own_fault = failure("Cannot read properties of null (reading 'click')");
    assert!(!has("server-crash", &[("evaluate", json!({"script": "menu.click()"}), own_fault)]));
}

#[test]
fn an_empty_shape_is_a_warning_only_from_a_lookup() {
    let is_empty = |name, answer| has("empty-result", &[(name, json!({"row": "F"}), text(answer))]);
    for answer in [
        "{}",
        "undefined",
        "Row F:\n",
        "| seat | price |\n|---|---|",
        "<row></row>",
        r#"{"ok": true, "row": "F", "data": {"seat": null}}"#,
    ] {
        assert!(is_empty("get_seat", answer), "{answer}");
        assert!(!is_empty("get_seats", answer) && !is_empty("free_seat", answer), "{answer}");
    }
    for answer in
        ["false", "#0f0", "# No such seat", r#"{"bookings": []}"#, r#"{"status": "held", "by": null}"#]
    {
        assert!(!is_empty("get_seat", answer), "{answer}");
    }
}

#[test]
fn a_field_is_lost_only_if_nothing_asked_for_that() {
    let is_lost = |created: Value, between: &[Step], read: Value| {
        let create = ("create_show", json!({"title": "A", "hall": "north"}), created);
        let update = ("set_show_title", json!({"show_id": 7, "title": "B"}), text("Saved."));
        let get = ("get_show", json!({"id": 7}), read);
        has("update-lost-field", &[&[create, update], between, &[get]].concat())
    };
    let whole = || text(json!({"id": 7, "title": "A", "hall": "north"}));
    let wiped = || text(json!({"id": 7, "title": "B", "hall": null}));
    let without = || text(json!({"id": 7, "title": "B"}));
    assert!(is_lost(whole(), &[], without()));
    assert!(is_lost(text(json!({"show_id": 7})), &[], wiped()));
    assert!(is_lost(text("Made show 7."), &[], text("Title: B\nHall: none")));
    assert!(is_lost(whole(), &[("update_show", json!({"id": 7, "price": 3}), text("Saved."))], wiped()));

    assert!(!is_lost(text(json!({"id": 7})), &[], without()), "no read has ever shown it");
    for asked in [
        ("update_show", json!({"id": 7, "clear_hall": true}), text("Saved.")),
        ("unassign_hall", json!({"show_id": 7}), text("Done.")),
        ("delete_hall", json!({"hall_id": "north"}), text("Done.")),
    ] {
        assert!(!is_lost(whole(), std::slice::from_ref(&asked), wiped()), "{}", asked.0);
    }
}

#[test]
fn each_client_has_its_own_limit_on_a_result() {
    let padded = |length: usize| [("get_seat", json!({}), text(format!("x{}", " ".repeat(length - 1))))];
    let (error, warning) =
        ([("result-oversized", Severity::Error)], [("result-oversized", Severity::Warning)]);
    assert_eq!(found("claude-code", &padded(50_000)), []);
    assert_eq!(found("claude-code", &padded(50_001)), error);
    assert_eq!(found("gemini-cli-mcp-client", &padded(40_001)), error);
    assert_eq!(found("codex-mcp-client", &padded(50_001)), []);
    assert_eq!(found("unknown", &padded(40_001)), warning);
}

#[test]
fn an_argument_that_the_client_adds_is_nobodys_fault() {
    for result in [
        text("F4"),
        failure("Invalid arguments"),
        failure("get_seat() got an unexpected keyword argument 'wait_for_previous'"),
    ] {
        let steps = [("get_seat", json!({"row": "F", "wait_for_previous": true}), result)];
        assert_eq!(found("gemini-cli-mcp-client", &steps), []);
        assert_ne!(found("claude-code", &steps), []);
    }
}

#[test]
fn null_counts_only_in_a_field_that_the_protocol_defines() {
    let has_null = |result| has("null-field", &[("get_seat", json!({}), result)]);
    assert!(has_null(
        json!({"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "F", "mimeType": null}}]})
    ));
    assert!(has_null(json!({"content": [], "structuredContent": null})));
    assert!(!has_null(json!({"content": [], "structuredContent": null, "resultType": "complete"})));
    assert!(!has_null(
        json!({"content": [{"type": "text", "text": "F", "mimeType": null, "_meta": {"a": null}}]})
    ));
}
