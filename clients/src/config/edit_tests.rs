//! Edits, as they come out in JSON and in TOML.

use serde_json::{Value, json};

use super::{edit, json, toml};

/// Takes server `s` to `new` and back, and returns the text in between.
fn there_and_back(text: &str, new: &Value) -> String {
    let is_json = text.starts_with('{');
    let read = |text: &str| if is_json { json::read(text) } else { toml::read(text) }.unwrap()["s"].take();
    let change = |text: &str, new: &Value| {
        let (old, apply) = (read(text), if is_json { json::apply } else { toml::apply });
        let edits = edit::between(old.as_object().unwrap(), new.as_object().unwrap());
        let changed = apply(text, &["s".into()], &edits).unwrap();
        assert_eq!(read(&changed), *new, "{changed}");
        changed
    };
    let changed = change(text, new);
    assert_eq!(change(&changed, &read(text)), text, "by way of {changed}");
    changed
}

fn wrapped() -> Value {
    json!({"command": "o", "args": ["mcp", "--", "x"], "env": {"A": "1", "N": "n"}})
}

#[test]
fn every_layout_comes_back_byte_for_byte() {
    for text in [
        r#"{"s":{"command":"c","args":["x"],"env":{"A":"1"}}}"#,
        r#"{ "s": { "command": "c", "args": [ ], "env": { } } }"#,
        r#"{"s": {"command": "c" /* a */}}"#,
        "{\"s\": {\"command\": \"c\" // a\n}}",
        "{\"s\": {\n\t\"command\": \"c\", // a\n\t\"args\": [ // b\n\t\t// c\n\t\t\"x\", // d\n\t],\n}}",
        "{\"s\": {\n  \"url\": \"u\", // a\n  \"headers\": {\n    \"H\": \"1\" // b\n  }\n}}",
        "[s] # a\ncommand = 'c' # b\n\n[other]\n",
        "[s]\ncommand = \"c\"\nargs = [ # a\n  # b\n  \"x\", # c\n]\n\n[s.env]\nA = \"1\" # d\n",
        "s = { command = \"c\", args = [ \"x\" ], env = { A = \"1\" } }\n",
        "s.command = \"c\"\ns.env.A = \"1\"\n",
        "[s]\n# a\nurl = \"u\" # b\n\n# c\n[s.http_headers]\nH = \"1\" # d\n\n[other]\n",
    ] {
        let changed = there_and_back(text, &wrapped());
        let comments = |text: &str| ["//", "/*", "#"].map(|start| text.matches(start).count());
        assert_eq!(comments(&changed), comments(text), "{changed}");
    }
}

#[test]
fn what_is_added_is_laid_out_like_its_neighbours() {
    assert_eq!(
        there_and_back("{\"s\": {\n  \"command\": \"c\",\n  \"args\": [\"x\"] // a\n}}", &wrapped()),
        "{\"s\": {\n  \"command\": \"o\",\n  \"args\": [\"mcp\", \"--\", \"x\"], // a\n  \
         \"env\": {\n    \"A\": \"1\",\n    \"N\": \"n\"\n  }\n}}"
    );
    assert_eq!(
        there_and_back("[s]\ncommand = 'c'\nargs = [\"x\"]\nenv = { A = \"1\" }\n", &wrapped()),
        "[s]\ncommand = 'o'\nargs = [\"mcp\", \"--\", \"x\"]\nenv = { A = \"1\", N = \"n\" }\n"
    );
}
