//! A word from the linter on stderr as instructions and tool lists go by. It works on a thread of its own.

use std::collections::{BTreeSet, HashSet};
use std::hash::BuildHasher;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use onrecord_lint::{Options, Server, Severity};
use onrecord_proxy::{Observer, Seen};
use onrecord_wire::Json;

use crate::commands::lint::{lint_one, tally};
use crate::terminal::units;

/// After this many different things, a server that keeps changing is left to `onrecord lint`.
const MAX_SUMMARIES: usize = 20;
const EXIT_WAIT: Duration = Duration::from_millis(300);

/// Dropping it gives a summary that is under way a moment to appear.
pub(super) struct Summary {
    queue: SyncSender<Option<Seen>>,
    has_ended: Receiver<()>,
}

pub(super) fn start(server: String, run: String) -> (Observer, Summary) {
    let ((queue, queued), (is_working, has_ended)) =
        (mpsc::sync_channel::<Option<Seen>>(8), mpsc::channel::<()>());
    _ = std::thread::Builder::new().spawn(move || {
        let _is_working = is_working;
        let mut told = HashSet::<u64>::new();
        while let Ok(Some(seen)) = queued.recv() {
            if told.len() < MAX_SUMMARIES && told.insert(told.hasher().hash_one(&seen)) {
                tell(&server, &run, &seen);
            }
        }
    });
    let observer = queue.clone();
    (Box::new(move |seen| _ = observer.try_send(Some(seen))), Summary { queue, has_ended })
}

impl Drop for Summary {
    fn drop(&mut self) {
        _ = self.queue.try_send(None);
        _ = self.has_ended.recv_timeout(EXIT_WAIT);
    }
}

/// It quotes nothing from the server, whose words may hold a secret.
fn tell(name: &str, run: &str, seen: &Seen) {
    let mut server = Server::named(name);
    match seen {
        Seen::Hello(hello) => Json::parse(hello).into_iter().for_each(|hello| server.read_hello(hello)),
        Seen::Tools(pages) => server.read_pages(pages),
    }
    let (_, report) = lint_one(server, &Options { skips_tokens: true, ..Options::default() });
    let grave: Vec<_> = report.findings.iter().filter(|finding| finding.severity > Severity::Note).collect();
    let Some(size) = report.servers.first() else { return };
    let summary = match (seen, size.instructions.strictest()) {
        (Seen::Hello(_), None) => return,
        (Seen::Hello(_), Some(cut)) => format!(
            "instructions-truncated: {name}'s instructions have {} characters, and a client that keeps {} loses {}, with {}",
            size.instructions.length,
            cut.limit,
            cut.lost,
            units::count(cut.lost_rules.len(), "hard rule"),
        ),
        (Seen::Tools(_), _) => {
            let listing = format!(
                "{name} lists {} in {}",
                units::count(size.tools.len(), "tool"),
                units::bytes(size.bytes as u64)
            );
            if grave.is_empty() {
                return tracing::info!("{listing}, and the linter finds no fault");
            }
            let rules =
                Vec::from_iter(grave.iter().map(|finding| finding.rule).collect::<BTreeSet<_>>()).join(", ");
            format!(
                "{listing}, with {} ({rules})",
                tally(&report.findings, &[Severity::Error, Severity::Warning])
            )
        }
    };
    tracing::warn!("{summary}; see `onrecord lint --run {run}`");
}
