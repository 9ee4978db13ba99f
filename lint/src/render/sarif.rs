//! SARIF 2.1.0, for code scanning.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Finding, RULES};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// `file` is the path and text of what was linted, if that was a file.
pub fn sarif(findings: &[&Finding], file: Option<(&str, &str)>) -> Value {
    let rules = RULES.iter().filter(|rule| findings.iter().any(|finding| finding.rule == rule.id)).map(|rule| {
        json!({
            "id": rule.id, "shortDescription": {"text": rule.summary}, "fullDescription": {"text": rule.why},
            "defaultConfiguration": {"level": rule.severity},
        })
    });
    let mut lines = std::collections::HashMap::new();
    let results = findings.iter().map(|finding| {
        let tool = finding.tool.as_deref().unwrap_or("");
        let mut location = json!({"logicalLocations": [{"fullyQualifiedName": format!("{}/{tool}{}", finding.server, finding.pointer)}]});
        if let Some((path, text)) = file {
            let line = *lines.entry(tool).or_insert_with(|| text.find(&json!(tool).to_string()).map_or(1, |at| text[..at].matches('\n').count() + 1));
            let uri = utf8_percent_encode(&path.replace('\\', "/"), IN_PATH).to_string();
            location["physicalLocation"] = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
        }
        let text = format!("{tool}{}{}. To mend it, {}.", if tool.is_empty() { "" } else { ": " }, finding.message, finding.help);
        json!({
            "ruleId": finding.rule, "level": finding.severity, "message": {"text": text}, "locations": [location],
            "properties": {"pointer": finding.pointer, "details": finding.details, "calls": finding.calls},
        })
    });
    let driver =
        json!({"name": "onrecord", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results.collect::<Vec<_>>()}],
    })
}
