use std::cell::RefCell;

use onrecord_guard::ledger::Right;
use onrecord_guard::{Action, Policy};
use onrecord_wire::Json;
use serde_json::json;

use crate::{Desk, action_of, failed, http, said};

fn desk(rules: &str) -> Desk {
    Desk::new(&format!("version = 1\n{rules}"))
}

#[test]
fn every_shipped_policy_parses_and_names_its_cascades() {
    for (name, text) in Policy::SHIPPED {
        Desk::new(text);
        assert!(text.contains("Known cascades"), "{name}");
    }
}

#[test]
fn a_mistake_is_shown_with_its_line_and_a_way_out() {
    for (line, words) in [
        ("requirs = []", "did you mean `requires`?"),
        ("requires = ['a/{arg.id}']", "did you mean `args`?"),
        ("requires = ['a/{args.id|lowr}']", "did you mean `lower`?"),
        ("requires = ['a/{args.id']", "a `}` is missing"),
        ("requires = ['a/{result.id}']", "no answer yet"),
        ("requires = ['a/{path.id}']", "Use one of `args`"),
        ("requires = ['$repo/a']", "[define] has no `repo`"),
        ("requires =\u{a0}[]", "U+00A0"),
        ("refuse = “no”", "U+201C"),
        ("requires = 3", "text in quotes"),
        ("grants = ['a/{args.name}']", "prove nothing"),
        ("grants = [\"a/{result.id or args.id}\"]", "prove nothing"),
        ("when.args.a = { matches = '(' }", "not a regular expression"),
        ("within = ['a']", "only widens"),
        ("probe = { tool = 'get' }", "for a rule with `grants`"),
        ("evidence = ['seen-absnt']", "did you mean `seen-absent`?"),
        ("request = 'GET /**/a/{b...}'", "one `**`"),
        ("requires = [", "unclosed"),
    ] {
        let error = Policy::parse("p.toml", &format!("version = 1\r\n[[rule]]\r\ntool = 't'\r\n{line}"))
            .unwrap_err()
            .to_string();
        assert!(error.starts_with("p.toml:4: ") && error.contains(words) && error.ends_with(line), "{error}");
    }
    assert!(Policy::parse("p", "version = 3").unwrap_err().to_string().contains("upgrade onrecord"));
    assert!(Policy::parse("p", "").unwrap_err().to_string().contains("version = 2"));
}

#[test]
fn one_tool_with_many_effects_is_told_apart_by_its_arguments() {
    let desk = desk(
        r#"
        [[rule]]
        tool = "write"
        when.args.method = "delete"
        releases = ["page/{args.id}"]
        [[rule]]
        tool = "write"
        when = { "args.method" = ["create", "copy"], "args.id" = { present = false } }
        only = ["method", "title"]
        grants = ['''page/{text|match('^Made page (\d+)')}''']
        "#,
    );
    for (arguments, verdict) in [
        (json!({"method": "create"}), "ok"),
        (json!({"method": "create", "into": 1}), "no-rule"),
        (json!({"method": "create", "wait_for_previous": true}), "ok"),
        (json!({"method": "create", "wait_for_previous": "page 1"}), "no-rule"),
        (json!({"method": "create", "id": 1}), "no-rule"),
        (json!({"method": "Delete", "id": 1}), "ambiguous"),
        (json!({"method": ["delete"], "id": 1}), "ambiguous"),
        (json!({"method": "delete", "id": 1}), "not-owned"),
        (json!({"method": "delete", "id": "7"}), "ok"),
    ] {
        assert_eq!(desk.call("a", "write", arguments.clone(), &said("Made page 7")), verdict, "{arguments}");
    }
}

