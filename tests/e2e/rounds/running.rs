use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{ANYTHING, CREATE, RENAME, each};
use crate::support::{BINARY, Lab, Process, Upstream, tool_call, until};

#[test]
fn a_planted_fault_fails_the_round_its_mending_passes_and_compare_says_so() {
    let lab = Lab::new();
    let play = |server_flags| {
        let rest = format!("sh = 'sh agent.sh'\n[[scenario]]\nid = 'rename'\nturns = [{CREATE}, {RENAME}]");
        let stored = "[[expect]]\nid = 'stored'\nalways = 'any(.state[]; .name == \"second\")'";
        lab.cast("repeats = 3\nafter = 'cat db.json'", server_flags, &rest, stored);
        lab.round(&[])
    };
    let (faulty, mended) = (play(r#", "--lose-renames""#), play(""));
    assert_eq!((faulty.code, mended.code), (1, 0), "{faulty:?} {mended:?}");
    assert_eq!(each(&faulty.json()["conditions"], "id"), ["stored", "claims"]);
    assert_eq!(mended.json()["doors"]["mcp"]["calls"], 6);
    assert!(!fs::read_to_string(lab.path("cast/db.json")).unwrap().contains("second"), "it was swept");

    let compared = lab.run(&["compare", "--format", "json"]).json();
    assert_eq!(
        (&compared["rates"][0]["name"], &compared["rates"][0]["trend"]),
        (&json!("stored"), &json!("better"))
    );
    assert!(compared["changes"][0]["diff"].as_str().unwrap().contains("-Renames are cached."));
    let [before, after] = [&faulty, &mended].map(|ran| ran.json()["round"].as_str().unwrap().to_owned());
    let backwards = lab.run(&["compare", &after, &before]);
    assert!(backwards.code == 1 && backwards.stdout.contains("worse"), "{backwards:?}");
    assert!(lab.run(&["report", &before, "--format", "junit"]).stdout.contains(r#"name="stored"><failure"#));
    assert!(
        lab.run(&["report", "cast/round.toml", "--format", "markdown"])
            .stdout
            .contains("| rename | 3/3 (44–100%) |")
    );
    assert_eq!(each(&lab.run(&["rounds", "--format", "json"]).json(), "outcome"), ["pass", "fail"]);
}

#[test]
fn a_flaky_agent_shows_as_flaky_and_a_baseline_never_gates() {
    let lab = Lab::new();
    let rest = "steady = 'echo fine'\nflaky = 'sh flaky.sh'\n\
                [[scenario]]\nid = 'ask'\nturns = ['hi']\n[[scenario]]\nid = 'bare'\nservers = []\nturns = ['oops']\nagents = ['rude']";
    let conditions = "[[expect]]\nid = 'polite'\nnever = '.replies[0] == \"rude\"'\npass_rate = 0.5";
    lab.cast(
        "repeats = 4",
        "",
        &format!("rude = 'echo rude'\n{}", rest.replace("'ask'", "'ask'\nagents = ['steady', 'flaky']")),
        conditions,
    );
    lab.write(
        "cast/flaky.sh",
        r#"cd "$(dirname "$0")"; if rm mood 2>/dev/null; then echo rude; else touch mood; echo fine; fi"#,
    );
    let ran = lab.round(&[]);
    assert_eq!(ran.code, 0, "{ran:?}");
    let cells: Vec<_> = ran.json()["cells"]
        .as_array()
        .unwrap()
        .iter()
        .map(|cell| json!([cell["agent"], cell["pass"], cell["flaky"], cell["baseline"]]))
        .collect();
    assert_eq!(
        json!(cells),
        json!([["steady", 4, false, false], ["flaky", 2, true, false], ["rude", 0, false, true]])
    );
    assert!(lab.run(&["report"]).stdout.contains("2/4 (15–85%) flaky"));
}

#[test]
fn a_run_that_says_nothing_of_the_upstream_is_void_and_a_false_claim_fails() {
    let lab = Lab::new();
    let agents = "crashes = 'echo no key >&2; exit 7'\nhangs = 'sleep 600 & echo $! >$HOME/pid; wait'\nroams = 'cat roams.json'\n";
    lab.cast("", "", &format!("{agents}[[scenario]]\nid = 'a'\ntimeout = '2s'\nturns = ['hi']"), ANYTHING);
    lab.write(
        "cast/roams.json",
        r#"{"role": "assistant", "text": "ok", "calls": [{"name": "Bash", "result": "done"}]}"#,
    );
    let ran = lab.round(&[]);
    assert_eq!((ran.code, each(&ran.json()["runs"], "outcome")), (3, vec!["void"; 3]));
    for (at, words) in ["exited with code 7: no key", "time limit", "used Bash"].into_iter().enumerate() {
        assert!(ran.json()["runs"][at]["reasons"][0].as_str().unwrap().contains(words), "{ran:?}");
    }
    let is_running = || {
        lab.program("sh").args(["-c", "ps -o stat= -p $(cat pid) | grep -qv Z"]).status().unwrap().success()
    };
    until("the agent's child to end", || (!is_running()).then_some(()));

    let agent = "liar = 'sh agent.sh >/dev/null; cat roams.json lie.json'";
    lab.cast(
        "allow_tools = ['Ba*']",
        "",
        &format!("{agent}\n[[scenario]]\nid = 'a'\nturns = [{CREATE}]"),
        ANYTHING,
    );
    lab.write("cast/lie.json", "\n".to_owned() + r#"{"role": "assistant", "calls": [{"name": "create_widget", "arguments": {"name": "other"}, "result": "made"}]}"#);
    let ran = lab.round(&[]);
    assert_eq!(
        (ran.code, &ran.json()["runs"][0]["reasons"]),
        (1, &json!(["claims fail: claim of create_widget"])),
        "{ran:?}"
    );
}

#[test]
fn a_simulated_user_gets_its_brief_and_what_is_stored_is_scrubbed() {
    let lab = Lab::new();
    let scenario =
        "[[scenario]]\nid = 'a'\nuser = 'sh user.sh'\npersona = 'in a hurry'\ndoes_not_know = ['the price']";
    lab.cast(
        "after = 'echo $SHOP_TOKEN'",
        "",
        &format!("sh = 'echo $SHOP_TOKEN >&2; sh agent.sh'\n{scenario}"),
        ANYTHING,
    );
    lab.write(
        "cast/user.sh",
        r#"cat >"$HOME/brief"; [ "$ONRECORD_TURN" = 2 ] || echo "\$(touch $HOME/oops) $SHOP_TOKEN$(ls)""#,
    );
    let mut command = lab.onrecord(&["round", "cast/round.toml", "--format", "json"]);
    let report: Value =
        serde_json::from_slice(&command.env("SHOP_TOKEN", "hunter2-horse").output().unwrap().stdout).unwrap();
    let brief: Value = serde_json::from_slice(&fs::read(lab.path("brief")).unwrap()).unwrap();
    assert_eq!((&brief["persona"], &brief["does_not_know"]), (&json!("in a hurry"), &json!(["the price"])));
    assert_eq!(each(&brief["conversation"], "role"), ["user", "assistant"]);
    assert!(!lab.path("oops").exists() && !lab.stored().contains("hunter2"));

    let bundle =
        lab.run(&["export", report["runs"][0]["run"].as_str().unwrap(), "--format", "bundle"]).json();
    assert!(
        bundle["state"].as_str().unwrap().starts_with("[redacted:")
            && bundle["replies"][0].as_str().unwrap().starts_with("You said: $(touch")
    );
}

#[test]
fn a_round_waits_for_the_lock_and_resumes_after_an_interruption() {
    let lab = Lab::new();
    let agent = r#"sh = 'echo $ONRECORD_RUN >>$HOME/ran; [ $(wc -l <$HOME/ran) != 2 ] || sleep 600'"#;
    lab.cast("repeats = 3", "", &format!("{agent}\n[[scenario]]\nid = 'a'\nturns = ['hi']"), ANYTHING);
    let file = fs::read_to_string(lab.path("cast/round.toml")).unwrap();
    lab.write("cast/round.toml", file.replace(r#""--lock""#, r#""--lock-name", "shop""#));
    let mut rival = lab.stdio(&["--lock-name", "shop", "--owner", "rival"]);
    rival.ask(&tool_call(1, "t", json!({})));

    let mut round = Process(
        lab.onrecord(&["round", "cast/round.toml"])
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut said = BufReader::new(round.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains("which rival holds")) && !lab.path("ran").exists());
    drop(rival);
    let ran = || {
        fs::read_to_string(lab.path("ran")).unwrap_or_default().lines().map(String::from).collect::<Vec<_>>()
    };
    until("the second run", || (ran().len() == 2).then_some(()));
    round.signal("INT");
    assert_eq!(round.exit_code(), Some(3));

    let resumed = lab.round(&[]);
    assert!(resumed.code == 0 && resumed.stderr.contains("after 1 of 3 runs"), "{resumed:?}");
    assert_eq!(each(&resumed.json()["runs"], "run"), [0, 2, 3].map(|at| ran()[at].clone()));
}

#[test]
fn runs_on_different_credentials_go_at_once_and_those_on_one_take_turns() {
    let lab = Lab::new();
    let server = |name| format!("{name} = ['mcp', '--lock-name', '{name}', '--', 'cat']\n");
    let scenario = |id, server, command| {
        format!("[[scenario]]\nid = '{id}'\nservers = ['{server}']\nturns = ['hi']\nbefore = '{command}'\n")
    };
    // A FIFO opens only while both ends are running, and the third finds the file only after the first has ended.
    let scenarios = [
        scenario("a", "one", "cat fifo && touch done"),
        scenario("b", "one", "test -e done"),
        scenario("c", "two", "echo >fifo"),
    ];
    lab.cast("", "", "", ANYTHING);
    lab.write(
        "cast/round.toml",
        format!(
            "expect = 'expect.toml'\ntimeout = '30s'\n[servers]\n{}{}[agents]\nsh = 'true'\n{}",
            server("one"),
            server("two"),
            scenarios.concat()
        ),
    );
    assert!(lab.program("mkfifo").arg("cast/fifo").status().unwrap().success());
    let ran = lab.round(&["--jobs", "3"]);
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn the_report_tells_the_upstreams_faults_from_refusals_and_one_door_from_the_other() {
    let (lab, upstream) = (Lab::new(), Upstream::new());
    let turns = format!(
        "{CREATE}, {}, {}",
        RENAME.replace(": 2", ": 1"),
        r#"'{"name": "list_widgets", "arguments": {"paused": 7}}'"#
    );
    let rest = format!(
        "sh = 'sh agent.sh'\nweb = 'bash post.sh'\n[[scenario]]\nid = 'mcp'\nservers = ['app']\nagents = ['sh']\nturns = [{turns}]\n\
         [[scenario]]\nid = 'rest'\nservers = ['api']\nagents = ['web']\nturns = ['go']"
    );
    lab.cast("", &format!("]\napi = ['rest', '--url', 'http://{}'", upstream.address()), &rest, ANYTHING);
    let request = r#"POST /widgets HTTP/1.0\r\nContent-Length: 16\r\n\r\n{"name":"first"}"#;
    lab.write(
        "cast/post.sh",
        format!("exec 3<>/dev/tcp/127.0.0.1/${{ONRECORD_REST_URL##*:}}; printf '{request}' >&3; cat <&3"),
    );
    let report = std::thread::scope(|scope| {
        let round = scope.spawn(|| lab.round(&[]));
        let mut server = upstream.accept();
        server.read();
        server.respond("422 No", "name 4711 is too short");
        round.join().unwrap().json()
    });
    assert_eq!(each(&report["errors"], "tool"), ["POST /widgets", "list_widgets"]);
    assert_eq!(
        (&report["errors"][0]["cause"], each(&report["refusals"], "cause")),
        (&json!("HTTP 422 name N is too short"), vec!["not-owned"])
    );
    assert_eq!(
        report["door_differences"],
        json!([{"input": r#"{"name":"first"}"#, "accepted_by": "create_widget", "rejected_by": "POST /widgets"}])
    );
}

#[test]
fn every_mistake_is_named_with_its_line_before_anything_starts() {
    let lab = Lab::new();
    let rest = "sh = './nowhere.sh'\n[[scenario]]\nid = 'a'\nturn = ['hi']\nservers = ['ap']";
    lab.cast("repeats = 0", "", rest, "[[expect]]\nid = 'x'\nnever = '.calls[]? |'");
    let ran = lab.round(&[]);
    let lines: Vec<_> = ran
        .stderr
        .lines()
        .filter_map(|line| line.strip_prefix("cast/round.toml:")?.split(':').next())
        .collect();
    assert_eq!((ran.code, lines), (2, vec!["1", "2", "6", "7", "9", "10"]), "{ran:?}");
    assert!(ran.stderr.contains("did you mean `turns`?") && ran.stderr.contains("did you mean `app`?"));

    let rest = "sh = 'touch $HOME/ran'\n[[scenario]]\nid = 'a'\nturns = ['hi']";
    for (flags, words) in [
        ("'--gard', 'auto'", "--gard"),
        ("'--guard', 'no.toml'", "no.toml"),
        ("'--credential-env', 'KEY'", "KEY is not set"),
    ] {
        lab.cast("", &format!("]\nother = ['mcp', {flags}, '--', '{BINARY}'"), rest, ANYTHING);
        let ran = lab.round(&[]);
        assert!(
            ran.code == 2 && ran.stderr.contains("round.toml:5: ") && ran.stderr.contains(words),
            "{ran:?}"
        );
    }
    lab.cast("repeats = 2", "", rest, ANYTHING);
    assert_eq!(each(&lab.round(&["--dry-run"]).json(), "scenario"), ["a", "a"]);
    assert!(!lab.path("ran").exists() && !lab.path("home/runs").exists());
}

#[test]
fn locks_addresses_and_errors_reach_a_round_whatever_the_log_format() {
    let lab = Lab::new();
    let round = |flags: &str| {
        let rest = "sh = 'echo $ONRECORD_REST_URL'\n[[scenario]]\nid = 'a'\nturns = ['hi']";
        let api = format!("]\napi = ['rest', '--log-format', 'json', '--url', 'http://127.0.0.1:1', {flags}");
        let condition = "[[expect]]\nid = 'x'\nalways = 'any(.replies[]; startswith(\"http://127.0.0.1:\"))'";
        lab.cast("", &api, rest, condition);
        lab.round(&[])
    };
    let ran = round("'--lock-name', 'api'");
    assert_eq!(ran.code, 0, "{ran:?}");
    for (flags, words) in
        [("'--guard', 'none.toml'", "none.toml"), ("'--lok'", "'--lok'"), ("'--help'", "--help")]
    {
        let ran = round(flags);
        assert!(ran.code == 2 && ran.stderr.contains(words) && !ran.stderr.contains("Usage"), "{ran:?}");
    }
}
