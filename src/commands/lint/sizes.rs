//! What a server costs, as text.

use std::cmp::Reverse;
use std::io::{self, Write};

use onrecord_lint::ServerSize;

use crate::terminal::style::HEADING;
use crate::terminal::{Column, Table, safe, units};

const LARGEST_SHOWN: usize = 5;

pub(super) fn print(out: &mut impl Write, size: &ServerSize, shows_all: bool) -> io::Result<()> {
    let shown = if shows_all { usize::MAX } else { LARGEST_SHOWN };
    let bytes = |count: usize| units::bytes(count as u64);
    if !size.tools.is_empty() || size.instructions.length > 0 {
        let (name, tools) = (safe(&size.name), units::count(size.tools.len(), "tool"));
        writeln!(
            out,
            "{HEADING}{name}{HEADING:#}: {tools}, and {} characters of instructions",
            size.instructions.length
        )?;
        let unused = if size.unused_bytes > 0 {
            format!(", and {} is unused definitions", bytes(size.unused_bytes))
        } else {
            String::new()
        };
        writeln!(
            out,
            "Of {} on the wire, {} reaches the model{unused}.",
            bytes(size.bytes),
            bytes(size.model_bytes)
        )?;
        writeln!(out, "That costs about {} tokens on every turn.\n", size.estimated_tokens_per_turn)?;
    }
    if !size.tools.is_empty() {
        let mut tools: Vec<_> = size.tools.iter().collect();
        tools.sort_by_key(|tool| Reverse(tool.estimated_tokens));
        let columns = [
            Column::number("TOKENS"),
            Column::number("WIRE"),
            Column::number("MODEL"),
            Column::number("DESCRIPTION"),
            Column::text("LARGEST TOOLS"),
        ];
        let mut table = Table::new(&mut *out, columns);
        for tool in tools.into_iter().take(shown) {
            table.push([
                tool.estimated_tokens.to_string().into(),
                bytes(tool.bytes).into(),
                bytes(tool.model_bytes).into(),
                tool.description.length.to_string().into(),
                (&tool.name).into(),
            ])?;
        }
        table.flush().and_then(|()| writeln!(out))?;
    }
    if !size.results.is_empty() {
        let mut results: Vec<_> = size.results.iter().collect();
        results.sort_by_key(|result| Reverse(result.bytes));
        let mut table = Table::new(
            &mut *out,
            [
                Column::number("CALLS"),
                Column::number("IN ALL"),
                Column::number("LARGEST"),
                Column::text("RESULTS OF"),
            ],
        );
        for result in results.into_iter().take(shown) {
            table.push([
                result.calls.to_string().into(),
                units::bytes(result.bytes).into(),
                units::bytes(result.largest_bytes).into(),
                (&result.name).into(),
            ])?;
        }
        table.flush().and_then(|()| writeln!(out))?;
    }
    Ok(())
}
