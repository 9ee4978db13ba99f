//! `onrecord scrub`

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use onrecord_recorder::redact::{Pattern, Redactor};
use onrecord_recorder::{Home, decode_text};
use serde::Serialize;

use super::Exit;
use super::setup::{declare_variable, new_redactor};
use crate::terminal::{self, Format, safe, units};

const MAX_FILE: u64 = 1 << 30;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files and folders, which are changed in place [default: stdin to stdout]
    paths: Vec<PathBuf>,
    /// Change nothing, and exit 1 if a secret remains
    #[arg(long)]
    check: bool,
    /// Also redact what matches this
    #[arg(long, value_name = "REGEX", value_parser = Pattern::new)]
    redact: Vec<Pattern>,
    /// Also redact this variable's value
    #[arg(long, value_name = "VAR")]
    credential_env: Vec<String>,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// A file that had secrets. The report never shows them.
#[derive(Serialize)]
struct Found {
    path: PathBuf,
    /// The first line that had one, and how many there were.
    line: usize,
    secrets: usize,
    scrubbed: bool,
}

impl Args {
    pub(super) fn run(self, home: &Home) -> Result<Exit> {
        let redactor = new_redactor(home, self.redact.clone())?;
        self.credential_env
            .iter()
            .try_for_each(|variable| declare_variable(variable, &redactor).map(drop))
            .context("--credential-env")?;
        let found = if self.paths.is_empty() || self.paths == [Path::new("-")] {
            let mut bytes = Vec::new();
            io::stdin().take(MAX_FILE + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= MAX_FILE, "the input is larger than the limit of 1 GiB");
            scrubbed(&redactor, &bytes);
            let clean = scrubbed(&redactor, &bytes);
            if !self.check {
                return terminal::write_data(|out| {
                    Ok(out.write_all(clean.as_ref().map_or(&bytes, |(clean, ..)| clean))?)
                })
                .map(|()| Exit::Fine);
            }
            Vec::from_iter(clean.map(|(_, line, secrets)| Found {
                path: "-".into(),
                line,
                secrets,
                scrubbed: false,
            }))
        } else {
            self.scrub_files(&redactor)?
        };
        terminal::unless_closed(match self.format {
            Format::Json => terminal::print_json(&found),
            Format::Text => print(&found),
        })?;
        Ok(if found.iter().all(|file| file.scrubbed) { Exit::Fine } else { Exit::FailedCheck })
    }

    fn scrub_files(&self, redactor: &Redactor) -> Result<Vec<Found>> {
        let mut files = Vec::new();
        self.paths.iter().try_for_each(|path| {
            list_files(path, &mut files).with_context(|| format!("cannot read {}", path.display()))
        })?;
        let read = |path: &Path| {
            ensure!(fs::metadata(path)?.len() <= MAX_FILE, "it is larger than the limit of 1 GiB");
            Ok(fs::read(path)?)
        };
        let scrub = |path: &Path| {
            read(path)
                .map(|bytes| scrubbed(redactor, &bytes))
                .with_context(|| format!("cannot read {}", path.display()))
        };
        // A secret that stands under its name in one place is then known by its value in all others.
        files.iter().try_for_each(|path| scrub(path).map(drop))?;
        let mut found = Vec::new();
        for path in files {
            let Some((clean, line, secrets)) = scrub(&path)? else { continue };
            let is_journal = clean.starts_with(br#"{"at":"#) && path.with_file_name(".live").exists();
            if is_journal {
                tracing::warn!(
                    "{} is a journal, and changing it would break its chain; export it, and scrub the export",
                    path.display()
                );
            } else if !self.check {
                terminal::write_whole(&path, |out| Ok(out.write_all(&clean)?))?;
            }
            found.push(Found { path, line, secrets, scrubbed: !self.check && !is_journal });
        }
        Ok(found)
    }
}

/// Inside a folder, links and `.git` are left alone.
fn list_files(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if !fs::metadata(path)?.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| {
        entry.file_name() != ".git" && entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir())
    });
    entries.sort_by_key(fs::DirEntry::file_name);
    entries.iter().try_for_each(|entry| list_files(&entry.path(), files))
}

/// The bytes without their secrets, in their own encoding; the first line that changed; and how many marks are new.
fn scrubbed(redactor: &Redactor, bytes: &[u8]) -> Option<(Vec<u8>, usize, usize)> {
    let utf16: Option<fn(u16) -> [u8; 2]> = match bytes {
        [0xff, 0xfe, ..] => Some(u16::to_le_bytes),
        [0xfe, 0xff, ..] => Some(u16::to_be_bytes),
        _ => None,
    };
    let decoded = utf16.and_then(|_| decode_text(bytes.to_vec()).ok());
    let before = decoded.as_ref().map_or(bytes, String::as_bytes);
    let after = redactor.file(before);
    let first_change = before.iter().zip(&after).position(|(old, new)| old != new)?;
    let marks = |bytes: &[u8]| bytes.windows(10).filter(|window| window == b"[redacted:").count();
    let (line, secrets) = (
        onrecord_wire::text::line_at(before, first_change),
        marks(&after).saturating_sub(marks(before)).max(1),
    );
    let encoded = utf16.filter(|_| decoded.is_some()).map(|unit| {
        format!("\u{feff}{}", String::from_utf8_lossy(&after)).encode_utf16().flat_map(unit).collect()
    });
    Some((encoded.unwrap_or(after), line, secrets))
}

fn print(found: &[Found]) -> io::Result<()> {
    let mut out = terminal::text_output();
    for Found { path, line, secrets, scrubbed } in found {
        let (path, secrets) = (path.to_string_lossy(), units::count(*secrets, "secret"));
        writeln!(
            out,
            "{}:{line}: {} {secrets}, the first on this line",
            safe(&path),
            if *scrubbed { "redacted" } else { "has" }
        )?;
    }
    if found.is_empty() {
        writeln!(out, "No secret was found.")?;
    }
    out.flush()
}
