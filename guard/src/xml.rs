//! XML as JSON text, so that one kind of expression selects from both.

use std::collections::BTreeMap;

use onrecord_wire::json::{MAX_DEPTH, quote};
use roxmltree::{Document, Node};

/// Each element is a member, and a list where it is repeated. `None` for what is no XML, or has a DTD.
pub(crate) fn as_json(text: &str) -> Option<String> {
    if !text.trim_start().starts_with('<') || is_too_deep(text) {
        return None;
    }
    Some(value_of(Document::parse(text).ok()?.root()))
}

/// The parser goes one call deeper for each level.
fn is_too_deep(text: &str) -> bool {
    let mut depth = 0_usize;
    text.split('<').skip(1).any(|tag| {
        let is_empty =
            tag.split_once('>').is_some_and(|(inside, _)| inside.ends_with('/') && !inside.ends_with("=\"/"));
        match tag.chars().next() {
            Some('/') => depth = depth.saturating_sub(1),
            Some('?' | '!') => {}
            _ => depth += usize::from(!is_empty),
        }
        depth > MAX_DEPTH / 2
    })
}

fn value_of(node: Node<'_, '_>) -> String {
    let mut members = BTreeMap::<String, Vec<String>>::new();
    for child in node.children().filter(Node::is_element) {
        members.entry(child.tag_name().name().to_owned()).or_default().push(value_of(child));
    }
    let text: String = node.children().filter(Node::is_text).filter_map(|child| child.text()).collect();
    if members.is_empty() && (!text.is_empty() || node.attributes().next().is_none()) {
        return quote(&text);
    }
    for attribute in node.attributes() {
        members.entry(format!("@{}", attribute.name())).or_default().push(quote(attribute.value()));
    }
    let member = |(name, values): (&String, &Vec<String>)| match &values[..] {
        [only] => format!("{}:{only}", quote(name)),
        many => format!("{}:[{}]", quote(name), many.join(",")),
    };
    format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(","))
}
