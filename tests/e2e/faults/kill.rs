//! SIGKILL under load.

use std::time::Duration;

use sha2::{Digest, Sha256};

use super::world::{Way, World};
use crate::support::until;

const AGENTS: usize = 6;

#[test]
fn a_kill_at_any_moment_loses_nothing_that_was_passed_on() {
    Way::each(&Way::ALL, |way| {
        let world = World::new(way);
        // Each proxy takes over the run and the ledger as the last one left them.
        for seed in 0..4 {
            let (case, random) = (format!("seed {seed}"), Sha256::digest(format!("{way:?} {seed}")));
            let mut proxy = world.start(if seed % 2 == 0 { &["--sync"] } else { &[] });
            let made = world.store.truth();
            std::thread::scope(|scope| {
                for thing in made.seen.iter().rev().take(AGENTS) {
                    scope.spawn(|| world.call(&proxy.agent, "delete", *thing));
                }
                (0..AGENTS).for_each(|_| _ = scope.spawn(|| (0..100).all(|_| world.work(&proxy.agent))));
                let moment = made.seen.len() + 1 + usize::from(random[0] % 24);
                until("the load", || (world.store.truth().seen.len() >= moment).then_some(()));
                std::thread::sleep(Duration::from_micros(u64::from(random[1]) * 10));
                proxy.process.0.kill().unwrap();
            });
            assert_eq!(proxy.process.exit_code(), None);
            world.audit(&case);
            assert_eq!(world.read_with_every_tool(&case), 3, "{case}");
        }
    });
}

#[test]
fn a_kill_before_the_header_is_whole_leaves_a_run_that_reads() {
    for start in ["", r#"{"at":"20"#] {
        let world = World::new(Way::Stdio);
        std::fs::create_dir_all(world.lab.path("home/runs/r")).unwrap();
        world.lab.write("home/runs/r/1.jsonl", start);
        world.audit(start);
        assert_eq!(world.read_with_every_tool(start), 3);
        let mut proxy = world.start(&[]);
        assert!(world.work(&proxy.agent));
        proxy.stop();
        world.audit(start);
        assert_eq!(world.read_with_every_tool(start), 3);
    }
}