#[test]
fn a_failure_that_looks_like_success_grants_and_releases_nothing() {
    let desk = desk(
        r#"
        [[rule]]
        tool = "setnx"
        success.text = "OK"
        grants = ["key/{args.key}"]
        [[rule]]
        tool = "del"
        success.text = { matches = '^Deleted' }
        releases = ["key/{args.keys|split(',')}"]
        "#,
    );
    for (key, answer) in [("a", "OK"), ("b", "OK"), ("c", "OK"), ("theirs", "Error: exists")] {
        desk.call("a", "setnx", json!({"key": key}), &said(answer));
    }
    assert_eq!(desk.call("a", "del", json!({"keys": "a,theirs"}), &said("Deleted")), "not-owned");
    desk.call("a", "del", json!({"keys": "a"}), &said("Error: busy"));
    assert_eq!(desk.owned(), ["key/a", "key/b", "key/c"]);
    desk.call("a", "del", json!({"keys": "a,b"}), &failed("b is busy"));
    assert_eq!(desk.owned(), ["key/c"], "half of a failed batch may be gone");
    desk.call("a", "del", json!({"keys": "c"}), &failed("the backend timed out"));
    assert!(desk.owned().is_empty(), "a timeout is no definite failure");
}

#[test]
fn a_container_covers_only_where_the_rule_says_and_never_what_is_anothers() {
    let desk = desk(
        r#"
        [[rule]]
        tool = "create"
        grants = ["db/{result.path|segments}"]
        aliases = ["oid/{result.oid}"]
        [[rule]]
        tool = "strict"
        requires = ["db/{args.db}/{args.table}"]
        [[rule]]
        tool = "inherit"
        requires = ["db/{args.db}/{args.table}"]
        within = ["db/{args.db}"]
        [[rule]]
        tool = "drop"
        releases = ["db/{args.path|segments}"]
        [[rule]]
        tool = "drop_by_oid"
        releases = ["oid/{args.oid}"]
        "#,
    );
    desk.call("a", "create", json!({}), &said(json!({"path": "d", "oid": 1})));
    desk.call("b", "create", json!({}), &said(json!({"path": "d/theirs", "oid": 2})));
    let change = |tool, table| desk.call("a", tool, json!({"db": "d", "table": table}), &said(""));
    assert_eq!(
        [change("strict", "t"), change("inherit", "t"), change("inherit", "theirs")],
        ["not-owned", "ok", "not-owned"]
    );
    assert_eq!(desk.call("a", "drop", json!({"path": "d"}), &said("")), "not-owned");
    assert_eq!(
        desk.call("a", "drop_by_oid", json!({"oid": 1}), &said("")),
        "not-owned",
        "an alias is no way round"
    );
    assert_eq!(desk.call("b", "drop_by_oid", json!({"oid": 2}), &said("")), "ok");
    assert_eq!(desk.call("a", "drop", json!({"path": "d"}), &said("")), "ok");
    assert!(desk.owned().is_empty());
}

