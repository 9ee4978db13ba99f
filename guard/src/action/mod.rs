//! A call as the guard reads it. Whatever an upstream might read in another way is refused here or on selection.

mod body;
mod call;
mod canonical;
mod keys;
mod overwrite;
mod rest;
mod rpc;
mod unclear;

pub(crate) use body::Body;
pub use body::RestBody;
pub use call::Action;
use call::is_read;
pub(crate) use call::{Request, Target};
pub(crate) use keys::{fold, member, repeated_key};
pub(crate) use overwrite::overwrites;
pub(crate) use rest::segments;
pub(crate) use unclear::{Unclear, brief};
