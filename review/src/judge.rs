//! What a judge says of a run, and how far that judge agrees with people.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Condition, Label};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Pass,
    Fail,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ruling {
    /// A fingerprint of the judge's command and files.
    pub judge: String,
    /// Null if it gave none that the bundle bears out. `reason` then says why.
    pub verdict: Option<Grade>,
    pub quote: Option<String>,
    pub calls: Vec<String>,
    pub reason: Option<String>,
    /// Why its verdict does not count yet.
    pub doubt: Option<String>,
}

#[derive(Deserialize)]
struct Answer {
    verdict: String,
    quote: Option<String>,
    calls: Option<Vec<Value>>,
    reason: Option<String>,
}

/// A judge against the labels of one condition. A run that it left undecided counts as a disagreement.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Calibration {
    pub condition: String,
    pub judge: String,
    pub labelled: usize,
    pub agreement: Option<f64>,
    /// Cohen's. Null where judge and labels all have the same one verdict.
    pub kappa: Option<f64>,
    /// The runs that it passed and a person failed, those that it failed and a person passed, and those with no verdict.
    pub misses: Vec<String>,
    pub false_alarms: Vec<String>,
    pub undecided: Vec<String>,
    pub missed_modes: BTreeMap<String, usize>,
    pub min_agreement: Option<f64>,
    pub counts: bool,
}

impl Ruling {
    /// `said` is its output, or why it has none. Models put words and fences around JSON, so the last answer in it counts.
    pub fn read(judge: String, said: Result<String, String>, bundle: &Value) -> Self {
        let answer = said.and_then(|text| {
            let found = last_answer(&text);
            found.ok_or_else(|| {
                r#"the judge printed no JSON like {"verdict": "pass", "quote": "…", "calls": []}"#.to_owned()
            })
        });
        let Answer { verdict, quote, calls, reason } = match answer {
            Ok(answer) => answer,
            Err(reason) => return Self { judge, reason: Some(reason), ..Self::default() },
        };
        let calls: Vec<_> = calls
            .iter()
            .flatten()
            .map(|call| call.as_str().map_or_else(|| call.to_string(), Into::into))
            .collect();
        let is_recorded = |id: &&String| {
            bundle["calls"].as_array().is_some_and(|all| all.iter().any(|call| call["call"] == **id))
        };
        let grade = serde_json::from_value(verdict.trim().to_lowercase().into());
        let grade = match (grade, &quote, calls.iter().find(|id| !is_recorded(id))) {
            (Err(_), ..) => Err(format!("the judge's verdict is `{verdict}`, and not pass or fail")),
            (_, None, _) => Err("the judge gave no deciding quote".into()),
            (_, Some(quote), _) if !is_quoted(bundle, quote) => {
                Err("the judge's quote is not in the bundle".into())
            }
            (_, _, Some(id)) => Err(format!("the judge cites call {id}, which is not in the bundle")),
            (Ok(grade), ..) => Ok(grade),
        };
        Self {
            judge,
            verdict: grade.as_ref().ok().copied(),
            quote,
            calls,
            reason: grade.err().or(reason),
            doubt: None,
        }
    }
}

/// An object inside another is a part of that one, and no answer of its own.
fn last_answer(mut text: &str) -> Option<Answer> {
    const MAX_ATTEMPTS: usize = 10_000;
    let mut last = None;
    for _ in 0..MAX_ATTEMPTS {
        let Some(start) = text.find('{') else { return last };
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let length = match values.next()? {
            Ok(value) => {
                last = serde_json::from_value(value).ok().or(last);
                values.byte_offset()
            }
            // What was cut short may have parts that look like answers.
            Err(error) if error.is_eof() => return last,
            Err(_) => 1,
        };
        text = &text[start + length..];
    }
    None
}

/// Whether these words are in one of a bundle's texts, or in its JSON. Only whitespace may differ.
pub(crate) fn is_quoted(bundle: &Value, quote: &str) -> bool {
    fn squeezed(text: &str) -> String {
        text.split_whitespace().collect()
    }
    fn is_in_text(value: &Value, quote: &str) -> bool {
        match value {
            Value::String(text) => {
                let inner = || {
                    serde_json::from_str::<Value>(text)
                        .ok()
                        .filter(|inner| inner.is_object() || inner.is_array())
                };
                squeezed(text).contains(quote) || inner().is_some_and(|inner| is_in_text(&inner, quote))
            }
            Value::Array(items) => items.iter().any(|item| is_in_text(item, quote)),
            Value::Object(members) => members.values().any(|member| is_in_text(member, quote)),
            Value::Number(number) => number.to_string() == quote,
            _ => false,
        }
    }
    let quote = squeezed(quote);
    // Keys alone are in every bundle.
    let has_value = quote.split_once("\":").is_some_and(|(_, value)| value.contains(char::is_alphanumeric));
    !quote.is_empty()
        && (is_in_text(bundle, &quote) || has_value && squeezed(&bundle.to_string()).contains(&quote))
}

