//! RFC 4180, in UTF-8.

use std::borrow::Cow;
use std::io::{self, Write};

use super::Rows;
use super::columns::{COLUMNS, Column};
use crate::calls::Call;

pub fn csv(out: &mut dyn Write, calls: Rows<'_>) -> io::Result<()> {
    let plain = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
    writer.write_record(COLUMNS.map(|(name, _)| name)).map_err(plain)?;
    for call in calls {
        let call = call?;
        let cells = COLUMNS.map(|(_, column)| cell(column, &call).unwrap_or_default());
        writer.write_record(cells.iter().map(|cell| cell.as_bytes())).map_err(plain)?;
    }
    writer.flush()
}

fn cell(column: Column, call: &Call) -> Option<Cow<'_, str>> {
    Some(match column {
        Column::Text(read) => as_text(read(call)?),
        // No JSON value is a formula: one that starts with `-` is a number.
        Column::Json(read) => read(call)?,
        Column::Time(read) => format!("{:.6}", read(call)).into(),
        Column::Count(read) => read(call)?.to_string().into(),
        Column::Decimal(read) => read(call)?.to_string().into(),
        Column::Flag(read) => read(call).to_string().into(),
    })
}

/// A spreadsheet would run what starts like a formula, also after blanks.
fn as_text(text: Cow<'_, str>) -> Cow<'_, str> {
    let is_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}").into() } else { text }
}
