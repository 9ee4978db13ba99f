use super::records::{Comparison, Records};
use crate::finding::{Sink, listed};
use crate::rule::{Check, Group, Rule};
use crate::traffic::{Watcher, folded, is_filled};
use crate::{Exchange, Severity, Tool};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "update-lost-field",
    group: Group::Traffic,
    severity: Severity::Warning,
    summary: "A field that an update did not mention is null or gone afterwards.",
    why: "The server replaces where the model expects it to merge. A PUT is meant to replace, and is \
          not reported.",
    breaks: "the user loses data that nobody asked to change",
    families: &[],
    bad: r#"{"calls": [
        {"name": "get_user", "arguments": {"id": 1}, "text": {"id": 1, "name": "Al", "city": "Oslo"}},
        {"name": "update_user", "arguments": {"id": 1, "name": "Bo"}, "text": "ok"},
        {"name": "get_user", "arguments": {"id": 1}, "text": {"id": 1, "name": "Bo", "city": null}}]}"#,
    good: r#"{"calls": [
        {"name": "get_user", "arguments": {"id": 1}, "text": {"id": 1, "name": "Al", "city": "Oslo"}},
        {"name": "update_user", "arguments": {"id": 1, "name": "Bo"}, "text": "ok"},
        {"name": "get_user", "arguments": {"id": 1}, "text": {"id": 1, "name": "Bo", "city": "Oslo"}}]}"#,
    check: Check::Watch(|| Box::<State>::default()),
};

#[derive(Default)]
struct State(Records);

impl Watcher for State {
    fn call(&mut self, call: &Exchange, _: Option<&Tool>, sink: &mut Sink) {
        for Comparison { before, write, after, is_full_read } in
            self.0.take_in(call).into_iter().filter(|comparison| comparison.write.merges)
        {
            let is_mentioned = |name: &str| {
                write
                    .fields
                    .keys()
                    .any(|sent| folded(sent).contains(&folded(name)) || folded(name).contains(&folded(sent)))
            };
            // An update's own answer, or a list, may simply show fewer fields.
            let is_lost = |name: &str| after.get(name).map_or(is_full_read, |value| !is_filled(value));
            let lost: Vec<_> = before
                .iter()
                .filter(|(name, value)| is_filled(value) && is_lost(name) && !is_mentioned(name))
                .map(|(name, _)| name)
                .collect();
            if !lost.is_empty() {
                sink.about(&write.title, &write.call, |sink| {
                    sink.add(
                        "",
                        format!("an update wiped {}, which it did not mention", listed(&lost)),
                        "change only the fields that were sent",
                    )
                    .cite(std::slice::from_ref(&call.call));
                });
            }
        }
    }
}
