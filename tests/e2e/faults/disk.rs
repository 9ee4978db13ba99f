//! Failing disks and stepping clocks, through the seam in `wire/src/fault.rs`.

use std::fs::{self, File};

use super::world::{Way, World};
use crate::support::until;

/// MCP and REST each have their own steps in the pipeline.
const DOORS: [Way; 2] = [Way::Stdio, Way::Rest];

fn fail(world: &World, step: &str, first: u64, last: u64) {
    world.lab.write(&format!("{step}.fails"), format!("{first} {last}"));
}

fn count(world: &World, step: &str) -> u64 {
    fs::metadata(world.lab.path(step)).map_or(0, |tally| tally.len())
}

/// Fails `length` steps in a row from each step on, until the work ends before the fault comes.
fn fail_each(ways: &[Way], step: &str, length: u64) {
    Way::each(ways, |way| {
        // A journal's first step is its header's, without which the proxy does not start.
        for first in 1 + u64::from(step.starts_with("journal")).. {
            let (world, case) = (World::new(way), format!("{step} {first}"));
            fail(&world, step, first, first + length - 1);
            let mut proxy = world.start(if step == "journal-sync" { &["--sync"] } else { &[] });
            assert!(world.work(&proxy.agent), "{case}: a call got no reply");
            let is_over = count(&world, step) >= first + length - 1;
            assert!(world.is_answered(&proxy.agent, "create") || !is_over, "{case}: calls do not pass again");
            proxy.stop();
            world.audit(&case);
            let verdict = world.read_with_every_tool(&case);
            let is_seal_lost = step == "journal-write" && count(&world, step) < first + length;
            assert!(verdict == 0 || (verdict == 3 && is_seal_lost), "{case}: verify gave {verdict}");
            if count(&world, step) < first {
                return assert!(first > 6, "{step} is hardly ever reached");
            }
        }
    });
}

#[test]
fn any_journal_write_may_fail() {
    fail_each(&Way::ALL, "journal-write", 1);
}

#[test]
fn the_disk_may_fill_for_good_at_any_write() {
    fail_each(&[Way::Http], "journal-write", 1000);
}

#[test]
fn any_journal_sync_may_fail() {
    fail_each(&DOORS, "journal-sync", 1);
}

#[test]
fn any_ledger_write_may_fail() {
    fail_each(&DOORS, "ledger-write", 1);
}

#[test]
fn any_ledger_sync_may_fail() {
    fail_each(&DOORS, "ledger-sync", 1);
}

#[test]
fn a_proxy_that_cannot_begin_its_journal_does_not_start() {
    for step in ["journal-write", "journal-sync"] {
        let world = World::new(Way::Stdio);
        fail(&world, step, 1, 1);
        assert_eq!(world.command(&["--sync"]).output().unwrap().status.code(), Some(125));
        let mut proxy = world.start(&[]);
        assert!(world.is_answered(&proxy.agent, "create"));
        proxy.stop();
        assert_eq!(world.read_with_every_tool(step), 0);
    }
}

#[test]
fn calls_that_wait_together_share_one_sync_and_none_goes_before_it() {
    const CALLS: usize = 50;
    Way::each(&[Way::Http, Way::Rest, Way::ToHttp, Way::ToStdio], |way| {
        let world = World::new(way);
        let mut proxy = world.start(&["--sync"]);
        assert!(world.is_answered(&proxy.agent, "read"));
        let (before, disk) =
            (count(&world, "journal-sync"), File::open(world.lab.path("journal-sync")).unwrap());
        disk.lock().unwrap();
        std::thread::scope(|scope| {
            (0..CALLS).for_each(|_| _ = scope.spawn(|| world.call(&proxy.agent, "stall", 0)));
            let written = || world.lab.journal("r").matches(r#""role":"request""#).count();
            until("all requests to be written", || (written() == CALLS + 1).then_some(()));
            let seen_early = world.store.truth().seen.len() - 1;
            disk.unlock().unwrap();
            until("all requests to arrive", || (world.store.truth().seen.len() == CALLS + 1).then_some(()));
            let syncs = count(&world, "journal-sync") - before;
            proxy.process.signal("TERM");
            // The sync that was stalled, and one for all that came meanwhile.
            assert!(seen_early == 0 && (1..=2).contains(&syncs), "{seen_early} went early; {syncs} syncs");
        });
        proxy.stop();
    });
}

#[test]
fn a_clock_that_steps_back_changes_no_order_and_no_duration() {
    Way::each(&DOORS, |way| {
        let world = World::new(way);
        // Between the first request and its answer.
        fail(&world, "clock", 3, u64::MAX);
        let mut proxy = world.start(&[]);
        assert!(world.work(&proxy.agent));
        proxy.stop();
        world.audit("clock");
        assert_eq!(world.read_with_every_tool("clock"), 0);
        let calls = world.lab.calls("r");
        assert!(calls[0]["started_at"].as_str() > calls[1]["started_at"].as_str(), "the clock did not step");
        assert_eq!(world.lab.column("r", "call"), ["1.1", "1.2", "1.3"]);
        assert!(calls.iter().all(|call| call["duration_ms"].as_f64().is_some_and(|ms| ms > 0.0 && ms < 3e6)));
    });
}
