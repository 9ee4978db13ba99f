//! A run's calls, with the transcript's turns and invented claims between them. The page asks only for what is in view.

use std::collections::HashMap;
use std::sync::Arc;

use onrecord_recorder::Run;
use onrecord_recorder::calls::{CallId, Filter, Index};
use onrecord_review::{Account, Bundle, TRANSCRIPT_FILE, Verdict};
use onrecord_wire::Status;
use onrecord_wire::text::clipped;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::routes::Query;
use crate::{Answer, Fault, Viewer};

const MAX_ROWS: usize = 500;
const BRIEF: usize = 200;

pub(crate) struct Reading {
    pub(crate) index: Index,
    /// The last search, and for each call whether it matched when it had so many lines.
    search: (String, HashMap<CallId, (usize, bool)>),
}

/// A turn or a false claim, after this call or else before all.
pub(crate) struct Aside {
    pub(crate) after: Option<CallId>,
    pub(crate) row: Value,
}

#[derive(Clone, Copy)]
enum Item {
    Call(usize),
    Aside(usize),
}

impl Viewer {
    pub(crate) fn reading(&self, run: &Run) -> Result<Arc<Mutex<Reading>>, Fault> {
        self.caches.readings.lasting(run, || {
            Mutex::new(Reading { index: Index::new(run.clone()), search: Default::default() })
        })
    }

    pub(crate) fn timeline(&self, run: &Run, query: &Query) -> Answer {
        let has_transcript = run.folder().join(TRANSCRIPT_FILE).exists();
        let account =
            || if has_transcript { Ok(Bundle::of_stored(run)?.account) } else { Ok::<_, Fault>(None) };
        let asides =
            self.caches.asides.get(run, || Ok(account()?.as_ref().map(asides).unwrap_or_default()))?;
        let (reading, is_live) = (self.reading(run)?, run.is_live());
        let mut reading = reading.lock();
        reading.index.catch_up()?;
        let items = reading.items(&asides, query)?;
        let index = &mut reading.index;
        let id = |item: &Item, index: &Index| match item {
            Item::Call(at) => index.entries()[*at].call.to_string(),
            Item::Aside(at) => format!("t{at}"),
        };
        let found =
            query.text("find").and_then(|wanted| items.iter().position(|item| id(item, index) == wanted));
        let count = query.parsed("count").unwrap_or(MAX_ROWS).min(MAX_ROWS);
        let from = found.map_or(query.parsed("from").unwrap_or(0), |found| found.saturating_sub(count / 2));
        let mut rows = Vec::new();
        for item in items.iter().skip(from).take(count) {
            let mut row = match *item {
                Item::Call(at) => call_row(index, at, is_live)?,
                Item::Aside(at) => asides[at].row.clone(),
            };
            row["id"] = id(item, index).into();
            rows.push(row);
        }
        let entries = index.entries();
        let counts = Status::ALL.map(|status| {
            let is_so = |entry: &&onrecord_recorder::calls::Entry| {
                status_of(entry.status, is_live) == status.as_str()
            };
            (status.as_str().to_owned(), json!(entries.iter().filter(is_so).count()))
        });
        let shown = items
            .iter()
            .filter_map(|item| if let Item::Call(at) = item { entries[*at].duration_us } else { None });
        Ok(json!({
            "total": items.len(), "calls": entries.len(), "from": from, "found": found, "rows": rows, "live": is_live,
            "counts": serde_json::Map::from_iter(counts),
            "false_claims": asides.iter().filter(|aside| aside.row["kind"] == "claim").count(),
            "slowest_ms": shown.max().unwrap_or(0) as f64 / 1000.0,
            "started_at": entries.first().map(|first| first.started_at),
        }))
    }
}

