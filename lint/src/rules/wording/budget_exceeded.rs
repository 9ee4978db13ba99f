use crate::Severity;
use crate::finding::Sink;
use crate::rule::{Check, Context, Group, Rule};

pub(in crate::rules) const RULE: Rule = Rule {
    id: "budget-exceeded",
    group: Group::Wording,
    severity: Severity::Error,
    summary: "The server or a tool costs more tokens than `--max-tokens` or `--max-tool-tokens` allows.",
    why: "Without those flags it reports nothing. The example has `--max-tool-tokens 100`.",
    breaks: "your own budget",
    families: &[],
    bad: r#"{"description": "<1000 characters>"}"#,
    good: r#"{"description": "<100 characters>"}"#,
    check: Check::Server(check),
};

fn check(context: &Context<'_>, sink: &mut Sink) {
    let (size, help) = (context.size, "trim descriptions and schemas, or raise the budget");
    if let Some(budget) = context.options.max_tokens.filter(|budget| size.estimated_tokens_per_turn > *budget)
    {
        sink.add(
            "",
            format!(
                "the server costs about {} tokens on each turn, and the budget is {budget}",
                size.estimated_tokens_per_turn
            ),
            help,
        );
    }
    let Some(budget) = context.options.max_tool_tokens else { return };
    for tool in size.tools.iter().filter(|tool| tool.estimated_tokens > budget) {
        sink.add(
            "",
            format!("the tool costs about {} tokens, and the budget is {budget}", tool.estimated_tokens),
            help,
        )
        .about(&tool.name);
    }
}
