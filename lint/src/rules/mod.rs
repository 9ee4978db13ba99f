//! The rules, one to a file. Each carries its own manual page and its own test cases.

mod broken;
mod clients;
mod traffic;
mod wording;
mod words;

use crate::rule::Rule;

pub const RULES: &[&Rule] = &[
    &broken::tool_unreadable::RULE,
    &broken::root_not_object::RULE,
    &broken::metaschema_invalid::RULE,
    &broken::enum_type_mismatch::RULE,
    &broken::unsatisfiable::RULE,
    &broken::nullable_enum_without_null::RULE,
    &broken::default_invalid::RULE,
    &broken::required_undefined::RULE,
    &broken::ref_dangling::RULE,
    &broken::ref_remote::RULE,
    &broken::name_duplicate::RULE,
    &broken::header_annotation::RULE,
    &broken::null_field::RULE,
    &clients::root_combinator::RULE,
    &clients::property_key::RULE,
    &clients::name_charset::RULE,
    &clients::name_length::RULE,
    &clients::name_leading_digit::RULE,
    &clients::schema_depth::RULE,
    &clients::array_no_items::RULE,
    &clients::root_no_properties::RULE,
    &clients::boolean_subschema::RULE,
    &clients::untyped_property::RULE,
    &clients::type_array::RULE,
    &clients::enum_non_string::RULE,
    &clients::enum_empty_string::RULE,
    &clients::keyword_wrong_type::RULE,
    &clients::gemini_keyword::RULE,
    &clients::pattern_unportable::RULE,
    &clients::format_unknown::RULE,
    &clients::ref_used::RULE,
    &clients::output_dialect::RULE,
    &clients::output_unportable::RULE,
    &clients::strict_ineligible::RULE,
    &wording::instructions_truncated::RULE,
    &wording::description_truncated::RULE,
    &wording::schema_size::RULE,
    &wording::unused_defs::RULE,
    &wording::tool_count::RULE,
    &wording::budget_exceeded::RULE,
    &wording::description_missing::RULE,
    &wording::annotation_suspect::RULE,
    &traffic::output_violates_schema::RULE,
    &traffic::output_missing::RULE,
    &traffic::content_diverges::RULE,
    &traffic::error_without_flag::RULE,
    &traffic::error_unhelpful::RULE,
    &traffic::argument_dropped::RULE,
    &traffic::schema_disagrees::RULE,
    &traffic::argument_stringified::RULE,
    &traffic::client_argument::RULE,
    &traffic::pagination_contradiction::RULE,
    &traffic::result_oversized::RULE,
    &traffic::catalog_drift::RULE,
    &traffic::stdout_noise::RULE,
    &traffic::empty_result::RULE,
    &traffic::error_demands_sent_argument::RULE,
    &traffic::update_lost_field::RULE,
    &traffic::write_not_stored::RULE,
    &traffic::retry_loop::RULE,
    &traffic::server_crash::RULE,
    &traffic::agent_feedback::RULE,
];

impl Rule {
    pub fn named(id: &str) -> Option<&'static Self> {
        RULES.iter().copied().find(|rule| rule.id == id)
    }
}
