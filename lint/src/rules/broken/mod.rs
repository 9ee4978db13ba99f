//! Faults that break a tool for every client.

pub(super) mod default_invalid;
pub(super) mod enum_type_mismatch;
pub(super) mod header_annotation;
pub(super) mod metaschema_invalid;
pub(super) mod name_duplicate;
pub(super) mod null_field;
pub(super) mod nullable_enum_without_null;
pub(super) mod ref_dangling;
pub(super) mod ref_remote;
pub(super) mod required_undefined;
pub(super) mod root_not_object;
pub(super) mod tool_unreadable;
pub(super) mod unsatisfiable;