#[test]
fn a_refusal_names_its_rule_and_what_the_agent_may_do() {
    let desk = Desk::new(Policy::shipped("memory").unwrap());
    desk.call(
        "a",
        "create_entities",
        json!({"entities": [{"name": "x"}, {"name": "old"}]}),
        &said(json!([{"name": "x"}])),
    );
    let refusal = |tool, arguments| {
        desk.begin("a", &Action::of_tool(tool, Json::parse(arguments)), |_| said("")).unwrap_err()
    };
    let not_owned = refusal("delete_entities", r#"{"entityNames":["old"]}"#);
    assert!(
        not_owned.reason.contains("entity/old, which is not on record as yours")
            && not_owned.reason.ends_with("Yours: entity/x.")
    );
    assert!(not_owned.note.unwrap().contains("test:"));
    assert!(refusal("wipe", "{}").note.unwrap().ends_with("[[rule]]\ntool = \"wipe\""));

    let create =
        Action::of_tool("create_entities", Json::parse(r#"{"entities":[{"name":"t-1"},{"name":"2"}]}"#));
    let plan = desk.policy.plan(&create, &|text| text.into()).unwrap().unwrap();
    assert!(plan.check_prefix("t-").unwrap_err().reason.contains("call it `t-2`"));
}

#[test]
fn wildcards_stand_anywhere_in_a_path() {
    let desk = Desk::new(
        r#"
        version = 2
        [[rule]]
        request = "POST /files/{file...}/checkpoints/{id}.json"
        requires = ["file/{path.file|segments}/{path.id}"]
        [[rule]]
        request = "POST /**/search/**"
        "#,
    );
    desk.lend("file/a/checkpoints/7", "a", Right::Lent);
    for (path, verdict) in [
        ("/files/a/checkpoints/checkpoints/7.json", "ok"),
        ("/files/a/checkpoints/7.json", "not-owned"),
        ("/files/a/checkpoints/7.JSON", "ambiguous"),
        ("/files/checkpoints/7.json", "no-rule"),
        ("/search", "ok"),
        ("/a/b/search/c", "ok"),
    ] {
        assert_eq!(desk.request("a", &format!("POST {path}"), "", &said("")), verdict, "{path}");
    }
}

#[test]
fn keys_are_found_in_xml_and_in_a_body_that_is_a_list() {
    let desk = desk(
        r#"
        [[rule]]
        request = "POST /xml"
        requires = ["key/{body.Delete.Object[*].Key}"]
        [[rule]]
        request = "POST /list"
        only = ["id"]
        requires = ["key/{body.id}"]
        "#,
    );
    desk.lend("key/a&b", "a", Right::Lent);
    let xml = |keys: &[&str]| {
        let objects: String = keys.iter().map(|key| format!("<Object><Key>{key}</Key></Object>")).collect();
        desk.request(
            "a",
            "POST /xml\nContent-Type: text/xml",
            &format!("<Delete xmlns='x'>{objects}</Delete>"),
            &said(""),
        )
    };
    let deep = "<a>".repeat(100_000);
    assert_eq!(
        [xml(&["a&amp;b"]), xml(&["a&amp;b", "theirs"]), xml(&["a&amp;b</Key><Key>theirs"]), xml(&[&deep])],
        ["ok", "not-owned", "ambiguous", "ambiguous"]
    );
    let lists = [r#"[{"id":"a&b"}]"#, r#"[{"id":"a&b"},{"id":2}]"#, r#"[{"id":"a&b","all":true}]"#];
    assert_eq!(
        lists.map(|body| desk.request("a", "POST /list", body, &said(""))),
        ["ok", "not-owned", "no-rule"]
    );
}

#[test]
fn a_write_creates_what_is_absent_and_changes_what_is_within_ones_own() {
    let rules = r#"
        [[rule]]
        request = "PUT /{bucket}/{key...}"
        grants = ["object/{path.bucket}/{path.key}"]
        probe = { request = "GET /{path.bucket}/{path.key}" }
        within = ["object/{path.bucket}"]
    "#;
    for (version, probes, name) in
        [(1, &["GET /theirs/a/b", "GET /theirs/a/b/"][..], "a%2Fb"), (2, &["GET /theirs/a/b/"], "a%2Fb%2F")]
    {
        let (desk, looks) = (Desk::new(&format!("version = {version}\n{rules}")), RefCell::new(Vec::new()));
        desk.lend("object/mine", "a", Right::Lent);
        let put = |path: &str, status| {
            let look =
                |request: &str| (looks.borrow_mut().push(request.to_owned()), http(status, json!({}))).1;
            desk.act("a", action_of(&format!("PUT {path}"), ""), look, &http(200, json!({})))
        };
        assert_eq!(
            (put("/theirs/a/b/", 404), looks.take()),
            ("ok", Vec::from_iter(probes.iter().map(|probe| probe.to_string())))
        );
        assert_eq!(
            [put("/mine/old", 200), put("/theirs/old", 200), put("/mine/odd", 500)],
            ["ok", "not-owned", "not-owned"]
        );
        assert_eq!(
            (desk.owned(), desk.leftovers()),
            (vec!["object/mine".into(), format!("object/theirs/{name}")], 0)
        );
    }
}
