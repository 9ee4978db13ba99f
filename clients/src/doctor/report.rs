//! What `doctor` says.

use std::path::PathBuf;

use serde::Serialize;

use super::problem::{Problem, Status};
use crate::config::Client;

#[derive(Serialize)]
pub struct FileReport {
    pub client: Client,
    pub path: PathBuf,
    /// Those of the file itself.
    pub problems: Vec<Problem>,
    pub servers: Vec<ServerReport>,
}

#[derive(Serialize)]
pub struct ServerReport {
    pub name: String,
    pub project: Option<PathBuf>,
    #[serde(skip)]
    pub label: String,
    pub status: Status,
    pub tools: Option<usize>,
    pub problems: Vec<Problem>,
    pub stderr: Vec<String>,
}

impl FileReport {
    pub fn statuses(&self) -> impl Iterator<Item = Status> {
        self.problems
            .iter()
            .map(|problem| problem.status)
            .chain(self.servers.iter().map(|server| server.status))
    }
}
