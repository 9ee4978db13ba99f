//! The limit on the loose ends that are kept.

use std::collections::VecDeque;

/// How many of each kind of loose end are remembered: abandoned requests, awaited retries, tasks,
/// and requests from the upstream. Past that the oldest is forgotten, and its call stays `unknown`.
const REMEMBERED: usize = 4096;

pub fn remember<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == REMEMBERED {
        queue.pop_front();
    }
    queue.push_back(item);
}
