//! Lines for a round that started this process. The log is for people, and its words and format may be any.

use std::io::{self, Write};
use std::sync::LazyLock;

use onrecord_rounds::{ProxyStatus, STATUS_FLAG};

/// From the raw arguments, because they may be what failed.
static IS_ASKED_FOR: LazyLock<bool> =
    LazyLock::new(|| std::env::args_os().take_while(|word| word != "--").any(|word| word == STATUS_FLAG));

pub(crate) fn report(status: &ProxyStatus) {
    if *IS_ASKED_FOR {
        // A round that has gone needs no news.
        _ = writeln!(io::stdout(), "{}", serde_json::json!(status));
    }
}

/// A listener takes agents at `url` from now on.
pub(crate) fn listening(url: String) {
    tracing::info!("listening on {url}");
    report(&ProxyStatus::Listening { url });
}

/// The message goes on one line.
pub(crate) fn failed<'a>(lines: impl Iterator<Item = &'a str>) {
    let lines: Vec<_> = lines.map(str::trim).filter(|line| !line.is_empty()).collect();
    report(&ProxyStatus::Failed { message: lines.join(" ") });
}
