//! The upstream's processes, and which of them serves whom.

use std::sync::Arc;

use onrecord_process::Program;
use onrecord_wire::reply::Stop;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::audience::Audience;
use super::discovery::Discovery;
use super::process::Process;
use crate::call::Pipeline;
use crate::error::Error;

pub(super) struct Pool {
    pipeline: Arc<Pipeline>,
    program: Program,
    max_children: usize,
    pub(super) discovery: Arc<Discovery>,
    /// A process keeps its place until it has been reaped.
    places: Arc<Semaphore>,
    processes: Mutex<Vec<Arc<Process>>>,
    choosing: tokio::sync::Mutex<()>,
}

impl Pool {
    pub(super) async fn start(
        pipeline: Arc<Pipeline>,
        program: Program,
        max_children: usize,
    ) -> Result<Self, Error> {
        let (discovery, processes, choosing) = Default::default();
        let places = Arc::new(Semaphore::new(max_children));
        let pool = Self { pipeline, program, max_children, discovery, places, processes, choosing };
        pool.add_process().await?;
        Ok(pool)
    }

    pub(super) fn running(&self) -> Vec<Arc<Process>> {
        let mut processes = self.processes.lock();
        processes.retain(|process| process.is_running());
        processes.clone()
    }

    /// The process for a handshake, which is that audience's from now on.
    pub(super) async fn for_handshake(&self, audience: &Audience) -> Result<Arc<Process>, Stop> {
        self.choose(|theirs| theirs == audience, Some(audience)).await
    }

    pub(super) async fn for_modern(&self) -> Result<Arc<Process>, Stop> {
        self.choose(|theirs| *theirs == Audience::Modern, None).await
    }

    /// Whether a request needs a handshake is for the server to say.
    pub(super) async fn for_sessionless(&self) -> Result<Arc<Process>, Stop> {
        self.choose(|theirs| matches!(theirs, Audience::Alike(_)), None).await
    }

    pub(super) fn for_session(&self, id: &str) -> Result<Arc<Process>, Stop> {
        let has_session = |process: &Arc<Process>| process.traffic.lock().sessions.contains_key(id);
        self.running().into_iter().find(has_session).ok_or_else(Stop::no_such_session)
    }

    /// Ends every process, and waits for them.
    pub(super) async fn close(&self) {
        let _choosing = self.choosing.lock().await;
        self.running().iter().for_each(|process| process.stop("the proxy stopped"));
        _ = self.places.acquire_many(self.max_children.try_into().unwrap_or(u32::MAX)).await;
        self.places.close();
    }

    async fn choose(
        &self,
        suits: impl Fn(&Audience) -> bool,
        claim: Option<&Audience>,
    ) -> Result<Arc<Process>, Stop> {
        let _choosing = self.choosing.lock().await;
        let running = self.running();
        let find = |suits: &dyn Fn(&Audience) -> bool| {
            running.iter().find(|process| suits(&process.traffic.lock().audience)).cloned()
        };
        let process = match find(&suits).or_else(|| find(&|theirs| *theirs == Audience::Undecided)) {
            Some(process) => process,
            None => {
                self.make_room(&running)?;
                self.add_process().await.map_err(|error| Stop::Unsent(error.to_string()))?
            }
        };
        if let Some(audience) = claim {
            process.traffic.lock().serve(audience.clone());
        }
        Ok(process)
    }

    fn make_room(&self, running: &[Arc<Process>]) -> Result<(), Stop> {
        if running.len() < self.max_children {
            return Ok(());
        }
        let idle = running.iter().filter_map(|process| Some((process.traffic.lock().idle_since()?, process)));
        let (_, stalest) = idle.min_by_key(|(since, _)| *since).ok_or_else(|| {
            Stop::Unsent(format!(
                "all {} of its processes are busy with other clients (--max-children)",
                running.len()
            ))
        })?;
        stalest.stop("its process was ended to make room for another client's (--max-children)");
        Ok(())
    }

    async fn add_process(&self) -> Result<Arc<Process>, Error> {
        let stopping =
            |cause| Error::System { what: "the upstream's process", cause: std::io::Error::other(cause) };
        let place = Arc::clone(&self.places).acquire_owned().await.map_err(stopping)?;
        let process = Process::start(&self.pipeline, &self.program, Arc::clone(&self.discovery), place)?;
        self.processes.lock().push(Arc::clone(&process));
        Ok(process)
    }
}
