//! Policies that follow a tool list. A tool keeps the rule that it first had, and a later one can only add demands.

use std::collections::HashMap;
use std::sync::Arc;

use onrecord_wire::reply::Refusal;

use crate::{Action, Conceal, Plan, Policy};

/// A server that keeps inventing tools must not fill memory. Those past this many are refused.
const MAX_TOOLS: usize = 20_000;

#[derive(Debug, Default)]
pub struct Pinned {
    first: HashMap<String, Arc<Policy>>,
    current: Arc<Policy>,
}

/// The rules for one tool.
pub struct ToolRules {
    first: Arc<Policy>,
    current: Arc<Policy>,
}

impl Pinned {
    pub fn follow(&mut self, policy: Arc<Policy>) {
        for tool in policy.tools().take(MAX_TOOLS - self.first.len()) {
            self.first.entry(tool.to_owned()).or_insert_with(|| Arc::clone(&policy));
        }
        self.current = policy;
    }

    pub fn has(&self, tool: &str) -> bool {
        self.current.tools().any(|known| known == tool)
    }

    pub fn rules_for(&self, tool: &str) -> ToolRules {
        let unpinned = || if self.has(tool) { Arc::default() } else { Arc::clone(&self.current) };
        ToolRules {
            first: self.first.get(tool).cloned().unwrap_or_else(unpinned),
            current: Arc::clone(&self.current),
        }
    }
}

impl ToolRules {
    pub fn plan(&self, action: &Action<'_>, conceal: Conceal<'_>) -> Result<Option<Plan>, Refusal> {
        let first = self.first.plan(action, conceal)?;
        if Arc::ptr_eq(&self.first, &self.current) {
            return Ok(first);
        }
        let current = self.current.plan(action, conceal)?;
        Ok(match (first.filter(Plan::needs_ledger), current) {
            (Some(first), Some(current)) => Some(first.narrowed_by(current)),
            (first, current) => first.or(current),
        })
    }
}
