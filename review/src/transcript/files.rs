//! A transcript's file, and those of its sub-agents.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use onrecord_recorder::{Error, read_text};
use serde_json::Value;

/// Their texts, one after the other.
pub struct TranscriptFiles {
    pub text: String,
    /// Each with the number of lines before it.
    starts: Vec<(PathBuf, usize)>,
}

impl TranscriptFiles {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut files = Self { text: String::new(), starts: Vec::new() };
        files.add(path)?;
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let head = files
            .text
            .lines()
            .next()
            .and_then(|line| serde_json::from_str::<Value>(line).ok())
            .unwrap_or_default();
        match head["sessionId"].as_str().filter(|id| head["projectHash"].is_string() && is_id(id)) {
            Some(session) => files.add_below(&folder.join(session), "")?,
            None if head["type"] == "session_meta" => files.add_threads(folder)?,
            None => files.add_below(&path.with_extension("").join("subagents"), "agent-")?,
        }
        Ok(files)
    }

    /// Which line of which file this line of the text is.
    pub fn place_of(&self, line: usize) -> String {
        let file = self.starts.iter().rfind(|(_, before)| *before < line);
        file.map_or_else(String::new, |(path, before)| {
            format!("line {} of {}", line - before, path.display())
        })
    }

    fn add(&mut self, path: &Path) -> Result<(), Error> {
        let text = read_text(path).map_err(cannot_read(path))?;
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.starts.push((path.to_owned(), self.text.lines().count()));
        self.text += &text;
        Ok(())
    }

    /// Claude Code and Gemini CLI keep them in a folder for the session.
    fn add_below(&mut self, folder: &Path, prefix: &str) -> Result<(), Error> {
        for entry in entries_of(folder)? {
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.add_below(&entry.path(), prefix)?;
            } else if name.starts_with(prefix) && name.ends_with(".jsonl") {
                self.add(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Codex gives each a rollout that is named after its start and its thread, so it follows its parent's.
    fn add_threads(&mut self, folder: &Path) -> Result<(), Error> {
        let mut threads = threads_started_in(&self.text);
        for path in entries_of(folder)?.iter().map(fs::DirEntry::path) {
            let is_its_file = |thread: &String| path.to_string_lossy().ends_with(&format!("-{thread}.jsonl"));
            let is_read = self.starts.iter().any(|(known, _)| known.file_name() == path.file_name());
            if threads.iter().any(is_its_file) && !is_read {
                self.add(&path)?;
                threads = threads_started_in(&self.text);
            }
        }
        Ok(())
    }
}

fn threads_started_in(rollout: &str) -> HashSet<String> {
    let keys = [r#""agent_thread_id":""#, r#""new_thread_id":""#];
    let values = keys.into_iter().flat_map(|key| rollout.split(key).skip(1));
    values.filter_map(|rest| Some(rest.split_once('"')?.0.to_owned())).collect()
}

fn is_id(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// In the order of their names. None where there is no such folder.
fn entries_of(folder: &Path) -> Result<Vec<fs::DirEntry>, Error> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(cannot_read(folder))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    Ok(entries)
}

fn cannot_read(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Io { action: "read", path: path.to_owned(), cause }
}
