//! Findings as a compiler shows them: the fault underlined in its schema, whom it breaks, and how to mend it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use onrecord_wire::Json;
use onrecord_wire::text::{safe, safe_lines};

use crate::finding::excerpt;
use crate::{Finding, Rule, Server, Severity};

const REPEATS_SHOWN: usize = 6;
const CALLS_SHOWN: usize = 8;
/// A schema of up to this many lines is shown whole around its fault.
const CONTEXT_LINES: usize = 9;

/// The gravest come last, where the eye lands. Repeats of one fault are listed under the first. It has ANSI colours.
pub fn findings(findings: &[&Finding], servers: &[Server], width: usize) -> String {
    let mut groups = BTreeMap::<_, Vec<&Finding>>::new();
    for (at, finding) in findings.iter().enumerate() {
        // Evidence from traffic or from a cut is each finding's own.
        let has_evidence = !finding.calls.is_empty() || finding.rule.ends_with("-truncated");
        let apart = (has_evidence && finding.severity > Severity::Note).then_some(at);
        groups
            .entry((finding.severity, &finding.server, finding.rule, &finding.help, apart))
            .or_default()
            .push(finding);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| (group[0].severity, Reverse(group.len())));
    let renderer = Renderer::styled().term_width(width);
    groups.iter().map(|group| render(group, servers, &renderer) + "\n\n").collect()
}

fn render(group: &[&Finding], servers: &[Server], renderer: &Renderer) -> String {
    let Some((first, repeats)) = group.split_first() else { return String::new() };
    let level = match first.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let note = |text: &str| Level::NOTE.message(safe_lines(text).into_owned());
    let place = safe(&format!("{} {}", first.server, place(first))).trim().to_owned();
    let mut tools =
        servers.iter().filter(|server| server.name == first.server).flat_map(|server| &server.tools);
    let tool = if first.pointer.is_empty() {
        None
    } else {
        tools.find(|tool| Some(&tool.name) == first.tool.as_ref())
    };
    let source =
        tool.map(|tool| safe_lines(&format!("{:#}", tool.definition)).into_owned()).unwrap_or_default();

    let mut report = Group::with_title(level.primary_title(safe(&first.message).into_owned()).id(first.rule));
    report = match spans(&source, &first.pointer) {
        Some((fault, context)) => {
            let annotations = [AnnotationKind::Primary.span(fault), AnnotationKind::Visible.span(context)];
            report.element(Snippet::source(&source).path(place).annotations(annotations))
        }
        None => report.element(Origin::path(place)),
    };
    report = report.elements(first.details.iter().map(|detail| note(&safe(detail))));
    report =
        report
            .elements((!first.calls.is_empty()).then(|| {
                note(&format!("in calls {}", some(first.calls.iter().cloned(), CALLS_SHOWN, ", ")))
            }));
    report = report
        .elements(Rule::named(first.rule).map(|rule| Level::NOTE.with_name("breaks").message(rule.breaks)));
    report = report.element(Level::HELP.message(safe(&first.help).into_owned()));
    let others =
        some(repeats.iter().map(|repeat| safe(&self::place(repeat)).into_owned()), REPEATS_SHOWN, "\n");
    renderer.render(&[
        report.elements((!repeats.is_empty()).then(|| Level::NOTE.with_name("also in").message(others)))
    ])
}

fn place(finding: &Finding) -> String {
    excerpt(&format!("{} {}", finding.tool.as_deref().unwrap_or(""), finding.pointer), 200)
}

fn some(items: impl ExactSizeIterator<Item = String>, shown: usize, separator: &str) -> String {
    let more = items.len().checked_sub(shown).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    items.take(shown).chain(more).collect::<Vec<_>>().join(separator)
}

/// The first line of the member that `pointer` names, or of its nearest container, and the lines to show with it.
fn spans(source: &str, pointer: &str) -> Option<(Range<usize>, Range<usize>)> {
    let span = |json: Json<'_>| {
        let start = json.raw().as_ptr().addr() - source.as_ptr().addr();
        let line_start = source[..start].rfind('\n').map_or(0, |at| at + 1);
        start - source[line_start..start].trim_start().len()..start + json.raw().len()
    };
    let mut way = vec![Json::parse(source)?];
    for step in pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")) {
        let here = *way.last()?;
        let Some(next) = here.get(&step).or_else(|| here.items().nth(step.parse().ok()?)) else { break };
        way.push(next);
    }
    let [.., container, member] = way[..] else { return None };
    let fault = span(member);
    let fault = fault.start..source[fault.clone()].find('\n').map_or(fault.end, |end| fault.start + end);
    let is_short = |json: &Json<'_>| json.raw().lines().nth(CONTEXT_LINES).is_none();
    let around = if way.len() > 2 { [container, member].into_iter().find(is_short) } else { None };
    let context = around.map_or(fault.clone(), span);
    Some((fault, context))
}
