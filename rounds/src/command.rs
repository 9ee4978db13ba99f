//! The commands that a round file names. Their input goes by stdin, so no text of a turn ever reaches a shell.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use onrecord_process::{Child, Pipes, Program, Signal};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, timeout, timeout_at};

const MAX_OUTPUT: usize = 64 * 1024 * 1024;
/// Of stderr only so much of the end is kept.
const MAX_ERRORS: usize = 256 * 1024;
/// A process that has left the group can hold the output open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
pub(crate) const STORE: &str = "ONRECORD_STORE";

/// A program with its arguments, and where it is to run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Launch {
    pub(crate) words: Vec<OsString>,
    pub(crate) folder: PathBuf,
    pub(crate) variables: Vec<(String, OsString)>,
}

#[derive(Default)]
pub(crate) struct Ended {
    pub(crate) output: Vec<u8>,
    pub(crate) errors: Vec<u8>,
    /// Completes "the command …".
    pub(crate) failure: Option<String>,
}

impl Launch {
    pub(crate) fn in_shell(line: &str, folder: &Path) -> Self {
        let [shell, flag] = if cfg!(windows) { ["cmd", "/C"] } else { ["/bin/sh", "-c"] };
        Self {
            words: [shell, flag, line].map(Into::into).into(),
            folder: folder.to_owned(),
            variables: Vec::new(),
        }
    }

    /// A line whose paths start at `origin`, to be run in another folder.
    pub(crate) fn from_afar(line: &str, origin: &Path, folder: &Path) -> Self {
        Self::in_shell(&anchored(line, origin), folder).with("ONRECORD_ROUND_DIR", origin)
    }

    pub(crate) fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    pub(crate) fn start(&self) -> Result<(Child, Pipes), String> {
        let store = std::env::var_os(STORE).map(|url| (STORE.into(), url));
        let own = self.variables.iter().map(|(name, value)| (name.into(), value.clone()));
        let started = Child::start(&Program {
            folder: Some(self.folder.clone()),
            variables: store.into_iter().chain(own).collect(),
            ..Program::new(&self.words)
        });
        started.map_err(|cause| format!("could not start ({cause})"))
    }

    pub(crate) async fn run(&self, input: &[u8], limit: Duration) -> Ended {
        self.run_and_settle(input, Instant::now() + limit, async |_| {}).await
    }

    /// After it has exited, `settle` may wait for what it started. Then its whole process group is ended.
    pub(crate) async fn run_and_settle(
        &self,
        input: &[u8],
        deadline: Instant,
        settle: impl AsyncFnOnce(&mut Child),
    ) -> Ended {
        let (mut group, Pipes { input: mut stdin, output, errors }) = match self.start() {
            Ok(started) => started,
            Err(failure) => return Ended { failure: Some(failure), ..Ended::default() },
        };
        let (mut printed, mut complaints) = (Vec::new(), Vec::new());
        let failure = {
            let mut talking = std::pin::pin!(async {
                // It need not read its input.
                let feeding = async move { _ = stdin.write_all(input).await };
                tokio::join!(feeding, read_start(output, &mut printed), read_end(errors, &mut complaints));
            });
            let mut living = std::pin::pin!(async {
                let failure = match timeout_at(deadline, group.wait()).await {
                    Ok(Ok(0)) => None,
                    Ok(Ok(code)) => Some(format!("exited with code {code}")),
                    Ok(Err(cause)) => Some(format!("was lost ({cause})")),
                    Err(_) => {
                        group.signal(Signal::TERMINATE);
                        Some("did not end within the time limit (`timeout`)".to_owned())
                    }
                };
                settle(&mut group).await;
                _ = group.kill().await;
                failure
            });
            tokio::select! {
                () = &mut talking => living.await,
                failure = &mut living => {
                    _ = timeout(LAST_OUTPUT, talking).await;
                    failure
                }
            }
        };
        let flood = (printed.len() > MAX_OUTPUT).then(|| "printed more than the limit of 64 MiB".to_owned());
        Ended {
            output: if flood.is_some() { Vec::new() } else { printed },
            errors: complaints,
            failure: flood.or(failure),
        }
    }
}

impl Ended {
    /// Its output, or why `subject` failed, with the last words on its stderr.
    pub(crate) fn text(&self, subject: &str) -> Result<String, String> {
        let Some(failure) = &self.failure else { return Ok(self.printed()) };
        let errors = String::from_utf8_lossy(&self.errors);
        let last_words = errors.lines().map(str::trim).rfind(|line| !line.is_empty());
        Err(format!(
            "{subject} {failure}{}",
            last_words.map(|words| format!(": {words}")).unwrap_or_default()
        ))
    }

