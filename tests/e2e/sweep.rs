use serde_json::{Value, json};

use crate::guard::owned;
use crate::guard_http::{BOXES, pass, send};
use crate::support::{BINARY, Lab, Message, Ran, Upstream};

/// Runs a sweep, which must make exactly the requests of `script`.
fn sweep(lab: &Lab, upstream: &Upstream, flags: &[&str], script: &[(&str, &str, &str)]) -> (i32, Value) {
    let url = format!("http://{}", upstream.address());
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| {
            for (request, status, body) in script {
                let mut server = upstream.accept();
                assert_eq!(server.read().start(), *request);
                server.respond(status, body);
            }
        });
        lab.run(
            &[&["sweep", "--guard", "p.toml", "--rest", "--url", &url, "--format", "json"], flags].concat(),
        )
    });
    assert!(upstream.is_untouched());
    let rows = ran.json()["resources"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["resource"], row["outcome"]]))
        .collect();
    (ran.code, rows)
}

#[test]
fn a_sweep_lists_first_takes_children_first_and_spares_what_was_made_anew() {
    let lab = Lab::new();
    lab.write("p.toml", BOXES);
    let (proxy, upstream) = lab.listen("rest", "", &["--guard", "p.toml", "--tag", "suite=a"]);
    for name in ["anew", "stuck", "fine"] {
        pass(
            &proxy,
            &upstream,
            "POST /boxes",
            "201 Created",
            &json!({"name": name, "serial": 1}).to_string(),
        );
    }
    for name in ["anew", "fine"] {
        pass(&proxy, &upstream, &format!("POST /boxes/{name}/items"), "201 Created", r#"{"id":1}"#);
    }
    let (code, listed) = sweep(&lab, &upstream, &["--tag", "suite=a"], &[]);
    assert_eq!((code, listed.as_array().unwrap().len(), owned(&lab).len()), (0, 5, 5));

    let script = [
        ("GET /boxes/anew", "200 OK", r#"{"serial":2}"#),
        ("GET /boxes/stuck", "200 OK", r#"{"serial":1}"#),
        ("GET /boxes/fine", "200 OK", r#"{"serial":1}"#),
        ("DELETE /boxes/fine/items/1", "200 OK", ""),
        ("DELETE /boxes/fine", "200 OK", ""),
        ("DELETE /boxes/stuck", "409 Conflict", ""),
    ];
    let outcomes = json!([
        ["box/fine/item/1", "removed"],
        ["box/anew/item/1", "gone"],
        ["box/fine", "removed"],
        ["box/stuck", "left"],
        ["box/anew", "gone"]
    ]);
    assert_eq!(sweep(&lab, &upstream, &["--run", "r", "--yes"], &script), (1, outcomes));
    assert_eq!(owned(&lab), ["box/stuck"]);

    let script = [
        ("GET /boxes", "200 OK", r#"[{"name":"stray"},{"name":"stuck"},{"name":"other"}]"#),
        ("GET /boxes/stray", "200 OK", "{}"),
        ("DELETE /boxes/stray", "200 OK", ""),
    ];
    assert_eq!(
        sweep(&lab, &upstream, &["--prefix", "st", "--yes"], &script),
        (0, json!([["box/stray", "removed"]]))
    );
    let last = lab.run(&["calls", "--format", "json"]).json();
    assert_eq!(json!([last[2]["origin"], last[2]["method"]]), json!(["proxy", "DELETE"]));

    let url = format!("http://{}", upstream.address());
    let elsewhere =
        lab.run(&["sweep", "--run", "r", "--yes", "--url", &url, "--header", "X-Api-Key: another-account"]);
    assert!(
        elsewhere.code == 2 && elsewhere.stderr.contains("same command, directory, URL and credential"),
        "{elsewhere:?}"
    );
}

#[test]
fn a_policy_is_guessed_from_a_live_server_and_reads_back() {
    let lab = Lab::new();
    let guessed = lab.run(&["policy", "init", "--", BINARY, "demo-server"]);
    assert!(guessed.stdout.contains("# Deletes the widget that `widget_id` names."), "{guessed:?}");
    lab.write("p.toml", &guessed.stdout);
    assert_eq!(Ran::from(lab.onrecord(&["demo"]).output().unwrap()).code, 0);
    assert!(lab.run(&["policy", "test", "p.toml"]).stdout.ends_with("1 of 5 calls would be refused.\n"));
}

#[test]
fn a_sweep_leaves_what_was_lent_or_holds_anothers_work_and_names_an_unproved_create() {
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", "", &["--guard", "auto", "--owner", "ana"]);
    let api = |request: &Message| match (request.start(), request.text()) {
        ("GET /boxes", _) => ("200 OK", r#"{"items":[{"id":1}],"next":"2"}"#),
        ("POST /boxes", "{}") => ("201 Created", r#"{"id":7}"#),
        ("POST /boxes", "{ }") => ("201 Created", r#"{"id":8}"#),
        ("POST /boxes", _) => ("200 OK", r#"{"id":9}"#),
        ("GET /boxes/7", _) => ("200 OK", r#"{"id":7,"items":[{"id":40}]}"#),
        ("GET /boxes/8", _) => ("200 OK", r#"{"id":8,"items":[]}"#),
        ("DELETE /boxes/8", _) => ("200 OK", ""),
        (read, _) if read.starts_with("GET ") => ("404 Not Found", ""),
        (other, _) => panic!("the upstream got {other}"),
    };
    for body in ["{}", "{ }", "{  }"] {
        send(&proxy, &upstream, "POST /boxes\nContent-Type: application/json", body, api);
    }
    assert_eq!(lab.run(&["owned", "grant", "box/1", "--owner", "ana"]).code, 0);

    // Nothing says that this is a REST API but the ledger, and a handshake would fail the upstream's script.
    let url = format!("http://{}", upstream.address());
    let sweep =
        || upstream.serve_during(api, || lab.run(&["sweep", "--owner", "ana", "--yes", "--url", &url]));
    let Ran { code, stdout, .. } = sweep();
    assert_eq!((code, owned(&lab)), (1, vec!["box/7".into(), "box/1".into()]), "{stdout}");
    assert!(stdout.contains("left: it shows work") && !stdout.contains("box/1"), "{stdout}");
    lab.run(&["owned", "release", "box/7"]);
    assert!(sweep().stdout.contains("possible leftover of POST /boxes"));
}

#[test]
fn a_key_in_the_upstreams_path_stays_out_of_the_ledger_and_a_sweep_still_finds_its_way() {
    const BASE: &str = "/hooks/fake7Qz0Xk2Wv9Jb";
    let lab = Lab::new();
    let (proxy, upstream) = lab.listen("rest", BASE, &["--guard", "auto", "--owner", "ana"]);
    let api = |request: &Message| match &*request.start().replace(BASE, "/base") {
        "GET /base/boxes" => ("200 OK", "[]"),
        "POST /base/boxes" | "PUT /base/files/notes" => ("201 Created", r#"{"id":7}"#),
        "DELETE /base/boxes/7" | "DELETE /base/files/notes" => ("200 OK", ""),
        read if read.starts_with("GET /base") => ("404 Not Found", ""),
        other => panic!("the upstream got {other}"),
    };
    for head in ["POST /boxes", "PUT /files/notes"] {
        let head = format!("{head}\nContent-Type: application/json");
        assert_eq!(send(&proxy, &upstream, &head, "{}", api).status(), 201);
    }
    assert_eq!(owned(&lab).len(), 2);

    let url = format!("http://{}{BASE}", upstream.address());
    let swept = upstream.serve_during(api, || lab.run(&["sweep", "--owner", "ana", "--yes", "--url", &url]));
    assert!(swept.code == 0 && owned(&lab).is_empty(), "{swept:?}");
    assert!(!lab.stored().contains("fake7Qz0"));
}
