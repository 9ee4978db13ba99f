//! The life of a call alone, with no socket and no process.

mod model;
mod script;

use onrecord_wire::Status;
use tokio::time::timeout;

use super::table::LIMIT;
use script::{Fate, Script, Transport, wait};

const ALL: [Transport; 3] = [Transport::Lines, Transport::Http, Transport::Rest];

#[tokio::test(start_paused = true)]
async fn the_status_follows_from_the_state_in_which_a_call_is_dropped() {
    for transport in ALL {
        let script = Script::new(transport);
        script.fates.lock().extend([(2, (50, Fate::Silent)), (3, (0, Fate::Breaks { after: 50 }))]);
        // It waits for the lock, for a connection, and for its answer.
        for id in 1..=3 {
            let carried = script.carry(script.request(id, "create", ""));
            assert!(timeout(std::time::Duration::from_millis(20), carried).await.is_err());
            script.others_lock.lock().take();
        }
        wait(1000).await;
        assert_eq!(script.statuses(), [Status::Unsent, Status::Unsent, Status::Unknown], "{transport:?}");
        assert_eq!((script.seen_ids(), script.doubts()), (vec![3], vec!["1.3".to_owned()]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_session_ends_while_it_waits_can_no_longer_be_sent() {
    for (transport, is_locked) in
        [(Transport::Lines, true), (Transport::Http, true), (Transport::Http, false)]
    {
        let script = Script::new(transport);
        script.fates.lock().insert(1, (50, Fate::Answers { after: 0 }));
        if !is_locked {
            script.others_lock.lock().take();
        }
        let end_session = async {
            wait(20).await;
            let replies = script.end_session();
            script.others_lock.lock().take();
            replies
        };
        let ((), replies) = tokio::join!(script.carry(script.request(1, "create", "")), end_session);
        wait(1000).await;
        assert!(matches!(&replies[..], [only] if only.text.contains("was not sent")));
        assert_eq!(
            (script.statuses(), script.seen_ids(), script.doubts()),
            (vec![Status::Unsent], vec![], vec![])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn past_the_limit_abandoned_calls_are_forgotten_and_awaited_ones_kept() {
    let (script, text) = (Script::new(Transport::Lines), "a ".repeat(LIMIT / 32));
    script.others_lock.lock().take();
    for id in 1..=20 {
        script.fates.lock().insert(id, (0, Fate::Silent));
        script.carry(script.request(id, "create", &text)).await;
        if id > 1 {
            script.carry(script.cancellation(id)).await;
        }
        assert!(!script.pipeline.table.is_full());
    }
    for id in [1, 2, 20] {
        script.answer_later(id, id);
    }
    wait(1000).await;
    assert_eq!(script.statuses()[..2], [Status::Ok; 2], "a forgotten call's answer is still recorded");
    assert_eq!(script.owned(), ["page/1", "page/20"]);
}

#[tokio::test(start_paused = true)]
async fn while_awaited_changes_fill_the_table_further_ones_are_refused_and_reads_pass() {
    let (script, text) = (Script::new(Transport::Lines), "a ".repeat(LIMIT / 16));
    script.others_lock.lock().take();
    for id in 1..=9 {
        script.fates.lock().insert(id, (0, Fate::Answers { after: 500 }));
        script.carry(script.request(id, "create", &text)).await;
    }
    script.carry(script.request(10, "read", "")).await;
    wait(1000).await;
    assert_eq!(script.statuses()[7..], [Status::Ok, Status::Refused, Status::Ok]);
    assert_eq!((script.owned().len(), script.doubts().len()), (8, 0));
}
