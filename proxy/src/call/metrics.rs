//! Counts for Prometheus. No label holds recorded text.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use onrecord_recorder::journal::Entry;
use onrecord_wire::{DECLINED, Status};
use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry, TextEncoder,
};

const SECONDS: [f64; 12] = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0];

pub(crate) struct Metrics {
    registry: Registry,
    pub(super) started: IntCounter,
    ended: IntCounterVec,
    duration: Histogram,
    refusals: IntCounterVec,
    bytes: IntCounterVec,
    unwritten: IntCounter,
    pub(crate) connections: IntGauge,
    pub(crate) turned_away: IntCounterVec,
    pub(crate) is_stopping: AtomicBool,
    is_journal_failing: AtomicBool,
}

impl Metrics {
    pub(crate) fn new() -> prometheus::Result<Self> {
        fn added<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> prometheus::Result<C> {
            registry.register(Box::new(collector.clone())).map(|()| collector)
        }
        let registry = Registry::new_custom(Some("onrecord".into()), None)?;
        let counter = |name, help| added(&registry, IntCounter::new(name, help)?);
        let labelled =
            |name, help, labels| added(&registry, IntCounterVec::new(Opts::new(name, help), labels)?);
        let duration =
            HistogramOpts::new("call_duration_seconds", "Time from a call's request to its outcome.");
        let metrics = Self {
            started: counter("calls_started_total", "Calls that have begun.")?,
            ended: labelled("calls_total", "Calls that have an outcome.", &["status"])?,
            duration: added(&registry, Histogram::with_opts(duration.buckets(SECONDS.into()))?)?,
            refusals: labelled(
                "refusals_total",
                "Refusals, and those that an audit only noted.",
                &["code", "enforced"],
            )?,
            bytes: labelled("body_bytes_total", "Bytes of messages, by their sender.", &["from"])?,
            unwritten: counter("journal_failures_total", "Lines that the journal could not take.")?,
            connections: added(&registry, IntGauge::new("connections", "Open connections from agents.")?)?,
            turned_away: labelled(
                "turned_away_total",
                "Requests that the listener did not let in.",
                &["http_status"],
            )?,
            is_stopping: false.into(),
            is_journal_failing: false.into(),
            registry,
        };
        // A series that appears only with its first event has no rate for that event.
        for label in Status::ALL.map(Status::as_str).into_iter().chain([DECLINED]) {
            metrics.ended.with_label_values(&[label]);
        }
        Ok(metrics)
    }

    pub(crate) fn render(&self) -> prometheus::Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }

    /// Why calls would not pass now, if they would not.
    pub(crate) fn failure(&self) -> Option<&'static str> {
        let stopping = self.is_stopping.load(Relaxed).then_some("the proxy is stopping");
        stopping.or(self.is_journal_failing.load(Relaxed).then_some("the journal's last write failed"))
    }

    pub(super) fn count_line(&self, entry: &Entry<'_>) {
        if let Some(body) = &entry.body {
            self.bytes.with_label_values(&[entry.from.as_str()]).inc_by(body.size);
        }
        if let Some(refusal) = entry.refusal {
            self.refusals.with_label_values(&[refusal.code.as_str(), &(!entry.is_audit).to_string()]).inc();
        }
    }

    pub(super) fn count_outcome(&self, status: Status, is_probe: bool, duration: Duration) {
        let label = if is_probe && status == Status::Error { DECLINED } else { status.as_str() };
        self.ended.with_label_values(&[label]).inc();
        self.duration.observe(duration.as_secs_f64());
    }

    pub(super) fn count_write(&self, is_written: bool) {
        self.is_journal_failing.store(!is_written, Relaxed);
        self.unwritten.inc_by((!is_written).into());
    }
}
