//! At most so many calls in any span of time, for each owner.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use onrecord_wire::reply::{Refusal, RefusalCode};

#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub calls: usize,
    pub window: Duration,
}

#[derive(Debug)]
pub struct RateLimiter {
    rate: Rate,
    /// When each owner's calls in the window were let through.
    passed: HashMap<String, VecDeque<Instant>>,
}

impl RateLimiter {
    pub fn new(rate: Rate) -> Self {
        Self { rate, passed: HashMap::new() }
    }

    /// Counts `count` calls, or refuses them all. Refused calls do not count.
    pub fn admit(&mut self, owner: &str, count: usize, now: Instant) -> Result<(), Refusal> {
        let Rate { calls, window } = self.rate;
        let passed = self.passed.entry(owner.to_owned()).or_default();
        passed.drain(..passed.partition_point(|at| now - *at >= window));
        let Some(last_in_the_way) = (passed.len() + count).checked_sub(calls + 1) else {
            passed.extend(std::iter::repeat_n(now, count));
            return Ok(());
        };
        let limit = format!("you may make {calls} calls in {window:?}");
        Err(match passed.get(last_in_the_way) {
            Some(at) => {
                let seconds = (*at + window - now).as_secs_f64().ceil() as u64;
                let reason = format!("{limit}, and have used them. Try again in {seconds} s.");
                Refusal { retry_after_seconds: Some(seconds), ..Refusal::new(RefusalCode::Rate, reason) }
            }
            None => Refusal::new(
                RefusalCode::Rate,
                format!("{limit}, and this batch has more. Send fewer at once."),
            ),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_slides_and_each_owner_has_its_own() {
        let mut limiter = RateLimiter::new(Rate { calls: 2, window: Duration::from_secs(10) });
        let start = Instant::now();
        let mut wait = |owner, count, second| {
            limiter
                .admit(owner, count, start + Duration::from_secs(second))
                .map_err(|refusal| refusal.retry_after_seconds)
        };
        assert_eq!([wait("a", 1, 0), wait("a", 1, 4), wait("b", 2, 5)], [Ok(()); 3]);
        assert_eq!(
            [wait("a", 1, 7), wait("a", 2, 7), wait("a", 3, 7)],
            [Err(Some(3)), Err(Some(7)), Err(None)]
        );
        assert_eq!([wait("a", 1, 10), wait("a", 1, 10)], [Ok(()), Err(Some(4))]);
    }
}