impl Reading {
    fn items(&mut self, asides: &[Aside], query: &Query) -> Result<Vec<Item>, Fault> {
        let (status, text, is_actions_only) =
            (query.text("status"), query.text("q"), query.text("actions").is_some());
        let is_shown = |aside: &Aside| {
            let has_text = |text: &str| {
                let mut parts = ["title", "text"].into_iter().filter_map(|part| aside.row[part].as_str());
                parts.any(|own| own.to_lowercase().contains(&text.to_lowercase()))
            };
            status.is_none_or(|status| aside.row["kind"] == status) && text.is_none_or(has_text)
        };
        // Each aside goes before the entry at this place.
        let place = |aside: &Aside| {
            aside.after.and_then(|call| self.index.place_of(call)).map_or(0, |place| place + 1)
        };
        let mut waiting: Vec<_> = asides
            .iter()
            .enumerate()
            .filter(|(_, aside)| is_shown(aside))
            .map(|(at, aside)| (place(aside), at))
            .collect();
        waiting.sort_unstable();
        let (mut waiting, mut items) = (waiting.into_iter().peekable(), Vec::new());
        for at in 0..self.index.entries().len() {
            items.extend(
                std::iter::from_fn(|| waiting.next_if(|(place, _)| *place <= at))
                    .map(|(_, aside)| Item::Aside(aside)),
            );
            let entry = &self.index.entries()[at];
            if (entry.is_agents_action || !is_actions_only)
                && status.is_none_or(|status| entry.status.unwrap_or(Status::Unknown).as_str() == status)
                && text.map_or(Ok(true), |text| self.mentions(at, text))?
            {
                items.push(Item::Call(at));
            }
        }
        items.extend(waiting.map(|(_, aside)| Item::Aside(aside)));
        Ok(items)
    }

    fn mentions(&mut self, at: usize, text: &str) -> Result<bool, Fault> {
        let (last, known) = &mut self.search;
        if last != text {
            (*last, *known) = (text.to_owned(), HashMap::new());
        }
        let (id, lines) = (self.index.entries()[at].call, self.index.entries()[at].lines());
        if let Some((_, matches)) = known.get(&id).filter(|(then, _)| *then == lines) {
            return Ok(*matches);
        }
        let filter = Filter { text: Some(text.to_owned()), ..Filter::default() };
        let matches = self.index.read(id, |_| {})?.is_some_and(|call| filter.passes(&call));
        known.insert(id, (lines, matches));
        Ok(matches)
    }
}

pub(crate) fn status_of(status: Option<Status>, is_live: bool) -> &'static str {
    status.map_or(if is_live { "pending" } else { "unknown" }, Status::as_str)
}

fn call_row(index: &mut Index, at: usize, is_live: bool) -> Answer {
    let (id, status) = (index.entries()[at].call, index.entries()[at].status);
    let call = index.read(id, |_| {})?.ok_or("the journal has changed; load the page again")?;
    Ok(json!({
        "kind": "call",
        "title": clipped(&call.title(), BRIEF),
        "text": call.arguments.as_ref().filter(|_| call.is_action()).map(|arguments| clipped(arguments.get(), BRIEF)),
        "status": status_of(status, is_live),
        "is_action": call.is_agents_action(),
        "would_refuse": call.refusal.is_some_and(|refusal| !refusal.enforced),
        "started_at": call.started_at,
        "duration_ms": call.duration_ms,
    }))
}

/// In the transcript's order.
pub(crate) fn asides(account: &Account) -> Vec<Aside> {
    let (mut asides, mut turns, mut latest) = (Vec::new(), account.turns.iter().peekable(), None);
    for at in 0..=account.claims.len() {
        while let Some(turn) = turns.next_if(|turn| turn.uses_before <= at) {
            latest = turn.after_call;
            asides.push(Aside {
                after: latest,
                row: json!({"kind": "turn", "title": turn.role, "text": turn.text}),
            });
        }
        let Some(claim) = account.claims.get(at).filter(|claim| claim.verdict != Verdict::Unreported) else {
            continue;
        };
        latest = claim.call.or(latest);
        if claim.verdict.is_failure() {
            let row = json!({"kind": "claim", "status": claim.verdict, "title": claim.name, "text": claim.arguments.to_string(), "detail": claim.detail});
            asides.push(Aside { after: latest, row });
        }
    }
    asides
}
