//! The sentences of a text that demand or forbid something, told by their grammar and their layout.

mod english;
mod grammar;
mod sentences;

use grammar::{GRAMMAR, words_in};
pub(crate) use sentences::Sentence;
use sentences::{Role, sentences};

pub(crate) fn hard_rules(text: &str) -> Vec<Sentence<'_>> {
    let mut rules = Vec::new();
    // The items under "Never:" are rules, though they do not say so themselves.
    let mut is_under_rule = false;
    let is_english = english::is_mostly_english(text);
    for sentence in sentences(text) {
        let is_marked = is_marked(sentence.text);
        let introduces =
            sentence.role == Role::Heading || sentence.text.trim_end_matches('*').ends_with([':', '：']);
        let is_rule = match sentence.role {
            Role::Heading => is_marked,
            Role::Item if is_under_rule => true,
            Role::Item | Role::Prose => is_marked || english::is_command(sentence.text, is_english),
        };
        if sentence.role != Role::Item {
            let names_rules = || words_in(sentence.text).iter().any(|word| GRAMMAR.headings.has(word));
            is_under_rule = introduces && (is_marked || names_rules());
        }
        if is_rule {
            rules.push(sentence);
        }
    }
    rules
}

/// Whether it has one of the words or signs with which a language marks a demand.
fn is_marked(sentence: &str) -> bool {
    let words = words_in(sentence);
    let is_question = sentence.ends_with(['?', '？']);
    let is_stressed = sentence.ends_with(['!', '！']) || sentence.contains(['⚠', '⛔', '🚫', '❌', '❗']);
    !is_question
        && (is_stressed
            || GRAMMAR.opening.begins(&words)
            || (0..words.len()).any(|start| GRAMMAR.anywhere.begins(&words[start..]))
            || GRAMMAR.within_words.is_within(sentence))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules_in(text: &str) -> Vec<&str> {
        hard_rules(text).into_iter().map(|rule| rule.text).collect()
    }

    #[test]
    fn a_demand_is_told_from_a_description() {
        for rule in [
            "Round every total down.",
            "Prefer tools that only read.",
            "If a seat is taken, offer another one.",
            "**Dates**: write them as 2027-05-01.",
            "Refunds are to be signed off by a manager.",
            "Nothing leaves the sandbox.",
            "Ne supprimez aucune facture.",
            "Faturaları asla silme.",
            "严禁删除发票。",
        ] {
            assert_eq!(rules_in(rule), [rule.trim_start_matches('*')]);
        }
        for statement in [
            "The ledger holds one row for each seat.",
            "Search returns the newest rows first.",
            "Lists the seats of a hall.",
            "Seat data is kept for a year.",
            "## Seat Maps",
            "Handy for finding a seat.",
            "seat_map: Draw the seats of a hall.",
            "Non-members pay more.",
            "Must I ask?",
            "Der Saal hat zwei Ränge.",
            "Il teatro ha due sale.",
        ] {
            assert_eq!(rules_in(statement), [""; 0]);
        }
    }

    #[test]
    fn a_list_takes_after_its_introduction_and_code_is_no_prose() {
        let text = "Forbidden:\n- refunds\n- upgrades\n\nHalls:\n1. north\n```\nnever = 1\n```\nYou may\nnot resell.";
        assert_eq!(rules_in(text), ["Forbidden:", "refunds", "upgrades", "You may\nnot resell."]);
    }
}
