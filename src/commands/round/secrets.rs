//! The secrets in a round file.

use anyhow::Result;
use onrecord_recorder::Home;
use onrecord_recorder::redact::{Pattern, Redactor, is_credential_header};
use onrecord_rounds::Plan;

use crate::commands::setup::new_redactor;

/// It knows all that the round's proxies would redact.
pub(super) fn redactor_for(plan: &Plan, home: &Home) -> Result<Redactor> {
    let patterns =
        plan.secrets().flat_map(|secrets| secrets.patterns).filter_map(|pattern| Pattern::new(&pattern).ok());
    let redactor = new_redactor(home, patterns.collect())?;
    for secrets in plan.secrets() {
        // Redacting a command line is what teaches its secrets.
        redactor.command(&secrets.arguments);
        secrets
            .variables
            .iter()
            .filter_map(|name| std::env::var(name).ok())
            .for_each(|value| redactor.declare_header(value.trim()));
        let literal = secrets.headers.iter().filter_map(|header| header.split_once(':'));
        literal
            .filter(|(name, _)| is_credential_header(name.trim()))
            .for_each(|(_, value)| redactor.declare_header(value.trim()));
    }
    Ok(redactor)
}
