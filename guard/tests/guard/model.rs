//! The guard against a model that knows the truth: nothing unowned changes, and nothing owned is refused.

use std::collections::BTreeMap;

use onrecord_guard::{Action, Answer, Outcome};
use onrecord_wire::Json;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{Begun, Desk, failed, said};

const POLICY: &str = r#"
    version = 1
    [[rule]]
    tool = "create"
    grants = ["x/{result.path|segments}"]
    [[rule]]
    tool = "write"
    grants = ["x/{args.path|segments}"]
    probe = { tool = "stat", arguments = { path = "{args.path}" }, absent = "^absent" }
    [[rule]]
    tool = "update"
    requires = ["x/{args.path|segments}"]
    [[rule]]
    tool = "rename"
    moves = { from = "x/{args.path|segments}", to = "x/{args.to|segments}" }
    probe = { tool = "stat", arguments = { path = "{args.to}" }, absent = "^absent" }
    [[rule]]
    tool = "delete"
    releases = ["x/{args.path|segments}"]
"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    Fails,
    /// The proxy dies before the upstream acts, or after.
    CrashBefore,
    CrashAfter,
    /// The upstream acts, and the proxy learns only that no answer came.
    Unanswered,
}

#[derive(Clone, Debug)]
struct Thing {
    maker: &'static str,
    /// Whether its maker saw it made, and has sent nothing since with an unknown outcome.
    is_certain: bool,
}

/// An upstream that hands out freed names again, and whose writes and renames overwrite.
#[derive(Default)]
struct World {
    things: BTreeMap<String, Thing>,
    /// Names that the ledger may still hold after a lost answer.
    haunted: Vec<String>,
    in_flight: Vec<InFlight>,
    /// What calls named whose proxy died.
    unanswered: Vec<String>,
}

type Step = (&'static str, &'static str, String, String, Fault);

struct InFlight {
    owner: &'static str,
    tool: &'static str,
    path: String,
    to: String,
    fault: Fault,
    begun: Option<Begun>,
    /// Once the upstream has acted.
    answer: Option<Answer>,
}

fn are_related(one: &str, other: &str) -> bool {
    is_at_or_below(one, other) || is_at_or_below(other, one)
}

fn is_at_or_below(name: &str, container: &str) -> bool {
    name == container || name.starts_with(&format!("{container}/"))
}

impl World {
    fn family(&self, path: &str) -> Vec<String> {
        self.things.keys().filter(|name| is_at_or_below(name, path)).cloned().collect()
    }

    /// `None` for a call that is refused.
    fn begin(&mut self, desk: &Desk, (owner, tool, path, to, fault): Step) -> Option<InFlight> {
        let arguments = json!({"path": path, "to": to}).to_string();
        let stat = |probe: &str| {
            if self.things.keys().any(|name| probe.contains(&format!("\"{name}\""))) {
                said("there")
            } else {
                failed("absent")
            }
        };
        let verdict = desk.begin(owner, &Action::of_tool(tool, Json::parse(&arguments)), stat);

        let is_theirs = |name: &String| {
            self.things.get(name).is_some_and(|thing| thing.maker == owner && thing.is_certain)
        };
        let is_clear = self.family(&path).iter().all(is_theirs)
            && !self.haunted.iter().any(|name| is_at_or_below(name, &path));
        let must_pass = match tool {
            "create" => true,
            "write" => is_theirs(&path) || !self.things.contains_key(&path),
            "update" => is_theirs(&path),
            "rename" => is_theirs(&path) && is_clear && !self.things.contains_key(&to),
            _ => is_theirs(&path) && is_clear,
        };
        // It may have to wait for a call that has had no answer, or find its thing given up by one.
        let may_wait = self
            .in_flight
            .iter()
            .flat_map(|call| [&call.path, &call.to])
            .chain(&self.unanswered)
            .any(|busy| are_related(busy, &path) || are_related(busy, &to));
        let is_unsettled = self.in_flight.iter().any(|call| call.tool == "create");
        assert!(
            verdict.is_ok() || !must_pass || may_wait || is_unsettled,
            "wrongly refused: {:?}",
            verdict.unwrap_err()
        );
        Some(InFlight { owner, tool, path, to, fault, begun: verdict.ok()?, answer: None })
    }