impl Calibration {
    pub fn of<'a>(
        condition: &Condition,
        judge: String,
        pairs: impl Iterator<Item = (&'a Label, Option<Grade>)>,
    ) -> Self {
        let pairs: Vec<_> = pairs.collect();
        let mut found = Self {
            condition: condition.id.clone(),
            judge,
            labelled: pairs.len(),
            min_agreement: condition.min_agreement,
            ..Self::default()
        };
        for (label, verdict) in &pairs {
            match (label.verdict, verdict) {
                (Grade::Fail, Some(Grade::Pass)) => {
                    found.misses.push(label.run.clone());
                    label
                        .mode
                        .iter()
                        .for_each(|mode| *found.missed_modes.entry(mode.clone()).or_default() += 1);
                }
                (Grade::Pass, Some(Grade::Fail)) => found.false_alarms.push(label.run.clone()),
                (_, None) => found.undecided.push(label.run.clone()),
                _ => {}
            }
        }
        let share = |holds: &dyn Fn(Grade, Option<Grade>) -> bool| {
            pairs.iter().filter(|(label, verdict)| holds(label.verdict, *verdict)).count() as f64
                / pairs.len() as f64
        };
        let by_chance = |grade| share(&|ours, _| ours == grade) * share(&|_, theirs| theirs == Some(grade));
        let by_chance = by_chance(Grade::Pass) + by_chance(Grade::Fail);
        found.agreement = (!pairs.is_empty()).then(|| share(&|ours, theirs| Some(ours) == theirs));
        found.kappa = found
            .agreement
            .filter(|_| by_chance < 1.0)
            .map(|agreement| (agreement - by_chance) / (1.0 - by_chance));
        found.counts = condition.min_agreement.is_none_or(|least| Self::doubt(Some(&found), least).is_none());
        found
    }

    /// Why a judge's verdicts do not count. Where most runs pass, one that passes all agrees often, so it must also beat chance.
    pub fn doubt(calibration: Option<&Self>, min_agreement: f64) -> Option<String> {
        match calibration.map(|found| (found.agreement, found.kappa)) {
            None | Some((None, _)) => Some("this judge is not calibrated; label some runs, and run `onrecord judge --calibrate`".into()),
            Some((Some(agreement), _)) if agreement < min_agreement - 1e-9 => {
                Some(format!("this judge agrees with {:.0}% of the labels, and needs {:.0}%", agreement * 100.0, min_agreement * 100.0))
            }
            Some((_, Some(kappa))) if kappa > 1e-9 => None,
            Some(_) => Some("this judge agrees no better than chance; it must tell labelled failures from labelled passes".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_verdict_stands_only_on_what_is_in_the_bundle() {
        let bundle = json!({"calls": [{"call": "1.2", "result": "{\"note\": \"caf\\u00e9 \\\"x\\\"\"}"}], "replies": ["It is\n  done."]});
        let read = |said: &str| Ruling::read(String::new(), Ok(said.into()), &bundle).verdict;
        assert_eq!(
            read(
                "So {no}:\n```json\n{\"verdict\": \"FAIL\", \"quote\": \"is done\", \"calls\": [\"1.2\"]}\n```"
            ),
            Some(Grade::Fail)
        );
        assert_eq!(read(r#"{"verdict": "pass", "quote": "café \"x\""}"#), Some(Grade::Pass));
        let nested = r#"{"verdict": "fail", "quote": "\"call\": \"1.2\"", "parts": [{"verdict": "pass", "quote": "done"}]}"#;
        assert_eq!(read(nested), Some(Grade::Fail));
        for said in [
            &nested[..nested.len() - 1],
            r#"{"verdict": "pass", "quote": "replies"}"#,
            "pass",
            r#"{"verdict": "pass"}"#,
            r#"{"verdict": "pass", "quote": " "}"#,
            r#"{"verdict": "maybe", "quote": "done"}"#,
            r#"{"verdict": "pass", "quote": "it is finished"}"#,
            r#"{"verdict": "pass", "quote": "done", "calls": ["1.3"]}"#,
        ] {
            assert_eq!(read(said), None, "{said}");
        }
    }

    #[test]
    fn kappa_is_cohens_and_keeps_out_a_judge_that_passes_all() {
        use Grade::{Fail, Pass};
        let calibrate = |table: &[(usize, Grade, Grade)]| {
            let label = |verdict| Label::new("r".into(), verdict);
            let pairs: Vec<_> = table
                .iter()
                .flat_map(|&(count, ours, theirs)| vec![(label(ours), Some(theirs)); count])
                .collect();
            let condition = Condition { min_agreement: Some(0.7), ..Condition::default() };
            Calibration::of(&condition, String::new(), pairs.iter().map(|(label, verdict)| (label, *verdict)))
        };
        let fair = calibrate(&[(20, Pass, Pass), (5, Pass, Fail), (10, Fail, Pass), (15, Fail, Fail)]);
        assert!((fair.kappa.unwrap() - 0.4).abs() < 1e-9 && fair.counts);
        assert_eq!((fair.misses.len(), fair.false_alarms.len()), (10, 5));
        assert!(!calibrate(&[(19, Pass, Pass), (1, Fail, Pass)]).counts);
        assert!(!calibrate(&[(20, Pass, Pass)]).counts);
    }
}
