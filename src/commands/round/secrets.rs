//! The secrets in a round file.

use anyhow::Result;
use onrecord_recorder::Home;
use onrecord_recorder::redact::Redactor;
use onrecord_rounds::Plan;

use crate::commands::setup::new_redactor;

/// It knows all that the round's proxies would redact.
pub(super) fn redactor_for(plan: &Plan, home: &Home) -> Result<Redactor> {
    let redactor = new_redactor(home, plan.secret_patterns())?;
    plan.declare_secrets(&redactor);
    Ok(redactor)
}
