use crate::Severity;
use crate::finding::Sink;
use crate::rule::{Check, Group, Rule};
use crate::schema::Node;

pub(in crate::rules) const RULE: Rule = Rule {
    id: "pattern-unportable",
    group: Group::Clients,
    severity: Severity::Error,
    summary: "A `pattern` uses what only some regex engines have.",
    why: r#"Lookaround, backreferences, `\p{…}`, a bare `[` in a class, and escapes that JavaScript's Unicode mode forbids. The pattern is read and never run."#,
    breaks: "OpenAI, Vertex and Anthropic's strict mode fail the request, and JavaScript validators fail \
          to compile it",
    families: &[],
    bad: r#"{"type": "string", "pattern": "^(?!admin)\\w+$"}"#,
    good: r#"{"type": "string", "pattern": "^\\w+$"}"#,
    check: Check::Input(check),
};

fn check(node: &Node<'_>, sink: &mut Sink) {
    if let Some(fault) = node.schema["pattern"].as_str().and_then(first_fault) {
        sink.add(
            node.at("pattern"),
            format!("the pattern of {} has {fault}", node.title()),
            "write it with plain classes, groups and quantifiers, and check the rest in the server",
        );
    }
}

fn first_fault(pattern: &str) -> Option<String> {
    let (mut is_in_class, mut open_groups) = (false, 0_usize);
    let mut letters = pattern.char_indices();
    while let Some((at, letter)) = letters.next() {
        let rest = &pattern[at..];
        let fault = match letter {
            '\\' => match letters.next().map(|(_, escaped)| escaped) {
                Some('p' | 'P') => "a Unicode property",
                Some('1'..='9' | 'k') => "a backreference",
                Some('-') if is_in_class => continue,
                Some(escaped) if r"^$\.*+?()[]{}|/dDwWsSbBfnrtv0cxu".contains(escaped) => continue,
                Some(escaped) => {
                    return Some(format!("the escape `\\{escaped}`, which Unicode mode forbids"));
                }
                None => "a backslash at its end",
            },
            '[' if is_in_class => "a bare `[` inside a class",
            '[' | ']' => {
                is_in_class = letter == '[';
                continue;
            }
            _ if is_in_class => continue,
            '(' if ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|start| rest.starts_with(start)) => {
                "a lookaround"
            }
            '(' if rest.starts_with("(?") && !rest.starts_with("(?:") && !rest.starts_with("(?<") => {
                "inline flags or a kind of group that JavaScript lacks"
            }
            '(' => {
                open_groups += 1;
                continue;
            }
            ')' if open_groups == 0 => "a `)` with no `(`",
            ')' => {
                open_groups -= 1;
                continue;
            }
            _ => continue,
        };
        return Some(fault.to_owned());
    }
    (is_in_class || open_groups > 0).then(|| "a class or group that is never closed".to_owned())
}
