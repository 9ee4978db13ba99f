//! Calls are dropped, delayed, cancelled and reordered at every step, and the record is held against the upstream.

use std::sync::Arc;
use std::time::Duration;

use onrecord_wire::Status;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::script::{Fate, Script, Transport, wait};

/// All has happened by then.
const END: u64 = 5000;

/// One call. Times are in milliseconds.
#[derive(Clone, Debug)]
struct Step {
    name: &'static str,
    pause_before: u64,
    connecting: u64,
    fate: Fate,
    dropped_after: Option<u64>,
    cancelled_after: Option<u64>,
}

fn step() -> impl Strategy<Value = Step> {
    let time = || prop_oneof![Just(0), 0..60_u64];
    let fate = prop_oneof![
        4 => time().prop_map(|after| Fate::Answers { after }),
        1 => time().prop_map(|after| Fate::Breaks { after }),
        1 => Just(Fate::Unreachable),
        1 => Just(Fate::Silent),
    ];
    let (name, mishap) = (prop::sample::select(&["read", "create", "create", "forbidden"][..]), || {
        prop::option::weighted(0.25, time())
    });
    (name, time(), time(), fate, mishap(), mishap()).prop_map(
        |(name, pause_before, connecting, fate, dropped_after, cancelled_after)| Step {
            name,
            pause_before,
            connecting,
            fate,
            dropped_after,
            cancelled_after,
        },
    )
}

async fn play(script: &Arc<Script>, steps: &[Step], lock_freed_at: u64, session_ends_at: Option<u64>) {
    let mut tasks = JoinSet::new();
    let mut at = |time: u64, event: Box<dyn FnOnce(&Script) + Send>| {
        let script = Arc::clone(script);
        tasks.spawn(async move {
            wait(time).await;
            event(&script);
        });
    };
    at(lock_freed_at, Box::new(|script| drop(script.others_lock.lock().take())));
    if let Some(time) = session_ends_at {
        at(time, Box::new(|script| drop(script.end_session())));
    }
    for (id, step) in (1..).zip(steps.iter().cloned()) {
        script.fates.lock().insert(id, (step.connecting, step.fate));
        wait(step.pause_before).await;
        let Ok(call) = script.pipeline.admit(script.request(id, step.name, "")).await else { continue };
        let (ours, theirs) = (Arc::clone(script), Arc::clone(script));
        tasks.spawn(async move {
            let carried =
                timeout(Duration::from_millis(step.dropped_after.unwrap_or(END / 2)), call.carry(&*ours));
            carried.await.into_iter().for_each(|reply| ours.take(reply));
        });
        if let (Some(time), false) = (step.cancelled_after, script.transport == Transport::Rest) {
            tasks.spawn(async move {
                wait(time).await;
                theirs.carry(theirs.cancellation(id)).await;
            });
        }
    }
    tasks.join_all().await;
    wait(END).await;
}

fn check(script: &Script, steps: &[Step]) {
    let (statuses, seen, heard) =
        (script.statuses(), script.seen.lock().clone(), script.agent.heard.lock().clone());
    let (owned, doubts) = (script.owned(), script.doubts());
    assert_eq!(statuses.len(), steps.len(), "each call is recorded once");
    for ((id, step), status) in (1..).zip(steps).zip(statuses) {
        let arrivals: Vec<_> = seen.iter().filter(|(seen, _)| *seen == id).map(|(_, bytes)| bytes).collect();
        let is_owned = owned.contains(&format!("page/{id}"));
        let is_in_doubt = doubts.contains(&format!("1.{id}"));
        if matches!(status, Status::Unsent | Status::Refused) {
            assert!(arrivals.is_empty() && !is_owned && !is_in_doubt, "{id} is {status:?}, and left a trace");
            continue;
        }
        assert_eq!(arrivals, [&script.request(id, step.name, "").bytes()], "{id} is {status:?}");
        assert_ne!(step.name, "forbidden");
        assert!(status == Status::Unknown || matches!(step.fate, Fate::Answers { .. }), "{id} had no answer");
        assert!(
            status == Status::Ok || !(heard.contains(&id) || is_owned),
            "the answer to {id} went unrecorded"
        );
        assert_eq!(is_owned || is_in_doubt, step.name == "create", "the ledger has lost sight of {id}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_record_and_the_ledger_agree_with_what_the_upstream_saw(
        transport in prop::sample::select(&[Transport::Lines, Transport::Http, Transport::Rest][..]),
        steps in prop::collection::vec(step(), 1..12),
        lock_freed_at in prop_oneof![Just(0), 0..250_u64],
        session_ends_at in prop::option::weighted(0.4, 0..300_u64),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let script = Script::new(transport);
        runtime.block_on(play(&script, &steps, lock_freed_at, session_ends_at));
        check(&script, &steps);
    }
}
