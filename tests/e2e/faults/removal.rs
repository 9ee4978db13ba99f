//! A live run's folder is removed, or its journal replaced.

use std::fs;
use std::path::Path;

use super::world::{Way, World};
use crate::support::until;

fn calls_stop_after(change: fn(&Path)) {
    Way::each(&Way::ALL, |way| {
        let world = World::new(way);
        let mut proxy = world.start(&[]);
        assert!(world.is_answered(&proxy.agent, "read"));
        change(&world.lab.path("home/runs/r"));
        until("the proxy to notice", || (!world.is_answered(&proxy.agent, "read")).then_some(()));
        for tool in ["read", "create"] {
            let (mark, reply) = world.call(&proxy.agent, tool, 0);
            assert!(reply.contains("unrecorded"), "{tool}: {reply}");
            assert!(!world.store.truth().seen.contains(&mark), "{tool} went on with no record");
        }
        proxy.stop();
    });
}

#[test]
fn no_call_passes_once_its_run_is_removed() {
    calls_stop_after(|run| fs::remove_dir_all(run).unwrap());
}

#[test]
fn no_call_passes_once_its_journal_is_replaced() {
    calls_stop_after(|run| {
        fs::copy(run.join("1.jsonl"), run.join("copy")).unwrap();
        fs::rename(run.join("copy"), run.join("1.jsonl")).unwrap();
    });
}
