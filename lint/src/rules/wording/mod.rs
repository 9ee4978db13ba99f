//! Size, cost, and what the model is told.

pub(super) mod annotation_suspect;
pub(super) mod budget_exceeded;
pub(super) mod description_missing;
pub(super) mod description_truncated;
pub(super) mod instructions_truncated;
pub(super) mod schema_size;
pub(super) mod tool_count;
pub(super) mod unused_defs;
