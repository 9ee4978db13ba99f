//! One call on each line.

use std::io::{self, Write};

use super::Rows;

pub fn jsonl(out: &mut dyn Write, calls: Rows<'_>) -> io::Result<()> {
    for call in calls {
        serde_json::to_writer(&mut *out, &call?)?;
        out.write_all(b"\n")?;
    }
    Ok(())
}
