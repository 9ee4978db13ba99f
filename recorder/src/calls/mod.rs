//! The calls table: one row for each request, with its final outcome.

mod call;
mod draft;
mod filter;
mod follow;
mod read;
mod value;

pub use call::{Call, CallId};
pub use filter::Filter;
pub use follow::Follower;
pub use read::{Calls, for_each_line};
