//! A line's time as text. Lines follow each other so closely that most share their second with the last.

use std::cell::RefCell;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;

const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(6));

thread_local! {
    static LAST: RefCell<(Option<i64>, Vec<u8>)> = const { RefCell::new((None, Vec::new())) };
}

pub(super) fn write_time(at: Timestamp, line: &mut Vec<u8>) {
    LAST.with_borrow_mut(|(second, text)| {
        match u32::try_from(at.subsec_microsecond()) {
            Ok(mut microseconds) if *second == Some(at.as_second()) => {
                // The last byte is the `Z`.
                for digit in text.iter_mut().rev().skip(1).take(6) {
                    (*digit, microseconds) = (b'0' + (microseconds % 10) as u8, microseconds / 10);
                }
            }
            _ => {
                text.clear();
                // Writing to a vector cannot fail.
                _ = PRINTER.print_timestamp(&at, &mut *text);
                // Before 1970 a second counts toward zero, and its fraction is negative.
                *second = Some(at.as_second()).filter(|second| *second > 0);
            }
        }
        line.extend_from_slice(text);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_reads_the_same_whichever_came_before_it() {
        for microseconds in
            [1_999_999, 1_000_000, 1_020_304, 2_000_001, 1_000_001, 0, -1, -1_000_000, -1_500_000, 5]
        {
            let (at, mut line) = (Timestamp::from_microsecond(microseconds).unwrap(), Vec::new());
            write_time(at, &mut line);
            assert_eq!(String::from_utf8(line).unwrap(), PRINTER.timestamp_to_string(&at));
        }
    }
}
