//! How long a lock on a connection can be relied on.
//!
//! A network can fail without a word to either end. So the holder trusts its lock for [`TERM`] after it sent a
//! heartbeat that was answered, and the server frees the lock only after a longer [`SILENCE`].

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::session::Session;
use super::{Fault, Pool};

const HEARTBEAT: Duration = Duration::from_secs(1);
const TERM: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(15);

/// Frees the lock when it is dropped.
#[derive(Debug)]
pub(crate) struct Lease(watch::Receiver<Option<Moment>>);

/// By both clocks, since the steady one stands still while a laptop sleeps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment(Instant, SystemTime);

impl Moment {
    fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn age(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

impl Lease {
    /// Comes before the session takes its lock. Returns the start of the first term.
    pub(super) fn prepare(session: &Session) -> Result<Moment, Fault> {
        let start = Moment::now();
        session.run(&format!("SET idle_session_timeout = {}", SILENCE.as_millis())).map(|()| start)
    }

    pub(super) fn start(pool: &Arc<Pool>, session: Session, start: Moment) -> Self {
        let (renewed, lease) = watch::channel(Some(start));
        pool.connector.runtime.spawn(keep(Arc::clone(pool), session, renewed));
        Self(lease)
    }

    pub(crate) fn is_held(&self) -> bool {
        self.0.borrow().is_some_and(|renewed| renewed.age() < TERM)
    }
}

async fn keep(pool: Arc<Pool>, mut session: Session, renewed: watch::Sender<Option<Moment>>) {
    let is_answered = async |session: &Session, statements| {
        matches!(timeout(TERM, session.client.batch_execute(statements)).await, Ok(Ok(())))
    };
    loop {
        tokio::select! {
            _ = &mut session.driver => break,
            () = renewed.closed() => {
                if is_answered(&session, "SELECT pg_advisory_unlock_all(); RESET idle_session_timeout").await {
                    pool.give_back(session);
                }
                return;
            }
            () = sleep(HEARTBEAT) => {}
        }
        let sent = Moment::now();
        if !is_answered(&session, "SELECT").await {
            pool.close_resting();
            break;
        }
        renewed.send_replace(Some(sent));
    }
    renewed.send_replace(None);
}
