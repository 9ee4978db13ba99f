//! Keeps each seat out of the others' sessions and tasks. A seat may name only those that were handed to it.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use onrecord_recorder::journal::{Http, Party};
use onrecord_wire::reply::Stop;
use onrecord_wire::{Json, Payload, Route, id_text};
use parking_lot::Mutex;

use super::{Course, Sighting};
use crate::Pipeline;
use crate::http::headers;
use crate::mcp::{LAST_EVENT_ID, SESSION_ID};

/// Of sessions, and of tasks. An older session has to be opened again.
const REMEMBERED: usize = 100_000;

#[derive(Default)]
pub(super) struct Tenancy {
    sessions: Mutex<Handed>,
    tasks: Mutex<Handed>,
}

/// Which ids each seat was handed.
#[derive(Default)]
struct Handed {
    held: HashSet<Arc<str>>,
    oldest_first: VecDeque<Arc<str>>,
}

impl Pipeline {
    /// A request that fails this is taken out of the session and task that it names, so that it is a call of its own.
    pub(super) fn check_tenancy(
        &self,
        course: &mut Course,
        seen: &Sighting<'_>,
        payload: &mut Payload<'_>,
    ) -> Result<(), Stop> {
        let Some(seat) = self.seat_of(course).cloned() else { return Ok(()) };
        let Tenancy { sessions, tasks } = &self.in_flight.tenancy;
        let values = |name: &str| match seen.http {
            Some(Http::Request { headers, .. }) => headers.get_all(name).iter().collect(),
            _ => Vec::new(),
        };
        let is_own = |session: &str| sessions.lock().belongs_to(session, &seat);
        let named = values(SESSION_ID.as_str());
        let is_own_session = named.len() <= 1
            && named.iter().all(|id| id.to_str().is_ok_and(is_own))
            && course
                .route
                .session
                .as_deref()
                .map_or_else(|| values(LAST_EVENT_ID.as_str()).is_empty(), is_own);
        let is_about_own_tasks = |envelope: Json<'_>| {
            let named = tasks_named_in(envelope);
            let is_about_tasks = members(envelope, "method")
                .filter_map(Json::string)
                .any(|method| method.starts_with("tasks/"));
            (!is_about_tasks || !named.is_empty())
                && named.iter().all(|task| tasks.lock().belongs_to(task, &seat))
        };
        let stop = if !is_own_session {
            course.route = Route { session: None, exchange: course.exchange.unwrap_or(0), seat: Some(seat) };
            Stop::no_such_session()
        } else if !payload.envelopes().all(|(envelope, _)| is_about_own_tasks(envelope)) {
            let cause = "a seat can ask only about its own tasks, each by its id".into();
            Stop::Invalid { http_status: 200, code: -32602, cause }
        } else {
            return Ok(());
        };
        payload.messages.iter_mut().for_each(|message| message.task_id = None);
        Err(stop)
    }

    pub(super) fn note_tenancy(&self, course: &Course, seen: &Sighting<'_>, payload: &Payload<'_>) {
        let Some(seat) = self.seat_of(course) else { return };
        if let Some(Http::Response { headers, .. }) = seen.http {
            headers::text(headers, &SESSION_ID).inspect(|session| self.give_session(course, session));
        }
        for task in payload.messages.iter().filter_map(|message| message.started_task()) {
            self.in_flight.tenancy.tasks.lock().give(&id_text(task), seat);
        }
    }

    pub(crate) fn give_session(&self, course: &Course, session: &str) {
        self.seat_of(course).inspect(|seat| self.in_flight.tenancy.sessions.lock().give(session, seat));
    }

    fn seat_of<'a>(&self, course: &'a Course) -> Option<&'a Arc<str>> {
        course.owner.as_ref().filter(|_| self.origin == Party::Agent)
    }
}

impl Handed {
    /// An upstream that numbers each session's tasks from 1 hands one id to several seats.
    fn give(&mut self, id: &str, seat: &Arc<str>) {
        let key = Self::key(id, seat);
        if self.held.insert(Arc::clone(&key)) {
            self.oldest_first.push_back(key);
        }
        if self.oldest_first.len() > REMEMBERED {
            self.oldest_first.pop_front().map(|oldest| self.held.remove(&oldest));
        }
    }

    fn belongs_to(&self, id: &str, seat: &str) -> bool {
        self.held.contains(&Self::key(id, seat))
    }

    fn key(id: &str, seat: &str) -> Arc<str> {
        format!("{seat}\0{id}").into()
    }
}

fn tasks_named_in(envelope: Json<'_>) -> Vec<String> {
    let in_params = |params| {
        let subscribed = members(params, "notifications").flat_map(|filter| members(filter, "taskIds"));
        members(params, "taskId").chain(subscribed.flat_map(Json::items))
    };
    members(envelope, "params").flat_map(in_params).map(id_text).collect()
}

/// Every member that some parser would take for `key`.
fn members<'a>(object: Json<'a>, key: &'static str) -> impl Iterator<Item = Json<'a>> {
    let fold = |text: &str| text.to_uppercase().to_lowercase();
    object.members().filter(move |(name, _)| fold(name) == fold(key)).map(|(_, value)| value)
}