    pub(crate) fn printed(&self) -> String {
        onrecord_recorder::decode_text(self.output.clone())
            .unwrap_or_else(|_| String::from_utf8_lossy(&self.output).into_owned())
    }
}

/// Past the limit the pipe closes, which ends most programs.
async fn read_start(stream: impl AsyncRead + Unpin, kept: &mut Vec<u8>) {
    let mut limited = stream.take(MAX_OUTPUT as u64 + 1);
    while let Ok(1..) = limited.read_buf(kept).await {}
}

pub(crate) async fn read_end(stream: impl AsyncRead + Unpin, kept: &mut Vec<u8>) {
    onrecord_process::read_end(stream, MAX_ERRORS, kept).await
}

/// A command line that can run anywhere: each word that names a file in `folder` becomes its full path.
fn anchored(line: &str, folder: &Path) -> String {
    let anchor = |(at, word): (usize, &str)| {
        let (name, value) = split_assignment(word);
        let path =
            file_named(value, folder).filter(|_| at > 0 || !name.is_empty() || word.contains(['/', '\\']));
        let path = path.map(|path| path.to_string_lossy().into_owned());
        let quoted = path.and_then(|path| {
            if cfg!(windows) {
                Some(format!("\"{path}\""))
            } else {
                shlex::try_quote(&path).ok().map(Into::into)
            }
        });
        quoted.map_or_else(
            || word.to_owned(),
            |quoted| [name, &quoted, &word[word.trim_end().len()..]].concat(),
        )
    };
    words(line.trim_start()).enumerate().map(anchor).collect()
}

/// The files that it may read. One that it is redirected to is not among them.
pub(crate) fn files_named(line: &str, folder: &Path) -> Vec<PathBuf> {
    let words = || words(line).filter(|word| !word.trim().is_empty());
    let inputs = std::iter::once("")
        .chain(words())
        .zip(words())
        .filter(|(before, _)| !before.trim_end().ends_with('>'));
    inputs
        .filter_map(|(_, word)| file_named(split_assignment(word).1, folder))
        .filter(|path| path.is_file())
        .collect()
}

/// What is wrong with a command line, as far as can be told without running it.
pub(crate) fn fault_in(line: &str, folder: &Path) -> Option<String> {
    let Some(all) = shlex::split(line) else {
        return (!cfg!(windows)).then(|| "a quote is not closed".into());
    };
    let Some(program) = all.first() else { return Some("the command is empty".into()) };
    let is_path = program.contains('/') && !program.contains(['$', '~', '=', '(', ';', '`']);
    (is_path && !folder.join(program).exists())
        .then(|| format!("there is no {program}; paths start at {}", folder.display()))
}

/// `--flag=` or `NAME=`, if the word starts so, and the rest.
fn split_assignment(word: &str) -> (&str, &str) {
    let name = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
    word.split_at(name.strip_prefix('=').map_or(0, |value| word.len() - value.len()))
}

fn file_named(word: &str, folder: &Path) -> Option<PathBuf> {
    let word = word.trim_end().trim_matches(['"', '\'']);
    let path = folder.join(word);
    (Path::new(word).is_relative() && (path.is_file() || (word.contains('/') && path.is_dir())))
        .then_some(path)
}

/// Splits at whitespace outside quotes. Each word keeps its quotes and the whitespace after it.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut is_escaped) = (None, false);
    line.split_inclusive(move |c: char| {
        match (std::mem::take(&mut is_escaped), quote, c) {
            (true, ..) => return false,
            (_, None | Some('"'), '\\') => is_escaped = !cfg!(windows),
            (_, None, '"' | '\'') => quote = Some(c),
            (_, Some(open), _) if open == c => quote = None,
            _ => {}
        }
        quote.is_none() && c.is_whitespace()
    })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_name_files_are_anchored() {
        let folder = tempfile::tempdir().unwrap();
        ["a.py", "my b.md", "cat"]
            .iter()
            .for_each(|name| std::fs::write(folder.path().join(name), "").unwrap());
        let anchored =
            anchored(r#"cat  a.py "my b.md" . 'see a.py now' | ./a.py $X --in=a.py"#, folder.path());
        assert_eq!(
            anchored.replace(folder.path().to_str().unwrap(), "@"),
            "cat  @/a.py '@/my b.md' . 'see a.py now' | @/./a.py $X --in=@/a.py"
        );
        assert_eq!(files_named("sh --in=a.py 2>>  cat", folder.path()), [folder.path().join("a.py")]);
    }
}
