//! What each colour means.

use anstyle::{AnsiColor, Style};
use onrecord_recorder::calls::Call;
use onrecord_recorder::journal::Integrity;
use onrecord_rounds::Standing;
use onrecord_wire::{DECLINED, Status};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const HEADING: Style = Style::new().bold();
pub(crate) const QUIET: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
const OURS: Style = AnsiColor::Magenta.on_default();

/// How a call ended, in a word and its colour.
pub(crate) fn outcome(call: &Call) -> (&'static str, Style) {
    let style = match call.status {
        _ if call.is_declined_probe() => return (DECLINED, QUIET),
        Status::Ok => GOOD,
        Status::Error => BAD,
        Status::Refused => OURS,
        Status::Unsent | Status::Unknown => DOUBTFUL,
    };
    (call.status.as_str(), style)
}

pub(crate) fn of_standing(standing: Standing) -> Style {
    match standing {
        Standing::Pass => GOOD,
        Standing::Fail => BAD,
        _ => DOUBTFUL,
    }
}

pub(crate) fn of_integrity(integrity: &Integrity) -> Style {
    match integrity {
        Integrity::Sealed => GOOD,
        Integrity::Unsealed => DOUBTFUL,
        Integrity::Altered { .. } => BAD,
    }
}
