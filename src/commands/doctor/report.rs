//! What `doctor` says.

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use super::problem::{Problem, Status};
use crate::commands::clients::Client;
use crate::terminal::{self, safe, safe_lines, style, units};

const MARGIN: &str = "               ";

#[derive(Serialize)]
pub(super) struct FileReport {
    pub(super) client: Client,
    pub(super) path: PathBuf,
    /// Those of the file itself.
    pub(super) problems: Vec<Problem>,
    pub(super) servers: Vec<ServerReport>,
}

#[derive(Serialize)]
pub(super) struct ServerReport {
    pub(super) name: String,
    pub(super) project: Option<PathBuf>,
    #[serde(skip)]
    pub(super) label: String,
    pub(super) status: Status,
    pub(super) tools: Option<usize>,
    pub(super) problems: Vec<Problem>,
    pub(super) stderr: Vec<String>,
}

impl FileReport {
    pub(super) fn statuses(&self) -> impl Iterator<Item = Status> {
        self.problems
            .iter()
            .map(|problem| problem.status)
            .chain(self.servers.iter().map(|server| server.status))
    }

    pub(super) fn print(&self) -> io::Result<()> {
        let (mut out, path) = (terminal::text_output(), self.path.to_string_lossy());
        writeln!(out, "{0}{1}{0:#}  {2}", style::HEADING, self.client.title(), safe(&path))?;
        for problem in &self.problems {
            print_status(&mut out, problem.status, "the file")?;
            print_problem(&mut out, problem)?;
        }
        for server in &self.servers {
            let tools = server.tools.map(|count| format!(", with {}", units::count(count, "tool")));
            print_status(&mut out, server.status, &format!("{}{}", server.label, tools.unwrap_or_default()))?;
            server.problems.iter().try_for_each(|problem| print_problem(&mut out, problem))?;
            for line in &server.stderr {
                writeln!(out, "{MARGIN}{0}stderr:{0:#} {1}", style::QUIET, safe(line))?;
            }
        }
        out.flush()
    }
}

fn print_status(out: &mut impl Write, status: Status, subject: &str) -> io::Result<()> {
    let (style, word) = match status {
        Status::NotWrapped => (style::QUIET, "not wrapped"),
        Status::Disabled => (style::QUIET, "disabled"),
        Status::Ok => (style::GOOD, "ok"),
        Status::Warning => (style::DOUBTFUL, "warning"),
        Status::Undecided => (style::DOUBTFUL, "undecided"),
        Status::Failed => (style::BAD, "failed"),
    };
    writeln!(out, "  {style}{word:<11}{style:#}  {}", safe(subject))
}

fn print_problem(out: &mut impl Write, problem: &Problem) -> io::Result<()> {
    safe_lines(&problem.message).lines().try_for_each(|line| writeln!(out, "{MARGIN}{line}"))?;
    writeln!(out, "{MARGIN}{0}fix:{0:#} {1}", style::HEADING, safe(&problem.fix))
}
