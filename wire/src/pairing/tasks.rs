//! Calls that were answered with a task, in 2025-11-25's form or that of the later extension.

use std::collections::VecDeque;

use super::limit::remember;
use super::waiting::{Leg, Route, Scope};
use crate::json::Json;
use crate::link::{Link, Role, Status};
use crate::message::{Message, same_id};

#[derive(Debug, Default)]
pub(super) struct Tasks(VecDeque<Task>);

#[derive(Debug)]
struct Task {
    scope: Scope,
    id: Box<str>,
    call: u64,
    is_settled: bool,
}

impl Tasks {
    pub(super) fn start(&mut self, route: &Route, call: u64, state: Json<'_>) -> Option<Link<'static>> {
        let id = state.get("taskId")?.raw().into();
        remember(&mut self.0, Task { scope: route.lasting_scope(), id, call, is_settled: false });
        self.report(route, state)
    }

    /// A request about a known task is a leg of the call that made the task.
    pub(super) fn request(
        &mut self,
        route: &Route,
        method: &str,
        request: &Message<'_>,
    ) -> Option<(Link<'static>, Leg)> {
        let id = request.task_id?;
        let (role, leg) = match method {
            "tasks/get" | "tasks/update" => (Role::Related, Leg::TaskPoll),
            "tasks/cancel" => (Role::Cancel, Leg::TaskPoll),
            "tasks/result" => (Role::Related, Leg::TaskResult),
            _ => return None,
        };
        let task = self.find(route, id)?;
        // The answer to `tasks/result` says more than any state that follows it.
        task.is_settled |= leg == Leg::TaskResult;
        Some((Link::new(task.call, role), leg))
    }

    /// The link for a task's state, from a poll or a notification.
    pub(super) fn report(&mut self, route: &Route, state: Json<'_>) -> Option<Link<'static>> {
        let task = self.find(route, state.get("taskId")?)?;
        let outcome = match (state.get("status").and_then(Json::string).as_deref(), state.get("result")) {
            _ if task.is_settled => None,
            (Some("failed"), _) => Some(Status::Error),
            (Some("completed"), Some(result)) if result.get("isError").is_some_and(Json::is_true) => {
                Some(Status::Error)
            }
            (Some("completed"), Some(_)) => Some(Status::Ok),
            _ => None,
        };
        task.is_settled |= outcome.is_some();
        Some(match outcome {
            Some(status) => Link::new(task.call, Role::TaskAnswer).with_status(status),
            None => Link::new(task.call, Role::Related),
        })
    }

    /// The session's own task, else one from any session: some clients open a new session for each request.
    fn find(&mut self, route: &Route, id: Json<'_>) -> Option<&mut Task> {
        let scope = route.lasting_scope();
        let own = self.0.iter().rposition(|task| task.scope == scope && same_id(&task.id, id));
        let at = own.or_else(|| self.0.iter().rposition(|task| same_id(&task.id, id)))?;
        self.0.get_mut(at)
    }
}
