//! Aligned columns, for any number of rows.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{safe, style};

/// Widths are settled on this many rows at a time, so a long table starts at once and takes little memory.
const HELD_ROWS: usize = 2000;
const GAP: usize = 2;
/// The last column takes the rest of a terminal's line, but no less than this.
const MIN_LAST_WIDTH: usize = 30;
const PIPED_LAST_WIDTH: usize = 160;

pub(crate) struct Column {
    title: String,
    width: usize,
    max_width: usize,
    is_numeric: bool,
}

impl Column {
    pub(crate) fn text(title: &str) -> Self {
        Self { title: title.to_owned(), width: title.width(), max_width: 130, is_numeric: false }
    }

    pub(crate) fn number(title: &str) -> Self {
        Self { is_numeric: true, ..Self::text(title) }
    }

    pub(crate) fn at_least(self, width: usize) -> Self {
        Self { width, ..self }
    }

    pub(crate) fn at_most(self, max_width: usize) -> Self {
        Self { max_width, ..self }
    }
}

pub(crate) struct Cell(String, Style);

impl Cell {
    pub(crate) fn styled(text: impl AsRef<str>, style: Style) -> Self {
        const NEVER_SHOWN_PAST: usize = 1000;
        let text = text.as_ref();
        let end = text.char_indices().nth(NEVER_SHOWN_PAST).map_or(text.len(), |(at, _)| at);
        Self(safe(&text[..end]).into_owned(), style)
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(text, style::PLAIN)
    }
}

pub(crate) struct Table<W> {
    out: W,
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

impl<W: Write> Table<W> {
    pub(crate) fn new(out: W, columns: impl IntoIterator<Item = Column>) -> Self {
        let columns: Vec<_> = columns.into_iter().collect();
        let titles = columns.iter().map(|column| Cell::styled(&column.title, style::HEADING)).collect();
        Self { out, columns, rows: vec![titles] }
    }

    pub(crate) fn push(&mut self, row: impl IntoIterator<Item = Cell>) -> io::Result<()> {
        let row: Vec<_> = row.into_iter().collect();
        for (column, cell) in self.columns.iter_mut().zip(&row) {
            column.width = column.width.max(cell.0.width().min(column.max_width));
        }
        self.rows.push(row);
        if self.rows.len() < HELD_ROWS { Ok(()) } else { self.flush() }
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        let last = self.columns.len().saturating_sub(1);
        let used: usize = self.columns.iter().take(last).map(|column| column.width + GAP).sum();
        let last_width = terminal_size::terminal_size_of(io::stdout())
            .map_or(PIPED_LAST_WIDTH, |(width, _)| {
                usize::from(width.0).saturating_sub(used).max(MIN_LAST_WIDTH)
            });
        for row in self.rows.drain(..) {
            let mut owed = 0;
            for (index, (column, Cell(text, style))) in self.columns.iter().zip(row).enumerate() {
                let text = cut(text, if index == last { last_width } else { column.width });
                let padding = column.width.saturating_sub(text.width());
                let (before, after) = if column.is_numeric { (padding, 0) } else { (0, padding) };
                owed += before;
                if !text.is_empty() {
                    write!(self.out, "{:owed$}{style}{text}{style:#}", "")?;
                    owed = 0;
                }
                owed += after + GAP;
            }
            writeln!(self.out)?;
        }
        self.out.flush()
    }
}

fn cut(mut text: String, width: usize) -> String {
    if text.width() > width {
        let mut used = 0;
        let overflow = text.char_indices().find(|(_, c)| {
            used += c.width().unwrap_or(0);
            used >= width
        });
        text.truncate(overflow.map_or(text.len(), |(at, _)| at));
        text.push('…');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_letters_stay_aligned_and_long_cells_are_cut() {
        let mut out = anstream::StripStream::new(Vec::new());
        let mut table = Table::new(
            &mut out,
            [Column::text("NAME").at_most(6), Column::number("N"), Column::text("REST")],
        );
        table.push(["名前".into(), "10".into(), "".into()]).unwrap();
        table.push(["名前名前".into(), "2".into(), "x".into()]).unwrap();
        table.flush().unwrap();
        assert_eq!(
            String::from_utf8(out.into_inner()).unwrap(),
            "NAME     N  REST\n名前    10\n名前…    2  x\n"
        );
    }
}
