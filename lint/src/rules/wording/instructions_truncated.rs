use crate::Severity;
use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "instructions-truncated",
    group: Group::Wording,
    severity: Severity::Warning,
    summary: "The instructions are longer than a client keeps.",
    why: "The cut happens inside the client, so no log shows it. Rules are often written last, and so \
          are the first to go. It is an error over 4,096 UTF-16 code units. Where a client only holds text \
          back until a search loads the tools, it is a note, or a warning if no other client is checked.",
    breaks: "the model never sees the rest",
    families: &[],
    bad: r#"{"instructions": "<2100 characters> Never invent a quote.", "tools": []}"#,
    good: r#"{"instructions": "Never invent a quote. <200 characters>", "tools": []}"#,
    check: Check::Server(check),
};

fn check(context: &Context<'_>, sink: &mut Sink) {
    let measure = &context.size.instructions;
    let Some(cut) = measure.cuts.first() else { return };
    if cut.until_search {
        let finding = sink.add(
            "",
            "the model may see only the start of the instructions until it searches for the tools",
            "say in the first line what the server is for, and what must be known before it is used",
        );
        let is_certain = measure.cuts.len() == context.clients.len();
        return measure.explain(finding.rate(if is_certain { Severity::Warning } else { Severity::Note }));
    }
    let message = format!(
        "the instructions have {} characters, and the model may see only the first {}",
        measure.length, cut.limit
    );
    let finding = sink.add(
        "",
        message,
        "put the hard rules first, and move the rest into tool descriptions or a resource",
    );
    measure.explain(finding.rate(if measure.length > 4096 { Severity::Error } else { Severity::Warning }));
}
