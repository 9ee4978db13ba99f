//! Finding the secrets in files, and what those files are without them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use onrecord_wire::text::line_at;

use crate::error::{Context, Error};
use crate::redact::Redactor;
use crate::text::TextEncoding;

const MAX_SIZE: u64 = 1 << 30;

pub struct Searched {
    /// `None` if no secret was found.
    pub scrubbed: Option<Scrubbed>,
    /// If not, only its bytes were searched, and it may hold secrets in any other encoding.
    pub is_text: bool,
}

pub struct Scrubbed {
    /// Without the secrets, in the encoding that it had.
    pub bytes: Vec<u8>,
    /// The first line that had one, and how many there were.
    pub line: usize,
    pub secrets: usize,
}

impl Scrubbed {
    /// Whether the file from which this came is a journal, whose chain a change would break.
    pub fn is_journal_at(&self, path: &Path) -> bool {
        self.bytes.starts_with(br#"{"at":"#) && path.with_file_name(".live").exists()
    }
}

/// Each file in these files and folders. All are read before the first is returned.
pub fn files<'a>(
    redactor: &'a Redactor,
    paths: &[PathBuf],
) -> Result<impl Iterator<Item = Result<(PathBuf, Searched), Error>> + use<'a>, Error> {
    let mut files = Vec::new();
    for path in paths {
        list_files(path, &mut files).cannot("read", path)?;
    }
    let scrub_file = |path: &Path| {
        let attempt = || {
            let file = File::open(path)?;
            check_size(file.metadata()?.len())?;
            scrub(redactor, &read(file)?)
        };
        attempt().cannot("read", path)
    };
    // A secret that stands under its name in one place is then known by its value in all others.
    for path in &files {
        scrub_file(path)?;
    }
    Ok(files.into_iter().map(move |path| scrub_file(&path).map(|searched| (path, searched))))
}

/// All of the input, and what was found in it.
pub fn stream(redactor: &Redactor, input: impl Read) -> io::Result<(Vec<u8>, Searched)> {
    let bytes = read(input)?;
    // The first pass learns, as it does for files.
    scrub(redactor, &bytes)?;
    let searched = scrub(redactor, &bytes)?;
    Ok((bytes, searched))
}

fn read(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    check_size(input.take(MAX_SIZE + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

fn check_size(size: u64) -> io::Result<()> {
    if size > MAX_SIZE {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the limit of 1 GiB"));
    }
    Ok(())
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

/// The redactor searches bytes, whether they are text or not. Only UTF-16 has to be decoded for it.
fn scrub(redactor: &Redactor, bytes: &[u8]) -> io::Result<Searched> {
    if !TextEncoding::of(bytes).is_utf16() {
        let is_text = str::from_utf8(bytes).is_ok_and(is_text);
        return Ok(Searched { scrubbed: scrub_bytes(redactor, bytes), is_text });
    }
    let (text, encoding) = TextEncoding::decode(bytes)?;
    let encoded = |clean: Scrubbed| Scrubbed {
        bytes: encoding.encode(&String::from_utf8_lossy(&clean.bytes)),
        ..clean
    };
    Ok(Searched { scrubbed: scrub_bytes(redactor, text.as_bytes()).map(encoded), is_text: is_text(&text) })
}

/// No text has a NUL, though UTF-8 allows one.
fn is_text(decoded: &str) -> bool {
    !decoded.contains('\0')
}

fn scrub_bytes(redactor: &Redactor, before: &[u8]) -> Option<Scrubbed> {
    let after = redactor.file(before);
    let first_change = before.iter().zip(&after).position(|(old, new)| old != new)?;
    let marks = |bytes: &[u8]| memchr::memmem::find_iter(bytes, "[redacted:").count();
    let secrets = marks(&after).saturating_sub(marks(before)).max(1);
    Some(Scrubbed { line: line_at(before, first_change), secrets, bytes: after })
}
