//! The rules, one to a file. Each carries its own manual page and its own test cases.

mod broken;
mod clients;
mod traffic;
mod wording;

use crate::finding::Sink;
use crate::schema::Node;
use crate::traffic::Watcher;
use crate::{Client, Exchange, Family, Options, Server, ServerSize, Severity, Tool};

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
    &clients::root_combinator::RULE,
    &clients::property_key::RULE,
    &clients::name_charset::RULE,
    &clients::name_length::RULE,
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

#[derive(Debug)]
pub struct Rule {
    /// Public interface: it never changes.
    pub id: &'static str,
    pub group: Group,
    /// A finding may have another, where `why` says so.
    pub severity: Severity,
    pub summary: &'static str,
    pub why: &'static str,
    /// Who suffers, and how.
    pub breaks: &'static str,
    /// The clients for which it matters. With none, all.
    pub(crate) families: &'static [Family],
    /// JSON: a parameter's schema, part of a tool, a tool list, or calls. `<9 characters>` stands for so much text.
    pub bad: &'static str,
    pub good: &'static str,
    pub(crate) check: Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Broken in any schema, so it runs on OpenAPI documents too.
    AnySchema,
    Broken,
    Clients,
    OptIn,
    Wording,
    Traffic,
}

#[derive(Debug)]
pub(crate) enum Check {
    Server(fn(&Context<'_>, &mut Sink)),
    /// With all of the tool's schemas.
    Tool(fn(&Tool, &[Node<'_>], &Context<'_>, &mut Sink)),
    /// Each reachable schema, or each that is not part of the output.
    Node(fn(&Node<'_>, &mut Sink)),
    Input(fn(&Node<'_>, &mut Sink)),
    /// With the tool's definition, where the run has it.
    Call(fn(&Exchange, Option<&Tool>, &mut Sink)),
    Watch(fn() -> Box<dyn Watcher>),
}

pub(crate) struct Context<'a> {
    pub(crate) server: &'a Server,
    pub(crate) clients: &'a [Client],
    pub(crate) size: &'a ServerSize,
    pub(crate) options: &'a Options,
}

impl Rule {
    pub fn named(id: &str) -> Option<&'static Self> {
        RULES.iter().copied().find(|rule| rule.id == id)
    }
}

const READS: [&str; 8] = ["get", "list", "search", "find", "read", "fetch", "retrieve", "describe"];
const CHANGES: [&str; 10] =
    ["update", "edit", "set", "patch", "modify", "rename", "replace", "move", "delete", "remove"];

/// `getUser` and `get_user` are both `get` and `user`.
fn words_of(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    for (letter, next) in text.chars().zip(text.chars().skip(1).chain([' '])) {
        spaced.extend(
            letter.to_lowercase().chain((letter.is_lowercase() && next.is_uppercase()).then_some(' ')),
        );
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
