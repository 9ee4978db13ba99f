//! A policy from unguarded runs. `docs/learning.md` says what it takes for evidence.
//!
//! The calls become a [`Trace`] of where each value stood. The values that were new in one call and came back in
//! another are [`Keys`]. What each operation did with those is its effect, and each effect becomes a rule.

mod creation;
mod effects;
mod exchange;
mod fields;
mod flow;
mod folders;
mod groups;
mod keys;
mod limits;
mod listings;
mod made;
mod names;
mod offered;
mod probes;
mod recipes;
mod requests;
mod routes;
mod runs;
mod text;
mod trace;
mod writes;

use onrecord_guard::Policy;
use onrecord_recorder::journal::RunSurvey;

use keys::Keys;
use recipes::Recipe;
pub use runs::LearnError;
use runs::Runs;
use trace::Trace;
use writes::Write;

pub struct Learned {
    pub text: String,
    pub policy: Policy,
    /// For each write of the runs, what its rule takes it to do.
    pub writes: Vec<String>,
    /// The kinds of things that it grants and has no recipe to remove.
    pub unswept: Vec<String>,
    /// Calls that show nothing, since the upstream's answer is not in the record.
    pub unanswered: usize,
}

impl Learned {
    /// `runs` have their names. With `server`, the calls to other servers are passed over.
    pub fn from_runs(runs: &[(String, RunSurvey)], server: Option<&str>) -> Result<Self, LearnError> {
        let Runs { calls, read_tools, read_only, unanswered } = Runs::read(runs, server)?;
        let trace = Trace::new(calls, read_tools);
        let keys = Keys::of(&trace);
        let effects = effects::of_writes(&keys);
        let writes = Write::all(&keys, &effects);
        let (mut recipes, mut unswept) = (Vec::new(), Vec::new());
        for key in (0..keys.all.len()).filter(|key| writes.iter().any(|write| write.grants() == Some(*key))) {
            match Recipe::of(&keys, key, &writes) {
                Some(recipe) => recipes.push(recipe),
                None if keys.all[key].parent.is_none() => unswept.push(keys.all[key].label.clone()),
                None => {}
            }
        }
        let names: Vec<_> = runs.iter().map(|(name, _)| name.as_str()).collect();
        let text = text::policy(&keys, &writes, &recipes, &read_only, &names);
        let policy = Policy::parse("the learned policy", &text).map_err(LearnError::Invalid)?;
        let describe = |write: &Write<'_>| {
            let (_, operation) = write.effect.operation.matcher();
            format!("{operation} {}. {}", write.summary(), write.doubt().unwrap_or_default())
                .trim_end()
                .to_owned()
        };
        let writes = writes.iter().map(describe).collect();
        Ok(Self { text, policy, writes, unswept, unanswered })
    }
}
