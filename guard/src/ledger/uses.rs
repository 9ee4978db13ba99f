//! Calls in flight. A thing is not removed while another call acts on it or creates in it, nor the other way round.

use jiff::{SignedDuration, Timestamp};
use onrecord_wire::reply::{Refusal, RefusalCode};

use super::{Claimant, Error, Holding, Table, Use};
use crate::action::brief;
use crate::verdict::Holdings;
use crate::{Plan, Resource};

/// A call that gets no answer, or whose proxy dies, counts as in flight for this long.
const LONGEST_USE: SignedDuration = SignedDuration::from_mins(5);

/// Notes what the call acts on. If `waits`, it is refused instead while another is in its way.
pub(super) fn begin(
    table: &mut dyn Table,
    plan: &Plan,
    who: &Claimant,
    holdings: &Holdings,
    removed: &[Holding],
    waits: bool,
) -> Result<Result<(), Refusal>, Error> {
    let mains = holdings.values().filter_map(|holding| holding.alias_of.as_ref());
    let ours = Use {
        token: who.token(),
        since: Timestamp::now(),
        named: plan.named().chain(mains).cloned().collect(),
        removed: plan.removed().chain(removed.iter().map(|holding| &holding.resource)).cloned().collect(),
    };
    if ours.named.is_empty() {
        return Ok(Ok(()));
    }
    let others = if waits { table.uses(expired())? } else { Vec::new() };
    let mut others = others.iter().filter(|other| other.token != ours.token);
    let Some(contested) =
        others.find_map(|other| removed_by(&ours, other).or_else(|| removed_by(other, &ours)))
    else {
        return table.add_use(&ours).map(Ok);
    };
    let reason = format!(
        "{} has to wait for another call that acts on {}, and has had no answer. Try again later.",
        plan.action.title(),
        brief(contested.as_str())
    );
    Ok(Err(Refusal::new(RefusalCode::Locked, reason)))
}

pub(super) fn end(table: &mut dyn Table, who: &Claimant) -> Result<(), Error> {
    table.remove_use(&who.token(), expired())
}

/// What one call removes while the other acts on it.
fn removed_by<'a>(remover: &'a Use, other: &Use) -> Option<&'a Resource> {
    remover.removed.iter().find(|gone| other.named.iter().any(|used| used.is_at_or_below(gone)))
}

fn expired() -> Timestamp {
    Timestamp::now() - LONGEST_USE
}
