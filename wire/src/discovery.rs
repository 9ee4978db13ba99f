//! `server/discover`, with which a client asks whether a server is of 2026-07-28 or later.

use crate::reply::{INTERNAL_ERROR, MODERN_ERRORS};

pub const DISCOVER: &str = "server/discover";
/// What is shown and counted in place of `error`, for a probe that an older server does not know.
pub const DECLINED: &str = "declined";

/// Whether a failure of that request only says that the server is an older one, so that the client goes on to
/// `initialize`. A missing login, a rate limit and a fault inside the server say something else.
pub fn declines_discovery(error_code: Option<i32>, http_status: Option<u16>) -> bool {
    let is_other_error =
        error_code.is_some_and(|code| code == INTERNAL_ERROR || MODERN_ERRORS.contains(&code));
    let is_other_status = matches!(http_status, Some(300..=399 | 401 | 403 | 407 | 408 | 429 | 500..));
    !is_other_error && !is_other_status
}