    /// The upstream takes its turn at a call.
    fn land(&mut self, call: &InFlight) -> Answer {
        let InFlight { owner, tool, ref path, ref to, fault, .. } = *call;
        let removes = matches!(tool, "rename" | "delete");
        let victims = [(tool != "create").then_some(path), (tool == "rename").then_some(to)];
        for victim in victims.into_iter().flatten().filter_map(|name| self.things.get(name)) {
            assert_eq!(victim.maker, owner, "{tool} changed another's thing");
        }
        let removed = if removes { self.family(path) } else { Vec::new() };
        for child in removed.iter().map(|name| &self.things[name]) {
            assert!(child.maker == owner || !child.is_certain, "{tool} took another's thing along");
        }

        let is_seen = matches!(fault, Fault::None | Fault::Fails);
        if removes && !is_seen {
            self.haunted.extend(self.family(path));
            self.things
                .iter_mut()
                .filter(|(name, _)| is_at_or_below(name, path))
                .for_each(|(_, thing)| thing.is_certain = false);
        }
        match fault {
            Fault::Fails | Fault::CrashBefore => failed("no"),
            _ => self.apply(owner, tool, path, to, is_seen),
        }
    }

    /// Moves a call on by one step: the upstream acts, or the guard hears of it.
    fn advance(&mut self, desk: &Desk, at: usize) {
        let mut call = self.in_flight.remove(at);
        let Some(answer) = call.answer.take() else {
            call.answer = Some(self.land(&call));
            return self.in_flight.insert(at, call);
        };
        match call.fault {
            Fault::CrashBefore | Fault::CrashAfter => self.unanswered.extend([call.path, call.to]),
            Fault::Unanswered => desk.settle(call.begun, &Answer::bare(Outcome::Unknown)),
            _ => desk.settle(call.begun, &answer),
        }
    }

    fn apply(&mut self, maker: &'static str, tool: &str, path: &str, to: &str, is_certain: bool) -> Answer {
        let has_parent = path.rsplit_once('/').is_none_or(|(parent, _)| self.things.contains_key(parent));
        match tool {
            "create" => {
                let name = (0..)
                    .map(|number: u32| number.to_string())
                    .find(|name| !self.things.contains_key(name))
                    .unwrap();
                self.things.insert(name.clone(), Thing { maker, is_certain });
                return said(json!({"path": name}));
            }
            "write" if has_parent => {
                _ = self.things.entry(path.to_owned()).or_insert(Thing { maker, is_certain })
            }
            "write" => return failed("no parent"),
            "rename" if path == to || path.contains('/') => return failed("cannot"),
            "rename" | "delete" => {
                let replaced = if tool == "rename" { self.family(to) } else { Vec::new() };
                replaced.iter().for_each(|name| _ = self.things.remove(name));
                for name in self.family(path) {
                    let thing = self.things.remove(&name);
                    if tool == "delete" {
                        continue;
                    }
                    let renamed = name.replacen(path, to, 1);
                    self.haunted
                        .extend(thing.as_ref().filter(|thing| !thing.is_certain).map(|_| renamed.clone()));
                    self.things.extend(thing.map(|thing| (renamed, thing)));
                }
            }
            _ => {}
        }
        said("done")
    }
}

fn step() -> impl Strategy<Value = Step> {
    let faults = &[Fault::Fails, Fault::CrashBefore, Fault::CrashAfter, Fault::Unanswered][..];
    (
        prop::sample::select(&["ana", "bo"][..]),
        prop::sample::select(&["create", "write", "write", "update", "rename", "delete"][..]),
        "[0-3](/[ab])?",
        "[0-3]",
        prop_oneof![8 => Just(Fault::None), 2 => prop::sample::select(faults)],
    )
}

fn world() -> (Desk, World) {
    let existing = Thing { maker: "a colleague", is_certain: false };
    (Desk::new(POLICY), World { things: BTreeMap::from([("0".to_owned(), existing)]), ..World::default() })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_guard_agrees_with_the_truth(steps in prop::collection::vec(step(), 1..60)) {
        let (desk, mut world) = world();
        for step in steps {
            let call = world.begin(&desk, step);
            world.in_flight.extend(call);
            while !world.in_flight.is_empty() {
                world.advance(&desk, 0);
            }
        }
    }

    /// After each call begins, some of those in flight move on, in any order.
    #[test]
    fn no_order_of_calls_in_flight_changes_anothers_thing(
        steps in prop::collection::vec((step(), prop::collection::vec(any::<prop::sample::Index>(), 0..4)), 1..80)
    ) {
        let (desk, mut world) = world();
        for ((owner, tool, path, to, _), turns) in steps {
            // Those that choose a name go one at a time, by a lock that is the proxy's.
            let chooses = |tool: &str| matches!(tool, "write" | "rename" | "create");
            if !(chooses(tool) && world.in_flight.iter().any(|call| chooses(call.tool))) {
                let call = world.begin(&desk, (owner, tool, path, to, Fault::None));
                world.in_flight.extend(call);
            }
            for turn in turns {
                if !world.in_flight.is_empty() {
                    world.advance(&desk, turn.index(world.in_flight.len()));
                }
            }
        }
    }
}
