//! The cheapest stdio server: it answers every line with its argument.

use std::io::{self, BufRead, Write};

fn main() -> io::Result<()> {
    let answer = std::env::args().nth(1).unwrap_or_default() + "\n";
    io::stdin().lock().split(b'\n').try_for_each(|_| io::stdout().write_all(answer.as_bytes()))
}
