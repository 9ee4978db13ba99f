//! Which of a command's arguments are secret, whether it is a line or a list.

use super::names::{Place, secrecy_of};
use super::ordinary::is_grammar;
use super::secrecy::Secrecy;

/// A short flag means what its program says. Each program is known by the start of its name.
pub(crate) const PROGRAMS: [(&str, Password); 10] = [
    ("curl", Password::AfterUser),
    ("mysql", Password::Attached("-p")),
    ("mariadb", Password::Attached("-p")),
    ("mongo", Password::After("-p")),
    ("sshpass", Password::After("-p")),
    // Of `docker`, `az`, `helm registry` and others.
    ("login", Password::After("-p")),
    ("redis-cli", Password::After("-a")),
    ("sqlcmd", Password::After("-P")),
    ("ldap", Password::After("-w")),
    ("unzip", Password::After("-P")),
];

/// How a program takes a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Password {
    /// `-u name:password`
    AfterUser,
    /// `-ppassword`
    Attached(&'static str),
    /// `-p password`, or attached.
    After(&'static str),
}

/// Reads a command one word at a time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Arguments {
    program: Option<Password>,
    expected: Option<Expected>,
}

#[derive(Clone, Copy, Debug)]
enum Expected {
    Value(Secrecy),
    UserAndPassword,
}

impl Arguments {
    /// Where in this next word a secret may start, which goes on to the word's end.
    pub(crate) fn read(&mut self, word: &str) -> Option<(usize, Secrecy)> {
        let expected = self.expected.take();
        if word.starts_with('-') {
            return self.read_flag(word);
        }
        match expected {
            Some(Expected::Value(secrecy)) => (!is_prose(word)).then_some((0, secrecy)),
            Some(Expected::UserAndPassword) => password_after_user(word),
            None => {
                let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
                // An image such as `mysql:8` is no program.
                let is_program = |program: &str| name.starts_with(program) && !name.contains([':', '=', ' ']);
                if let Some((_, password)) = PROGRAMS.iter().find(|(program, _)| is_program(program)) {
                    self.program = Some(*password);
                }
                None
            }
        }
    }

    fn read_flag(&mut self, word: &str) -> Option<(usize, Secrecy)> {
        match self.program {
            Some(Password::AfterUser) => {
                let is_short =
                    word.ends_with('u') && word[1..].bytes().all(|byte| byte.is_ascii_alphabetic());
                if is_short || ["-U", "--user", "--proxy-user"].contains(&word) {
                    self.expected = Some(Expected::UserAndPassword);
                    return None;
                }
                if word.starts_with("-u") || word.starts_with("--user=") {
                    return password_after_user(word);
                }
            }
            Some(Password::After(flag)) if word == flag => {
                // The flag comes once. A later one belongs to the command that this one starts.
                *self = Self { program: None, expected: Some(Expected::Value(Secrecy::Named)) };
                return None;
            }
            Some(Password::After(flag) | Password::Attached(flag)) if word.starts_with(flag) => {
                self.program = None;
                return Some((flag.len(), Secrecy::Named));
            }
            _ => {}
        }
        if !word.contains(['=', ' ']) {
            self.expected = secrecy_of(word, Place::Setting).map(Expected::Value);
        }
        None
    }
}

/// What follows a flag in a sentence or a usage line: `--password to set it`, `--password PASSWORD`.
pub(crate) fn is_prose(word: &str) -> bool {
    let bare = word.trim_end_matches([',', '.']);
    is_grammar(bare)
        || bare.strip_suffix('s').is_some_and(is_grammar)
        || word.bytes().all(|byte| byte.is_ascii_uppercase() || b"_[]".contains(&byte))
}

fn password_after_user(word: &str) -> Option<(usize, Secrecy)> {
    let colon = word.find(':')?;
    // With no password, the user's name is the key.
    let is_key = colon + 1 == word.len() && !word.starts_with('-');
    Some(if is_key { (0, Secrecy::IfGenerated) } else { (colon + 1, Secrecy::Named) })
}
