//! People's verdicts on runs. They are kept outside the runs, one on each line, and none is ever overwritten.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use onrecord_recorder::redact::Redactor;
use onrecord_recorder::{Home, private, read_text};
use serde::{Deserialize, Serialize};

use crate::judge::is_quoted;
use crate::{Bundle, Grade};

const FORMAT: u64 = 1;
const MAX_TEXT: usize = 10_000;

#[derive(Debug, thiserror::Error)]
pub enum LabelError {
    #[error("{0}")]
    Invalid(&'static str),
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    format: u64,
    pub run: String,
    /// The condition that it answers. With none, it stands for each that has no label of its own.
    pub condition: Option<String>,
    pub verdict: Grade,
    /// A name for the way in which the run failed.
    pub mode: Option<String>,
    /// The exact words that decided it.
    pub quote: Option<String>,
    pub note: Option<String>,
    pub at: Timestamp,
}

pub struct Labels(PathBuf);

impl Label {
    pub fn new(run: String, verdict: Grade) -> Self {
        Self {
            format: FORMAT,
            run,
            condition: None,
            verdict,
            mode: None,
            quote: None,
            note: None,
            at: Timestamp::now(),
        }
    }
}

impl Labels {
    pub fn in_home(home: &Home) -> Self {
        Self(home.path().join("labels.jsonl"))
    }

    /// The latest for each run and condition.
    pub fn all(&self) -> Result<Vec<Label>, LabelError> {
        let failed = |cause| LabelError::File { path: self.0.clone(), cause };
        let text = match read_text(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            text => text.map_err(failed)?,
        };
        let mut latest = BTreeMap::new();
        for (number, line) in (1..).zip(text.lines()) {
            let read = |value: serde_json::Value| match value["format"].as_u64() {
                Some(format) if format > FORMAT => {
                    Err(format!("format {format} is newer than this onrecord reads; upgrade onrecord"))
                }
                _ => serde_json::from_value::<Label>(value).map_err(|error| error.to_string()),
            };
            let label = match serde_json::from_str(line) {
                // Blank, or torn by a crash before it was confirmed.
                Err(error) if error.is_eof() => continue,
                value => value.map_err(|error| error.to_string()).and_then(read),
            };
            let label = label.map_err(|fault| failed(io::Error::other(format!("line {number}: {fault}"))))?;
            latest.insert((label.run.clone(), label.condition.clone()), label);
        }
        Ok(latest.into_values().collect())
    }

    pub fn about<'a>(labels: &'a [Label], run: &str, condition: &str) -> Option<&'a Label> {
        let of_run = || labels.iter().filter(|label| label.run == run);
        of_run()
            .find(|label| label.condition.as_deref() == Some(condition))
            .or_else(|| of_run().find(|label| label.condition.is_none()))
    }

    /// Returns it as it is stored.
    pub fn add(&self, mut label: Label, bundle: &Bundle, redactor: &Redactor) -> Result<Label, LabelError> {
        for field in [&mut label.condition, &mut label.mode, &mut label.quote, &mut label.note] {
            *field = field
                .as_deref()
                .map(str::trim)
                .filter(|text| !text.is_empty())
                .map(|text| redactor.text(text).into_owned());
            if field.as_ref().is_some_and(|text| text.chars().count() > MAX_TEXT) {
                return Err(LabelError::Invalid("each text of a label may have up to 10,000 characters"));
            }
        }
        if label.verdict == Grade::Fail && label.mode.is_none() {
            return Err(LabelError::Invalid("a failure needs a name for its mode, such as invented-figure"));
        }
        if label
            .quote
            .as_ref()
            .is_some_and(|quote| !is_quoted(&serde_json::to_value(bundle).unwrap_or_default(), quote))
        {
            return Err(LabelError::Invalid(
                "the quote is not in the run; give its exact words, from one turn or call",
            ));
        }
        self.append(&label).map(|()| label).map_err(|cause| LabelError::File { path: self.0.clone(), cause })
    }

    fn append(&self, label: &Label) -> io::Result<()> {
        let (mut file, mut before) = (private::file().create(true).append(true).open(&self.0)?, Vec::new());
        file.lock()?;
        file.read_to_end(&mut before)?;
        let start = if before.last().is_some_and(|last| *last != b'\n') { "\n" } else { "" };
        file.write_all(format!("{start}{}\n", serde_json::to_string(label)?).as_bytes())?;
        file.sync_data()
    }
}
