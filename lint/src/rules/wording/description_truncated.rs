use crate::Severity;
use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "description-truncated",
    group: Group::Wording,
    severity: Severity::Warning,
    summary: "A tool's description is longer than a client keeps.",
    why: "It is a note past 1,024, where VS Code has cut descriptions for some models.",
    breaks: "the model never sees the rest",
    families: &[],
    bad: r#"{"description": "<2100 characters> Always ask first."}"#,
    good: r#"{"description": "Always ask first. <500 characters>"}"#,
    check: Check::Server(check),
};

fn check(context: &Context<'_>, sink: &mut Sink) {
    for tool in &context.size.tools {
        let (measure, help) =
            (&tool.description, "put what matters first, and move details into the parameters' descriptions");
        match measure.cuts.first() {
            Some(cut) => measure.explain(
                sink.add(
                    "/description",
                    format!(
                        "the description has {} characters, and the model may see only the first {}",
                        measure.length, cut.limit
                    ),
                    help,
                )
                .about(&tool.name),
            ),
            None if measure.length > 1024 => {
                _ = sink
                    .add(
                        "/description",
                        format!(
                            "the description has {} characters, and some clients keep 1024",
                            measure.length
                        ),
                        help,
                    )
                    .about(&tool.name)
                    .rate(Severity::Note)
            }
            None => {}
        }
    }
}
