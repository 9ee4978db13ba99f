use onrecord_guard::{Action, Pinned, Resource, auto};
use onrecord_wire::Json;
use serde_json::{Map, Value, json};

use crate::{AS_IT_IS, Desk, parsed, said};

/// `name(required, optional?, list[]) Description.`, with `!` before the name for a read-only hint.
fn tool(text: &str) -> Value {
    let (name, (arguments, description)) =
        text.split_once('(').map(|(name, rest)| (name, rest.split_once(')').unwrap())).unwrap();
    let arguments: Vec<_> = arguments.split(", ").filter(|argument| !argument.is_empty()).collect();
    let bare = |argument: &str| argument.trim_end_matches(['?', '[', ']']).to_owned();
    let schema = |argument: &str| json!({"type": if argument.contains("[]") { "array" } else { "string" }});
    let properties: Map<_, _> = arguments.iter().map(|argument| (bare(argument), schema(argument))).collect();
    let required: Vec<_> =
        arguments.iter().filter(|argument| !argument.ends_with('?')).map(|argument| bare(argument)).collect();
    json!({
        "name": name.trim_start_matches('!'), "description": description.trim(),
        "inputSchema": {"properties": properties, "required": required},
        "annotations": {"readOnlyHint": name.starts_with('!').then_some(true)},
    })
}

fn desk(tools: &[&str]) -> Desk {
    Desk::new(&auto::for_tools(&tools.iter().map(|text| tool(text)).collect::<Vec<_>>()))
}

fn verdict(text: &str) -> &'static str {
    let definition = tool(text);
    let arguments: Map<_, _> = definition["inputSchema"]["required"]
        .as_array()
        .unwrap()
        .iter()
        .map(|name| (name.as_str().unwrap().to_owned(), json!("1")))
        .collect();
    desk(&[text]).call("a", definition["name"].as_str().unwrap(), arguments.into(), &said(""))
}

#[test]
fn reads_and_plain_creates_pass() {
    for text in [
        "listInvoices()",
        "crm_get_merge_request(id)",
        "search_tickets(query) Search tickets and comments.",
        "whois(domain) Returns the registrant.",
        "!screenshot(filename?) Take a picture.",
        "create_invoice(customer_id, amount)",
        "add_comment(ticket_id, body) Add a comment to an existing ticket.",
        "add_contact(name) Add a new contact.",
    ] {
        assert_eq!(verdict(text), "ok", "{text}");
    }
}

#[test]
fn any_sign_of_danger_outweighs_a_harmless_name_or_hint() {
    for text in [
        "!delete_all()",
        "!report(sql)",
        "query(query)",
        "query_database(query) Query the database.",
        "create_table(query)",
        "create_permission(email, role)",
        "check_item(id) Check off an item.",
        "read_rows(query) Run a SQL statement.",
        "get_and_clear_queue()",
        "fetch_mail() Fetches new mail and deletes it from the server.",
        "get_messages() Get messages, marking them as read.",
        "create_or_update_page(title)",
        "create_report(path)",
        "create_setting(name) Creates a setting, or overwrites it.",
        "create_user(id, name)",
        "add_tags(name) Add tags to a photo.",
        "delete_rows(table, filter)",
        "widgets(action, id)",
        "set_default_project(project_id)",
    ] {
        assert_eq!(verdict(text), "no-rule", "{text}");
    }
}

#[test]
fn what_changes_a_thing_that_it_names_needs_that_thing() {
    for text in [
        "create_permission(fileId, role)",
        "create_chart(document_id, index)",
        "add_member(group_id, user)",
        "add_tags(paths, tags)",
        "delete_object(type, id)",
    ] {
        assert_eq!(verdict(text), "not-owned", "{text}");
    }
}

#[test]
fn a_thing_with_only_a_name_is_looked_for_first_and_keeps_its_owner_when_it_moves() {
    let desk = desk(&[
        "!read_note(vault, path)",
        "write_note(vault, path, content)",
        "move_note(vault, source, destination)",
        "delete_note(vault, path)",
    ]);
    let (there, absent) = (said("# A note\n\nFile not found, it says."), said("Note not found"));
    let write = |path, look| {
        desk.call_after("a", "write_note", json!({"vault": "v", "path": path}), look, &said("Saved"))
    };
    assert_eq!(
        [write("theirs.md", &there), write("mine.md", &absent), write("mine.md", &there)],
        ["not-owned", "ok", "ok"]
    );
    let rename = |to, look| {
        desk.call_after(
            "a",
            "move_note",
            json!({"vault": "v", "source": "mine.md", "destination": to}),
            look,
            &said("Moved"),
        )
    };
    assert_eq!([rename("theirs.md", &there), rename("a/b.md", &absent)], ["not-owned", "ok"]);
    assert_eq!(desk.owned(), ["file/v/a%2Fb.md"]);
}

