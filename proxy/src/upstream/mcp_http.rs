//! An MCP server over HTTP, for requests that have their heads.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use onrecord_wire::http::{Base, headers};

use super::remote::{Remote, Responded};
use crate::call::{Call, Cleared, OwnReply, Reply, Upstream};

pub(super) struct McpHttp(pub(super) Remote);

impl McpHttp {
    pub(super) fn start(&self, call: Call<Cleared>) -> impl Future<Output = Result<Responded, OwnReply>> {
        self.0.send(call, headers::ask_for_identity)
    }

    /// Records the response, and makes the second attempt if there is one.
    pub(super) async fn receive(&self, Responded { call, response, second_attempt }: Responded) -> Reply {
        match second_attempt {
            Some(request) if call.expect_second_attempt() => {
                Box::pin(async {
                    let pipeline = Arc::clone(call.pipeline());
                    call.receive_mcp(response).await;
                    pipeline.carry(request, self).await
                })
                .await
            }
            _ => call.receive_mcp(response).await,
        }
    }
}

impl Upstream for McpHttp {
    fn send(&self, call: Call<Cleared>) -> BoxFuture<'_, Reply> {
        Box::pin(async {
            match self.start(call).await {
                Ok(responded) => self.receive(responded).await,
                Err(reply) => Reply::Own(reply),
            }
        })
    }

    fn base(&self) -> Option<&Base> {
        Some(self.0.base())
    }
}
