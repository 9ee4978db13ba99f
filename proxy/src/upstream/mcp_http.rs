//! An MCP server over HTTP, for requests that have their heads.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use onrecord_wire::http::{Base, headers};

use super::remote::{Remote, Responded};
use crate::call::{Call, Cleared, Reply, Upstream};

pub(super) struct McpHttp(pub(super) Remote);

impl McpHttp {
    /// `may_repeat` names the statuses after which the caller may make a second attempt.
    pub(super) async fn exchange(&self, call: Call<Cleared>, may_repeat: impl Fn(u16) -> bool) -> Reply {
        let Responded { call, response, second_attempt } =
            match self.0.send(call, headers::ask_for_identity).await {
                Ok(responded) => responded,
                Err(reply) => return Reply::Own(reply),
            };
        if second_attempt.is_some() || may_repeat(response.status().as_u16()) {
            call.expect_second_attempt();
        }
        let again = second_attempt.map(|request| (request, Arc::clone(call.pipeline())));
        let reply = call.receive_mcp(response).await;
        match again {
            Some((request, pipeline)) => Box::pin(pipeline.carry(*request, self)).await,
            None => reply,
        }
    }
}

impl Upstream for McpHttp {
    fn send(&self, call: Call<Cleared>) -> BoxFuture<'_, Reply> {
        Box::pin(self.exchange(call, |_| false))
    }

    fn base(&self) -> Option<&Base> {
        Some(self.0.base())
    }
}
