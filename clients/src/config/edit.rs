//! The smallest steps from a server's old settings to its new ones. What no step names keeps its spelling.

use std::mem::discriminant;

use serde_json::Value;

use super::Settings;

pub(super) struct Edit<'a> {
    /// The keys from the server's settings to the table or list that changes.
    pub(super) within: Vec<&'a str>,
    pub(super) step: Step<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Add(&'a str, &'a Value),
    Set(&'a str, &'a Value),
    Rename(&'a str, &'a str),
    Remove(&'a str),
    InsertItem(usize, &'a Value),
    SetItem(usize, &'a Value),
    RemoveItem(usize),
}

pub(super) fn between<'a>(old: &'a Settings, new: &'a Settings) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    in_table(&[], old, new, &mut edits);
    edits
}

fn in_table<'a>(within: &[&'a str], old: &'a Settings, new: &'a Settings, edits: &mut Vec<Edit<'a>>) {
    let edit = |step| Edit { within: within.to_vec(), step };
    let mut gone: Vec<_> = old.iter().filter(|(key, _)| !new.contains_key(*key)).collect();
    let mut come: Vec<_> = new.iter().filter(|(key, _)| !old.contains_key(*key)).collect();
    let mut kept: Vec<_> = old.iter().filter_map(|(key, was)| Some((key, was, new.get(key)?))).collect();
    // A new key takes the place of one that goes, and so keeps its position and comments for the way back.
    let likenesses: [fn(&Value, &Value) -> bool; 3] =
        [|was, is| was == is, |was, is| discriminant(was) == discriminant(is), |_, _| true];
    for is_like in likenesses {
        gone.retain(|&(from, was)| {
            let Some(at) = come.iter().position(|(_, is)| is_like(was, is)) else { return true };
            let (to, is) = come.remove(at);
            edits.push(edit(Step::Rename(from, to)));
            kept.push((to, was, is));
            false
        });
    }
    edits.extend(gone.into_iter().map(|(key, _)| edit(Step::Remove(key))));
    edits.extend(come.into_iter().map(|(key, value)| edit(Step::Add(key, value))));
    for (key, was, is) in kept.into_iter().filter(|(_, was, is)| was != is) {
        let below = [within, &[key.as_str()]].concat();
        match (was, is) {
            (Value::Object(was), Value::Object(is)) => in_table(&below, was, is, edits),
            (Value::Array(was), Value::Array(is)) => {
                edits.extend(in_list(was, is).map(|step| Edit { within: below.clone(), step }));
            }
            _ => edits.push(edit(Step::Set(key, is))),
        }
    }
}

fn in_list<'a>(old: &'a [Value], new: &'a [Value]) -> impl Iterator<Item = Step<'a>> {
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(was, is)| was == is).count();
    let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);
    (0..old.len().max(new.len())).filter_map(move |at| match (old.get(at), new.get(at)) {
        (Some(was), Some(is)) => (was != is).then_some(Step::SetItem(at, is)),
        (None, Some(is)) => Some(Step::InsertItem(at, is)),
        (_, None) => Some(Step::RemoveItem(new.len())),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::{json, toml};

    /// Takes server `s` to `new` and back, and returns the text in between.
    fn there_and_back(text: &str, new: &Value) -> String {
        let is_json = text.starts_with('{');
        let read =
            |text: &str| if is_json { json::read(text) } else { toml::read(text) }.unwrap()["s"].take();
        let change = |text: &str, new: &Value| {
            let (old, apply) = (read(text), if is_json { json::apply } else { toml::apply });
            let edits = super::between(old.as_object().unwrap(), new.as_object().unwrap());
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
}
