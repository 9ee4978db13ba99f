use crate::finding::{Sink, excerpt};
use crate::rule::{Check, Group, Rule, Watcher};
use crate::{Event, Severity};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "stdout-noise",
    group: Group::Traffic,
    severity: Severity::Error,
    summary: "The server wrote a line to stdout that is no protocol message.",
    why: "A stray `print` or a library's banner is the usual cause.",
    breaks: "stdio clients log a parse error, or hang up",
    families: &[],
    bad: r#"{"calls": [{"stdout": "Server started"}]}"#,
    good: r#"{"calls": []}"#,
    check: Check::Watch(|| Box::<State>::default()),
};

#[derive(Default)]
struct State {
    count: u64,
    first: Vec<String>,
}

impl Watcher for State {
    fn event(&mut self, event: &Event, _: &mut Sink) {
        if let Event::Noise(line) = event {
            self.count += 1;
            self.first.extend((self.count <= 3).then(|| excerpt(line, 160)));
        }
    }

    fn finish(&mut self, sink: &mut Sink) {
        if self.count > 0 {
            sink.add(
                "",
                format!("stdout had lines that are no messages: {} in all", self.count),
                "write logs to stderr",
            )
            .details = std::mem::take(&mut self.first);
        }
    }
}
