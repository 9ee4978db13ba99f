//! The upstream's processes, and which of them serves whom.
//!
//! A process has one handshake, so callers share it only if they would have made the same one.

use std::ffi::OsString;
use std::sync::Arc;

use onrecord_wire::reply::Stop;
use onrecord_wire::{Json, Message};
use tokio::sync::{Mutex, Semaphore};

use super::child::Child;
use crate::{Error, Pipeline};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Audience {
    /// It has yet to answer a handshake or a modern request.
    #[default]
    Undecided,
    Modern,
    /// Sessions that gave this revision and these capabilities.
    Alike(String),
    /// The same, and one seat and client name, since the server may put questions to them.
    OneClient(String),
    /// Only the sessions that it has, since it has asked for roots, which a server keeps.
    Rooted,
}

pub(super) struct Pool {
    pipeline: Arc<Pipeline>,
    command: Vec<OsString>,
    max_children: usize,
    /// A process keeps its place until it has been reaped.
    places: Arc<Semaphore>,
    children: Mutex<Vec<Arc<Child>>>,
}

impl Audience {
    pub(super) fn can_be_asked(&self) -> bool {
        matches!(self, Self::OneClient(_) | Self::Rooted)
    }

    pub(super) fn of(hello: &Message<'_>, seat: Option<&str>) -> Self {
        let param = |key| hello.params.and_then(|params| params.get(key));
        let text = |value: Option<Json<'_>>| value.map(Json::compact).unwrap_or_default();
        let capabilities = param("capabilities");
        let key = format!("{} {}", text(param("protocolVersion")), text(capabilities));
        let offers = |name| capabilities.is_some_and(|capabilities| capabilities.get(name).is_some());
        if !["sampling", "elicitation", "roots"].into_iter().any(offers) {
            return Self::Alike(key);
        }
        let client = text(param("clientInfo").and_then(|client| client.get("name")));
        Self::OneClient(format!("{key} {client} {}", seat.unwrap_or("")))
    }
}

impl Pool {
    pub(super) async fn start(
        pipeline: Arc<Pipeline>,
        command: Vec<OsString>,
        max_children: usize,
    ) -> Result<Self, Error> {
        let places = Arc::new(Semaphore::new(max_children));
        let pool = Self { pipeline, command, max_children, places, children: Mutex::default() };
        let first = pool.spawn().await?;
        pool.children.lock().await.push(first);
        Ok(pool)
    }

    /// The process for a handshake, which is that audience's from now on.
    pub(super) async fn for_handshake(&self, audience: Audience) -> Result<Arc<Child>, Stop> {
        self.choose(|theirs| *theirs == audience, Some(&audience)).await
    }

    pub(super) async fn for_modern(&self) -> Result<Arc<Child>, Stop> {
        self.choose(|theirs| *theirs == Audience::Modern, None).await
    }

    /// Whether a request needs a handshake is for the server to say.
    pub(super) async fn for_sessionless(&self) -> Result<Arc<Child>, Stop> {
        self.choose(|theirs| matches!(theirs, Audience::Alike(_)), None).await
    }

    pub(super) async fn close(&self) {
        let mut children = self.children.lock().await;
        children.drain(..).for_each(|child| child.stop("the proxy stopped"));
        _ = self.places.acquire_many(self.max_children.try_into().unwrap_or(u32::MAX)).await;
        self.places.close();
    }

    async fn choose(
        &self,
        suits: impl Fn(&Audience) -> bool,
        claim: Option<&Audience>,
    ) -> Result<Arc<Child>, Stop> {
        let mut children = self.children.lock().await;
        children.retain(|child| child.is_running());
        let find = |suits: &dyn Fn(&Audience) -> bool| {
            children.iter().find(|child| suits(&child.audience())).cloned()
        };
        let child = match find(&suits).or_else(|| find(&|theirs| *theirs == Audience::Undecided)) {
            Some(child) => child,
            None => {
                self.make_room(&children)?;
                let child = self.spawn().await.map_err(|error| Stop::Unsent(error.to_string()))?;
                children.push(Arc::clone(&child));
                child
            }
        };
        claim.inspect(|&audience| child.serve(audience.clone()));
        Ok(child)
    }

    fn make_room(&self, children: &[Arc<Child>]) -> Result<(), Stop> {
        if children.len() < self.max_children {
            return Ok(());
        }
        let idle = children.iter().filter_map(|child| Some((child.idle_since()?, child)));
        let (_, stalest) = idle.min_by_key(|(since, _)| *since).ok_or_else(|| {
            Stop::Unsent(format!(
                "all {} of its processes are busy with other clients (--max-children)",
                children.len()
            ))
        })?;
        stalest.stop("its process was ended to make room for another client's (--max-children)");
        Ok(())
    }

    async fn spawn(&self) -> Result<Arc<Child>, Error> {
        let stopping =
            |cause| Error::System { what: "the upstream's process", cause: std::io::Error::other(cause) };
        let place = Arc::clone(&self.places).acquire_owned().await.map_err(stopping)?;
        Child::start(Arc::clone(&self.pipeline), &self.command, place)
    }
}
