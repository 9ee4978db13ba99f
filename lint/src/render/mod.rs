//! Reports for people and for other tools.

mod manual;
mod sarif;
mod text;

pub use manual::{explain, rules_page};
pub use sarif::sarif;
pub use text::findings;