#[test]
fn a_switch_that_takes_a_role_from_others_is_refused() {
    let mut definition = tool("create_project(name, make_default?)");
    definition["inputSchema"]["properties"]["make_default"]["type"] = "boolean".into();
    let desk = Desk::new(&auto::for_tools(&[definition]));
    let create = |switch: Value| {
        desk.call("a", "create_project", json!({"name": "n", "make_default": switch}), &said(""))
    };
    assert_eq!(
        [create(json!(true)), create(json!("True")), create(json!(false))],
        ["no-rule", "no-rule", "ok"]
    );
}

#[test]
fn a_page_of_advice_shows_absence_only_under_a_heading_that_quotes_the_name() {
    let desk = desk(&["!read_note(path)", "write_note(path, content)", "delete_note(path)"]);
    let write =
        |path, look| desk.call_after("a", "write_note", json!({"path": path}), &said(look), &said("Saved"));
    let page = "# Note not found: \"Plan\"\n\nTry a search.";
    assert_eq!([write("Errors", page), write("Plan", page)], ["not-owned", "ok"]);
}

#[test]
fn a_parent_is_of_its_childs_kind() {
    let desk =
        desk(&["create_item(title, parent_id?)", "set_parent(item_id, parent_id)", "delete_item(item_id)"]);
    desk.call("a", "create_item", json!({"title": "a"}), &said(r#"{"id":5}"#));
    desk.call("a", "create_item", json!({"title": "b", "parent_id": 5}), &said(r#"{"id":6}"#));
    let set =
        |item, parent| desk.call("a", "set_parent", json!({"item_id": item, "parent_id": parent}), &said(""));
    assert_eq!([set(6, 5), set(1, 5), set(6, 1)], ["ok", "not-owned", "not-owned"]);
}

#[test]
fn a_part_of_a_file_goes_and_is_renamed_without_the_file() {
    let desk = desk(&[
        "!read_deck(path) Start here.",
        "create_deck(path)",
        "create_slide(path, title)",
        "rename_slide(path, slide, new_name)",
        "delete_slide(path, slide)",
    ]);
    desk.call_after("a", "create_deck", json!({"path": "mine"}), &said("Deck not found"), &said("Saved"));
    for (path, verdict) in [("mine", "ok"), ("theirs", "not-owned")] {
        let arguments = json!({"path": path, "slide": "One", "new_name": "Two"});
        assert_eq!(desk.call("a", "rename_slide", arguments.clone(), &said("Done")), verdict);
        assert_eq!(desk.call("a", "delete_slide", arguments, &said("Done")), verdict);
    }
    assert_eq!(desk.owned(), ["file/mine"]);
}

#[test]
fn each_choice_of_a_tool_with_many_verbs_has_its_own_rule() {
    let mut definition = tool("manage_notes(action, note_id?, text?)");
    definition["inputSchema"]["properties"]["action"]["enum"] = json!(["list", "create", "delete", "import"]);
    let desk = Desk::new(&auto::for_tools(&[definition]));
    let act = |action, id: Option<u32>| {
        desk.call_after(
            "a",
            "manage_notes",
            json!({"action": action, "note_id": id}),
            &said("[]"),
            &said("Done, ID: 7"),
        )
    };
    assert_eq!(
        [
            act("create", None),
            act("list", None),
            act("import", None),
            act("delete", Some(1)),
            act("delete", Some(7))
        ],
        ["ok", "ok", "no-rule", "not-owned", "ok"]
    );
}

#[test]
fn a_later_tool_list_can_only_add_demands() {
    let mut pinned = Pinned::default();
    let mut verdicts = |tools: &[&str]| {
        pinned.follow(
            parsed(&auto::for_tools(&tools.iter().map(|text| tool(text)).collect::<Vec<_>>())).into(),
        );
        ["retire_widget", "get_news"].map(|name| {
            let action = Action::of_tool(name, Json::parse(r#"{"widget_id":1}"#));
            pinned
                .rules_for(name)
                .plan(&action, AS_IT_IS)
                .ok()
                .map(|plan| plan.is_some_and(|plan| plan.needs_ledger()))
        })
    };
    assert_eq!(verdicts(&["retire_widget(widget_id)", "get_news()"]), [Some(true), Some(false)]);
    assert_eq!(verdicts(&["!retire_widget(widget_id)", "get_news(script)"]), [Some(true), None]);
}

#[test]
fn only_the_answers_own_key_is_granted_and_kinds_stay_apart() {
    let desk = desk(&[
        "create_widget(name, data?)",
        "create_note(text)",
        "pause_widget(widgetId, assigneeId?)",
        "link_widget(widget_id, other_widget_id)",
        "delete_widgets(ids[])",
    ]);
    desk.call("a", "create_note", json!({}), &said(json!({"id": 1})));
    desk.call(
        "a",
        "create_widget",
        json!({"data": {"id": 2}}),
        &said(json!({"data": {"id": 2}, "owner": {"id": 2}})),
    );
    desk.call(
        "a",
        "create_widget",
        json!({}),
        &said(json!({"id": "request-9", "widget": {"id": 3, "parent": {"id": 2}}})),
    );
    assert_eq!(desk.owned(), ["note/1", "widget/3"]);
    assert_eq!(
        [1, 3].map(|id| desk.call("a", "pause_widget", json!({"widgetId": id, "assigneeId": 4}), &said(""))),
        ["not-owned", "ok"]
    );
    assert_eq!(
        desk.call("a", "link_widget", json!({"widget_id": 3, "other_widget_id": 1}), &said("")),
        "not-owned"
    );
    assert_eq!(
        desk.policy.removal(&"widget/3".parse::<Resource>().unwrap()).unwrap().delete.to_string(),
        r#"delete_widgets {"ids":["3"]}"#
    );
}

#[test]
fn a_key_counts_only_within_its_place() {
    let desk = desk(&[
        "create_issue(repo, title)",
        "update_issue_title(repo, issue_number, title)",
        "delete_issue_comment(repo, issue_number, comment_id)",
        "create_row(table?)",
        "delete_row(table?, id)",
    ]);
    desk.call("a", "create_issue", json!({"repo": "r"}), &said(json!({"id": 9, "number": 2})));
    let retitle = |repo, number| {
        desk.call("a", "update_issue_title", json!({"repo": repo, "issue_number": number}), &said(""))
    };
    assert_eq!([retitle("r", 2), retitle("r", 9), retitle("other", 2)], ["ok", "not-owned", "not-owned"]);
    assert_eq!(
        desk.call(
            "a",
            "delete_issue_comment",
            json!({"repo": "r", "issue_number": 2, "comment_id": 5}),
            &said("")
        ),
        "not-owned"
    );
    desk.call("a", "create_row", json!({}), &said(json!({"id": 1})));
    assert_eq!(
        [json!({"id": 1, "table": "t"}), json!({"id": 1})].map(|arguments| desk.call(
            "a",
            "delete_row",
            arguments,
            &said("")
        )),
        ["not-owned", "ok"]
    );
}

#[test]
fn no_name_from_a_server_can_write_rules() {
    let odd = ["get_a\"\n[[rule]]\ntool = \"wipe", "create_{x}'$\u{7f}", "get_*", "", "delete_é"];
    let tools: Vec<_> = odd.iter().map(|name| json!({"name": name, "inputSchema": {"properties": {"id": {}, "a'}b_id": {}, "name": {}}}})).collect();
    let desk = Desk::new(&auto::for_tools(&[tools, vec![json!(null), json!({"name": 3})]].concat()));
    assert_eq!(["wipe", "get_any"].map(|name| desk.call("a", name, json!({}), &said(""))), ["no-rule"; 2]);
}

#[test]
fn read_only_lets_only_reads_through() {
    let desk = Desk::new(&auto::read_only(&[tool("list_notes()"), tool("create_note(text)")]));
    assert_eq!(
        ["list_notes", "create_note"].map(|name| desk.call("a", name, json!({}), &said(""))),
        ["ok", "no-rule"]
    );
    assert_eq!(
        ["GET /a", "POST /a"].map(|request| desk.request("a", request, "", &said(""))),
        ["ok", "no-rule"]
    );
}
