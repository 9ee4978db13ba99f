//! Keeps each seat out of the others' sessions and tasks. A seat may name only those that were handed to it.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use onrecord_wire::reply::{INVALID_PARAMS, Stop};
use onrecord_wire::{Json, Message, Payload, Route, id_text};
use parking_lot::Mutex;

/// Of sessions, and of tasks. An older session has to be opened again.
const REMEMBERED: usize = 100_000;

/// Which ids each seat was handed.
#[derive(Default)]
pub(crate) struct Handed {
    held: HashSet<Arc<str>>,
    oldest_first: VecDeque<Arc<str>>,
}

#[derive(Default)]
pub(super) struct Tasks(Mutex<Handed>);

impl Handed {
    /// An upstream that numbers each session's tasks from 1 hands one id to several seats.
    pub(crate) fn give(&mut self, id: &str, seat: &str) {
        let key = Self::key(id, seat);
        if self.held.insert(Arc::clone(&key)) {
            self.oldest_first.push_back(key);
        }
        if self.oldest_first.len() > REMEMBERED {
            self.oldest_first.pop_front().map(|oldest| self.held.remove(&oldest));
        }
    }

    pub(crate) fn belongs_to(&self, id: &str, seat: &str) -> bool {
        self.held.contains(&Self::key(id, seat))
    }

    fn key(id: &str, seat: &str) -> Arc<str> {
        format!("{seat}\0{id}").into()
    }
}

impl Tasks {
    pub(super) fn check(&self, route: &Route, payload: &Payload<'_>) -> Result<(), Stop> {
        let Some(seat) = &route.seat else { return Ok(()) };
        let is_about_own_tasks = |envelope: Json<'_>| {
            let named = tasks_named_in(envelope);
            let is_about_tasks = members(envelope, "method")
                .filter_map(Json::string)
                .any(|method| method.starts_with("tasks/"));
            (!is_about_tasks || !named.is_empty())
                && named.iter().all(|task| self.0.lock().belongs_to(task, seat))
        };
        if payload.envelopes().all(|(envelope, _)| is_about_own_tasks(envelope)) {
            return Ok(());
        }
        let cause = "a seat can ask only about its own tasks, each by its id".into();
        Err(Stop::Invalid { http_status: 200, code: INVALID_PARAMS, cause })
    }

    pub(super) fn note(&self, route: &Route, payload: &Payload<'_>) {
        let Some(seat) = &route.seat else { return };
        for task in payload.messages.iter().filter_map(Message::started_task) {
            self.0.lock().give(&id_text(task), seat);
        }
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
