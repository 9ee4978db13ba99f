//! Valid schemas that some client or provider refuses or rewrites.

pub(super) mod array_no_items;
pub(super) mod boolean_subschema;
pub(super) mod enum_empty_string;
pub(super) mod enum_non_string;
pub(super) mod format_unknown;
pub(super) mod gemini_keyword;
pub(super) mod keyword_wrong_type;
pub(super) mod name_charset;
pub(super) mod name_leading_digit;
pub(super) mod name_length;
pub(super) mod output_dialect;
pub(super) mod output_unportable;
pub(super) mod pattern_unportable;
pub(super) mod property_key;
pub(super) mod ref_used;
pub(super) mod root_combinator;
pub(super) mod root_no_properties;
pub(super) mod schema_depth;
pub(super) mod strict_ineligible;
pub(super) mod type_array;
pub(super) mod untyped_property;
