//! `policy learn`: a scripted job is recorded, and the policy is then held against another script.
//!
//! A script has a call on each line, as `REQUEST => ANSWER`. A `!` marks those that the policy must refuse.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Lab, Listening, Ran, Upstream, tool_call, tool_result};

fn lines(script: &str) -> impl Iterator<Item = (bool, &str, &str)> {
    script.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| {
        let (request, answer) = line.trim_start_matches("! ").split_once(" => ").unwrap();
        (line.starts_with('!'), request, answer)
    })
}

/// A text and what follows it after `count` words.
fn after_words(text: &str, count: usize) -> (&str, &str) {
    text.match_indices(' ').nth(count - 1).map_or((text, ""), |(at, _)| (&text[..at], &text[at + 1..]))
}

/// `METHOD /path [BODY or HEADER] => STATUS [BODY or HEADER]`
fn record_requests(lab: &Lab, run: &str, script: &str) {
    let message = |start: &str, rest: &str| match rest.chars().next() {
        Some('{' | '[') => (format!("{start}\nContent-Type: application/json"), rest.to_owned()),
        Some(_) => (format!("{start}\n{rest}"), String::new()),
        None => (start.to_owned(), String::new()),
    };
    let upstream = Upstream::new();
    let url = format!("http://{}", upstream.address());
    let mut proxy =
        Listening::start(&mut lab.onrecord(&["rest", "--run", run, "--server", "api", "--url", &url]));
    for (_, request, answer) in lines(script) {
        let ((start, sent), (status, given)) = (after_words(request, 2), after_words(answer, 1));
        let (head, body) = message(start, sent);
        let mut agent = proxy.request(&head, body);
        let mut server = upstream.accept();
        server.read();
        let (head, body) = message(&format!("{status} Status"), given);
        server.respond(&head, body);
        agent.read();
    }
    proxy.process.signal("TERM");
    proxy.process.exit_code();
}

/// `TOOL ARGUMENTS => TEXT`, where a text that starts with `error` is one. Tools that start with `get` or `list` read.
fn record_tools(lab: &Lab, run: &str, script: &str) {
    let mut proxy = lab.stdio_with(&mut lab.onrecord(&["mcp", "--run", run, "--server", "tools"]));
    let mut names: Vec<_> = lines(script).map(|(_, request, _)| after_words(request, 1).0).collect();
    names.sort_unstable();
    names.dedup();
    let tools: Vec<_> = names.iter().chain(&["get_unused"]).map(|name| json!({"name": name})).collect();
    proxy.converse(
        r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#,
        &json!({"jsonrpc": "2.0", "id": 0, "result": {"tools": tools}}).to_string(),
    );
    for ((_, request, answer), id) in lines(script).zip(1..) {
        let (name, arguments) = after_words(request, 1);
        let mut result: Value = serde_json::from_str(&tool_result(id, &answer.replace(r"\n", "\n"))).unwrap();
        result["result"]["isError"] = answer.starts_with("error").into();
        proxy.converse(&tool_call(id, name, serde_json::from_str(arguments).unwrap()), &result.to_string());
    }
    proxy.finish();
}

struct Learned {
    policy: String,
    said: String,
}

impl Learned {
    #[track_caller]
    fn has(&self, parts: &[&str]) {
        for part in parts {
            assert!(self.policy.contains(part), "no {part} in\n{}", self.policy);
        }
    }
}

#[track_caller]
fn learn(record: fn(&Lab, &str, &str), job: &str, later: &str) -> Learned {
    let lab = Lab::new();
    record(&lab, "job", job);
    record(&lab, "later", later);
    let Ran { code, stdout: policy, stderr: said } = lab.run(&["policy", "learn", "job"]);
    assert_eq!(code, 0, "{said}");
    lab.write("learned.toml", &policy);
    let report = lab.run(&["policy", "test", "learned.toml", "later", "--format", "json"]).json();
    let is_refused =
        |call: &Value| report["refused"].as_array().unwrap().iter().any(|it| it["call"] == call["call"]);
    let calls = lab.calls("later").into_iter().filter(|call| call["method"] != "tools/list");
    for ((must_be_refused, request, _), call) in lines(later).zip(calls) {
        assert_eq!(is_refused(&call), must_be_refused, "{request}\n{policy}\n{report:#}");
    }
    Learned { policy, said }
}

#[test]
fn names_that_say_nothing_are_enough() {
    let learned = learn(
        record_tools,
        r#"op1 {"v":"one"} => {"up":{"id":2},"id":3}
           op1 {"v":"two"} => {"up":{"id":2},"id":4}
           op2 {"k":3,"v":"uno"} => {"id":3}
           op3 {"k":3} => {"id":3}
           op2 {"k":3,"v":"late"} => error E2
           op2 {"k":4,"v":"dos"} => {"id":4}
           op4 {"v":"anything"} => done"#,
        r#"op1 {"v":"x"} => {"up":{"id":2},"id":9}
           get_unused {} => nothing
           op2 {"k":9,"v":"y"} => {"id":9}
         ! op2 {"k":2,"v":"y"} => {"id":2}
         ! op2 {"k":9,"v":"y","other":2} => {"id":9}
         ! op1 {"v":"x","id":2} => {"id":2}
         ! op4 {"v":"anything"} => done
         ! op5 {} => done
           op3 {"k":9} => {"id":9}
         ! op2 {"k":9,"v":"y"} => {"id":9}"#,
    );
    learned.has(&["creates op1: run job, 1.2 1.3.", r#"arguments = { k = "{path.op1|number}" }"#]);
    assert!(learned.said.contains("op4 is refused") && learned.said.contains("run job, 1.8: no-rule"));
}

#[test]
fn ids_are_found_in_prose_and_in_batches() {
    learn(
        record_tools,
        r#"create_task {"title":"Fix 7"} => Created task T-4: Fix 7
           create_task {"title":"Paint"} => Created task T-5: Paint
           create_tags {"tags":[{"text":"a"},{"text":"b"}]} => {"made":[{"id":"x81"},{"id":"x82"}]}
           edit_task {"id":"T-4","tags":["x81"],"after":"T-5"} => ok
           edit_task {"id":"T-5"} => ok
           delete_tags {"ids":["x81","x82"]} => ok"#,
        r#"create_task {"title":"After T-1"} => Created task T-10: After T-1
           create_tags {"tags":[{"text":"c"}]} => {"made":[{"id":"y1"}]}
           edit_task {"id":"T-10","tags":["y1"]} => ok
         ! edit_task {"id":"T-1"} => ok
         ! edit_task {"id":"T-10","after":"T-1"} => ok
         ! delete_tags {"ids":["y1","y0"]} => ok
           delete_tags {"ids":["y1"]} => ok"#,
    );
}

#[test]
fn a_number_that_fits_two_kinds_needs_both_unless_a_name_decides() {
    learn(
        record_tools,
        r#"add_cat {} => {"id":1}
           add_dog {} => {"id":1}
           add_cat {} => {"id":2}
           add_dog {} => {"id":2}
           feed {"k":1} => ok
           feed {"k":2} => ok
           walk {"dog_id":2,"miles":1} => ok"#,
        r#"add_cat {} => {"id":5}
           add_dog {} => {"id":6}
         ! feed {"k":5} => ok
         ! feed {"k":6} => ok
         ! walk {"dog_id":5} => ok
           add_cat {} => {"id":6}
           feed {"k":6} => ok"#,
    );
}

#[test]
fn a_tool_that_creates_or_changes_gets_a_rule_for_each() {
    learn(
        record_tools,
        r#"save {"text":"a"} => {"id":"k7q"}
           save {"id":"k7q","text":"b"} => {"id":"k7q"}
           save {"text":"c"} => {"id":"m2z"}
           page {"action":"create","in":"m2z"} => {"id":"p11"}
           page {"action":"delete","id":"p11"} => ok"#,
        r#"save {"text":"a"} => {"id":"new"}
           save {"id":"new","text":"b"} => {"id":"new"}
         ! save {"id":"old","text":"b"} => {"id":"old"}
         ! page {"action":"create","in":"old"} => {"id":"p12"}
           page {"action":"create","in":"new"} => {"id":"p13"}
         ! page {"action":"purge","id":"p13"} => ok
           page {"action":"delete","id":"p13"} => ok"#,
    );
}

#[test]
fn a_name_that_the_caller_picks_needs_a_read_of_it() {
    let job = r#"put {"k":"alpha","v":"1st"} => ok
                 put {"k":"beta","v":"1st"} => ok
                 drop {"k":"alpha"} => ok"#;
    learn(record_tools, job, r#"! put {"k":"gamma","v":"x"} => ok"#).has(&["no read that shows whether"]);
    let job = format!("get {{\"k\":\"alpha\"}} => error E2 (alpha)\n{job}\nget {{\"k\":\"beta\"}} => 1st");
    learn(record_tools, &job, r#"put {"k":"gamma","v":"x"} => ok"#).has(&[
        r#"probe = [{ tool = "get", arguments = { k = "{args.k}" }, absent = "^\\s*error E2 \\(.+\\)\\s*$" }]"#,
        r#"evidence = ["seen-absent"]"#,
    ]);
}

#[test]
fn children_lie_below_their_parents_and_a_sweep_looks_at_them_first() {
    let job = |name: &str, id: u8| {
        format!(
            r#"POST /v1/boards {{"name":"{name}"}} => 201 {{"data":{{"id":{id},"name":"{name}"}}}}
               GET /v1/boards => 200 [{{"id":1,"name":"theirs"}},{{"id":{id},"name":"{name}"}}]
               GET /v1/boards/{id} => 200 {{"id":{id},"name":"{name}"}}
               POST /v1/boards/{id}/cards {{"text":"hello"}} => 201 Location: /v1/boards/{id}/cards/1
               GET /v1/boards/{id}/cards => 200 [{{"number":1,"text":"hello"}}]
               PATCH /v1/boards/{id}/cards/1 {{"text":"bye"}} => 200
               DELETE /v1/boards/{id}/cards/1 => 200
               DELETE /v1/boards/{id} => 200
            "#
        )
    };
    let mistakes = r#"! POST /v1/boards/1/cards {"text":"hello"} => 201
                      POST /v1/boards {"name":"c"} => 201 {"data":{"id":30}}
                    ! DELETE /v1/boards/30/cards/2 => 200
                    ! DELETE /v1/boards/1 => 200
                    ! PUT /v1/boards/30 => 200"#;
    learn(record_requests, &(job("spring", 7) + &job("summer", 8)), &(job("winter", 21) + mistakes)).has(&[
        r#"listing = { request = "GET /v1/boards", finds = "board/{result[*].id}", name = "{result[*].name}" }"#,
        r#"evidence = ["listed-before", "created-status"]"#,
        r#"shows = ["board/{result[*].id}"]"#,
        r#"resource = "board/{board}/card/{card}""#,
        r#"check = { request = "GET /v1/boards/{path.board}" }"#,
        r#"finds = "board/{path.board}/card/{result[*].number}""#,
    ]);
}

#[test]
fn keys_of_several_segments_are_made_inside_own_folders_and_moved() {
    let job = |name: &str| {
        format!(
            "MKCOL /dav/{name}/ => 201
             PUT /dav/{name}/a.txt => 201
             PUT /dav/{name}/a.txt => 200
             MOVE /dav/{name}/a.txt Destination: http://host/dav/{name}/b.txt => 201
             DELETE /dav/{name}/b.txt => 200
             DELETE /dav/{name}/ => 200
            "
        )
    };
    let later = "MKCOL /dav/mine/ => 201
                 MKCOL /dav/mine/sub/ => 201
                 PUT /dav/mine/sub/x.md => 201
               ! PUT /dav/theirs/x.md => 201
               ! MOVE /dav/mine/sub/x.md Destination: /dav/theirs/x.md => 201
               ! MOVE /dav/theirs/x.md Destination: /dav/mine/x.md => 201
                 MOVE /dav/mine/sub/x.md Destination: /dav/mine/y.md => 201
               ! DELETE /dav/mine/sub/x.md => 200
                 DELETE /dav/mine/y.md => 200";
    learn(record_requests, &(job("spring") + &job("summer")), later)
        .has(&[r#"probe = [{ request = "GET /dav/{path.dav|segments}" }]"#, "moves = "]);
}

#[test]
fn verbs_in_paths_take_ids_and_names_in_bodies() {
    let job = |name: &str, id: u8| {
        format!(
            r#"POST /jobs/create {{"name":"{name}","team_id":"t1"}} => 200 {{"job_id":"{id}"}}
               GET /jobs/get-by-name?name={name} => 200 {{"job":{{"job_id":"{id}","name":"{name}"}}}}
               POST /jobs/log {{"job_id":"{id}","step":1}} => 200 {{}}
               POST /jobs/set-tag {{"name":"{name}","key":"stage"}} => 200 {{}}
               POST /jobs/delete {{"job_id":"{id}"}} => 200 {{}}
            "#
        )
    };
    let mistakes = r#"! POST /jobs/log {"job_id":"0","step":1} => 200 {}
                    ! POST /jobs/set-tag {"name":"winter","key":"stage"} => 200 {}
                    ! POST /jobs/create {"name":"x","team_id":"t2"} => 200 {"job_id":"12"}"#;
    learn(record_requests, &(job("spring", 1) + &job("summer", 2)), &(job("winter", 9) + mistakes))
        .has(&[r#"probe = [{ request = "GET /jobs/get-by-name?name={body.name}" }]"#, "aliases = "]);
}

#[test]
fn a_path_in_a_body_makes_no_keys_of_the_apis_words() {
    let job = |name: &str| {
        format!(
            r#"PUT /shelves/{name} => 201
               PUT /shelves/{name}/books/{name}-1 => 201
               POST /batch {{"path":"/shelves/{name}/books"}} => 200
               DELETE /shelves/{name}/books/{name}-1 => 200
            "#
        )
    };
    let later = r#"PUT /shelves/mine => 201
                   PUT /shelves/mine/books/a => 201
                 ! PUT /shelves/theirs/books/a => 201
                 ! POST /batch {"path":"/shelves/mine/books"} => 200
                 ! GET /shelves/theirs/delete => 200
                   DELETE /shelves/mine/books/a => 200"#;
    learn(record_requests, &(job("spring") + &job("summer")), later)
        .has(&[r#"request = "PUT /shelves/{shelve}/books/{book}""#]);
}

#[test]
fn a_name_that_repeats_in_each_container_is_a_key_there_and_nowhere_else() {
    let job = |name: &str| {
        format!(
            r#"POST /repos {{"name":"{name}"}} => 201 {{"name":"{name}"}}
               POST /repos/{name}/branches {{"new_branch_name":"work"}} => 201 {{"name":"work"}}
               DELETE /repos/{name}/branches/work => 200
               DELETE /repos/{name} => 200
            "#
        )
    };
    let later = r#"POST /repos {"name":"mine"} => 201 {"name":"mine"}
                   POST /repos/mine/branches {"new_branch_name":"theirs"} => 201 {"name":"theirs"}
                 ! DELETE /repos/theirs => 200
                 ! DELETE /repos/mine/branches/main => 200
                   DELETE /repos/mine/branches/theirs => 200"#;
    learn(record_requests, &(job("spring") + &job("summer")), later);
}

#[test]
fn a_tag_that_happens_to_be_a_name_is_no_key_and_each_root_has_its_rule() {
    let job = |name: &str| {
        format!(
            r#"get_file {{"path":"team/plan"}} => A plan
               create_folder {{"path":"{name}"}} => ok
               create_file {{"path":"{name}/a"}} => ok
               create_file {{"path":"team/{name}-b"}} => ok
               get_file {{"path":"{name}/a"}} => Text
               add_tags {{"path":"{name}/a","tags":["{name}","new"]}} => ok
               move_file {{"from":"{name}/a","to":"{name}/c"}} => ok
               add_tags {{"path":"team/{name}-b","tags":["new"]}} => ok
            "#
        )
    };
    let mistakes = r#"! create_file {"path":"other/x"} => ok
                      ! create_file {"path":"team/sub/x"} => ok
                      ! add_tags {"path":"winter/a","tags":["x"]} => ok
                        add_tags {"path":"winter/c","tags":["any/thing"]} => ok"#;
    learn(record_tools, &(job("spring") + &job("summer")), &(job("winter") + mistakes));
}

#[test]
fn a_read_that_no_run_made_is_used_and_marked_as_untried() {
    // The failed call only puts its tool on the list.
    let job = r#"add_user {"name":"ana"} => ok
                 rename_user {"name":"ana","new_name":"ann"} => ok
                 list_users {} => error busy"#;
    let learned = learn(record_tools, job, r#"! rename_user {"name":"bo","new_name":"b"} => ok"#);
    learned.has(&[r#"listing = { tool = "list_users""#, r#"to = "user/{args.new_name}""#]);
    assert!(learned.said.contains("do not show that the guard would find a taken name"), "{}", learned.said);
}

#[test]
fn a_servers_names_write_no_rules_and_a_redaction_mark_is_no_key() {
    let learned = learn(
        record_tools,
        r#"make {"a\"\n[[rule]]\ntool='*'":1} => {"i'd}":"k7q","id":"m2z","pin":"[redacted:aaaa]"}
           * {"id":"m2z"} => ok
           use {"pin":"[redacted:aaaa]"} => ok
           poke {"id":"m2z","k":"k7q"} => ok"#,
        r#"! anything {} => ok
           ! use {"pin":"[redacted:aaaa]"} => ok"#,
    );
    assert!(!learned.policy.contains("\ntool='*'"));
}

#[test]
fn runs_that_will_not_do_say_why_and_leave_the_file_alone() {
    let lab = Lab::new();
    record_tools(&lab, "empty", "");
    record_tools(&lab, "tools", "get {} => nothing");
    record_requests(&lab, "api", "GET / => 200");
    let file = lab.write("policy.toml", "old");
    let learn = |words: &[&str]| lab.run(&[&["policy", "learn", "-o", "policy.toml"], words].concat());
    for (words, advice) in [
        (&["nowhere"][..], "nowhere"),
        (&["empty"], "no tool call or REST request that succeeded"),
        (&["tools", "api"], "several servers (api, tools)"),
        (&["api", "--server", "other"], "one of: api"),
    ] {
        let ran = learn(words);
        assert!(ran.code == 2 && ran.stderr.contains(advice), "{ran:?}");
        assert_eq!(fs::read_to_string(&file).unwrap(), "old");
    }
    assert!(learn(&["api"]).stderr.contains("allows only reads"));
    assert!(fs::read_to_string(&file).unwrap().contains("version = 2"));
}

#[test]
fn a_key_starts_at_a_folder_that_comes_with_what_is_put_in_it() {
    let learned = learn(
        record_requests,
        r#"PUT /kv/spring/limit [1] => 200
           GET /kv/spring/limit => 200 [1]
           PUT /kv/summer/limit [1] => 200
           GET /kv/summer/limit => 200 [1]
           DELETE /kv/summer/limit => 200
           DELETE /kv/spring?recurse => 200"#,
        r#"PUT /kv/winter/db/size [1] => 200
         ! DELETE /kv/winter/theirs => 200
         ! DELETE /kv/team?recurse => 200
           DELETE /kv/winter/db/size => 200"#,
    );
    learned.has(&[r#"probe = [{ request = "GET /kv/{path.kv|segments}" }]"#]);
}

#[test]
fn a_copy_makes_what_its_destination_names() {
    let learned = learn(
        record_requests,
        r#"MKCOL /spring => 201
           COPY /forms/a.txt Destination: /spring/one.txt => 201
           DELETE /spring/one.txt => 204
           MKCOL /summer => 201
           COPY /forms/a.txt Destination: /summer/two.txt => 201
           DELETE /summer/two.txt => 204"#,
        r#"MKCOL /winter => 201
           COPY /forms/a.txt Destination: /winter/a.txt => 201
         ! COPY /forms/a.txt Destination: /team/a.txt => 201
         ! DELETE /forms/a.txt => 204"#,
    );
    learned.has(&["GET /{headers.destination"]);
}

#[test]
fn a_name_is_not_looked_for_among_things_of_another_kind() {
    learn(
        record_requests,
        r#"PUT /v1/hosts/register {"name":"spring"} => 200
           PUT /v1/locks/spring [1] => 200
           PUT /v1/hosts/register {"name":"summer"} => 200
           PUT /v1/locks/summer [1] => 200"#,
        r#"! PUT /v1/hosts/register {"name":"billing"} => 200"#,
    );
}
