//! Routes from concrete paths: which segments are keys, and which are the API's own words.

use std::collections::{BTreeSet, HashMap, HashSet};

use onrecord_guard::{Outcome, words};

use super::exchange::Exchange;
use super::fields::{self, Field};
use super::names;

/// What the runs show about their paths.
pub(super) struct Routes {
    /// Paths that end in a key, each with that key's length, since an ending such as `.json` may follow it.
    keys: HashMap<Vec<String>, usize>,
    /// The words after which a key may have several segments.
    trees: HashSet<Vec<String>>,
}

impl Routes {
    pub(super) fn of(calls: &[Exchange]) -> Self {
        let paths: Vec<_> = calls.iter().map(Exchange::segments).collect();
        let mut routes = Self { keys: given_keys(calls, &paths), trees: HashSet::new() };
        routes.add_chosen_keys(calls, &paths);
        routes.add_like_keys(calls, &paths);
        routes.add_folders(calls, &paths);
        routes.add_implied_folders(calls, &paths);
        routes.add_trees(calls, &paths);
        routes
    }

    /// The call's route, with what that captures added to its inputs. `None` where a policy cannot spell it.
    pub(super) fn apply(&self, call: &mut Exchange) -> Option<String> {
        let (path, mut route, mut at) = (call.segments(), String::new(), 0);
        let (mut captures, mut first_key) = (Vec::<Field>::new(), None);
        while let Some(segment) = path.get(at) {
            let Some(&length) = self.keys.get(&path[..=at]) else {
                route += &format!("/{}", spelled(segment)?);
                at += 1;
                continue;
            };
            let word = at.checked_sub(1).filter(|_| !route.ends_with('}')).map(|before| &*path[before]);
            let name = word.and_then(names::noun).unwrap_or_else(|| "key".into());
            let name = names::unused(&name, |name| captures.iter().any(|taken| taken.name == name));
            let (mut text, mut ending) = (segment[..length].to_owned(), spelled(&segment[length..])?);
            first_key.get_or_insert(at);
            if self.trees.contains(&self.pattern(&path[..at])) {
                let last =
                    (at..path.len()).take_while(|end| self.keys.contains_key(&path[..=*end])).last()?;
                (text, ending) = (path[at..=last].join("/"), "");
                if last + 1 == path.len() && call.name.ends_with('/') {
                    text.push('/');
                }
                route += &format!("/{{{name}...}}");
                at = last;
            } else {
                route += &format!("/{{{name}}}");
            }
            route += ending;
            captures.push(Field::new(&format!("path.{name}"), &name, &text)?);
            at += 1;
        }
        let start: String = path.iter().take(first_key.unwrap_or(0)).map(|word| format!("{word}/")).collect();
        call.inputs.iter_mut().for_each(|field| strip_start(field, &start));
        call.inputs.splice(0..0, captures);
        // With two keys of several segments, a path could be read in more than one way.
        (route.matches("...}").count() < 2).then(|| if route.is_empty() { "/".into() } else { route })
    }

    /// The path with `*` for each key.
    fn pattern(&self, path: &[String]) -> Vec<String> {
        let part = |at: usize| if self.keys.contains_key(&path[..=at]) { "*" } else { &path[at] }.to_owned();
        (0..path.len()).map(part).collect()
    }

    /// Names that the caller picks in the path itself. Short paths go first, as they decide the longer ones' patterns.
    fn add_chosen_keys(&mut self, calls: &[Exchange], paths: &[Vec<String>]) {
        let all = || calls.iter().zip(paths);
        let paths_where = |holds: fn(&Exchange) -> bool| -> HashSet<_> {
            all().filter(|(call, _)| holds(call)).map(|(_, path)| path).collect()
        };
        let missing = paths_where(|call| call.outcome == Outcome::Missing);
        let deleted = paths_where(|call| call.succeeded() && call.method.as_deref() == Some("DELETE"));
        for length in 1..=paths.iter().map(Vec::len).max().unwrap_or(0) {
            let mut alike = HashMap::<_, Vec<_>>::new();
            for (call, path) in all().filter(|(call, path)| path.len() == length && is_written(call)) {
                alike
                    .entry((&call.method, self.pattern(&path[..length - 1])))
                    .or_default()
                    .push((call, path));
            }
            for group in alike.values() {
                let mut parents = HashMap::<_, HashSet<_>>::new();
                for (last, parent) in group.iter().filter_map(|(_, path)| path.split_last()) {
                    parents.entry(last).or_default().insert(parent);
                }
                for (call, path) in group {
                    let last = &path[length - 1];
                    let is_echoed = call.answers(last);
                    let is_word = parents.get(last).is_some_and(|parents| parents.len() > 1);
                    let is_key = match call.method.as_deref() {
                        // The 201 of a copy or a move is for its `Destination`.
                        Some("DELETE" | "PATCH" | "COPY" | "MOVE") => false,
                        Some("POST") if call.status == Some(201) => is_echoed && !words::is_plural(last),
                        Some("POST") => is_echoed && deleted.contains(path) && !is_word,
                        _ if call.status == Some(201) || is_echoed || missing.contains(path) => true,
                        _ => !is_word && (parents.len() > 1 || deleted.contains(path)),
                    };
                    if is_key {
                        self.keys.insert((*path).clone(), last.len());
                    }
                }
            }
        }
    }

    /// What a write names where other paths have a key, and its answer repeats, is one too.
    fn add_like_keys(&mut self, calls: &[Exchange], paths: &[Vec<String>]) {
        let places: HashSet<_> = self.keys.keys().map(|path| self.pattern(&path[..path.len() - 1])).collect();
        let mut seen = HashSet::new();
        for (call, path) in calls.iter().zip(paths).filter(|(call, _)| call.succeeded()) {
            for (at, segment) in path.iter().enumerate() {
                let is_new = seen.insert(&path[..=at]) && !call.is_read;
                if is_new && call.answers(segment) && places.contains(&self.pattern(&path[..at])) {
                    self.keys.entry(path[..=at].to_vec()).or_insert(segment.len());
                }
            }
        }
    }

    /// The folders before a key are a part of it where a value spells them as one.
    fn add_folders(&mut self, calls: &[Exchange], paths: &[Vec<String>]) {
        let fields = || calls.iter().flat_map(|call| call.inputs.iter().chain(&call.outputs));
        // A link spells a path too, but from a first slash. A full name spells its owner, who is no folder.
        let is_path = |field: &&Field| {
            let is_input = ["body", "query"].iter().any(|root| field.selector.starts_with(root));
            !field.text.starts_with('/')
                && (is_input || words::is_file(&field.name) || words::is_key(&field.name))
        };
        let spelled: HashSet<_> = fields().filter(is_path).map(Field::value).collect();
        for path in paths {
            for end in 1..path.len() {
                let pattern = self.pattern(&path[..=end]);
                let is_start = |start: &usize| {
                    let from_first_key: Vec<_> =
                        pattern[*start..].iter().skip_while(|part| *part != "*").collect();
                    (*start > 0 || pattern[0] == "*")
                        && !from_first_key.is_empty()
                        && from_first_key.iter().all(|part| *part == "*")
                        && spelled.contains(&*path[*start..=end].join("/"))
                };
                let Some(start) = (0..end).find(is_start) else { continue };
                self.keys.extend((start..=end).map(|at| (path[..=at].to_vec(), path[at].len())));
            }
        }
    }

    /// Where values are put and read back at paths that differ in one folder, which nothing made, the key starts there.
    fn add_implied_folders(&mut self, calls: &[Exchange], paths: &[Vec<String>]) {
        let paths_of = |method: &str| -> BTreeSet<_> {
            let is_done = |call: &Exchange| call.succeeded() && call.method.as_deref() == Some(method);
            calls.iter().zip(paths).filter(|(call, _)| is_done(call)).map(|(_, path)| path).collect()
        };
        let (written, read) = (paths_of("PUT"), paths_of("GET"));
        let mut names = HashMap::<_, usize>::new();
        for path in written
            .intersection(&read)
            .filter(|path| self.pattern(&path[..path.len().saturating_sub(1)]).iter().all(|part| part != "*"))
        {
            (1..path.len().saturating_sub(1))
                .for_each(|at| *names.entry((&path[..at], &path[at + 1..])).or_default() += 1);
        }
        for ((root, _), _) in names.into_iter().filter(|(_, count)| *count > 1) {
            for path in paths.iter().filter(|path| path.starts_with(root)) {
                self.keys.extend((root.len()..path.len()).map(|at| (path[..=at].to_vec(), path[at].len())));
            }
            self.trees.insert(root.to_vec());
        }
    }

    /// A key has several segments where some value spells two as one, or three follow each other.
    fn add_trees(&mut self, calls: &[Exchange], paths: &[Vec<String>]) {
        let values = calls.iter().flat_map(|call| call.inputs.iter().chain(&call.outputs));
        let joined: HashSet<_> = values.map(Field::value).filter(|value| value.contains('/')).collect();
        for path in paths {
            let pattern = self.pattern(path);
            let mut start = 0;
            for run in pattern.chunk_by(|one, next| one == "*" && next == "*") {
                let end = start + run.len();
                let is_spelled = |from: usize| joined.contains(&*path[from..end].join("/"));
                if run.len() > 2 || (run.len() == 2 && (is_spelled(start) || is_spelled(0))) {
                    self.trees.insert(pattern[..start].to_vec());
                }
                start = end;
            }
        }
    }
}

fn is_written(call: &Exchange) -> bool {
    call.succeeded() && !call.is_read
}

/// The segments that a write had sent or got back before they first stood at that place in a path.
fn given_keys(calls: &[Exchange], paths: &[Vec<String>]) -> HashMap<Vec<String>, usize> {
    let (mut keys, mut known, mut given) = (HashMap::new(), HashSet::new(), HashSet::new());
    for (call, path) in calls.iter().zip(paths) {
        for (at, segment) in path.iter().enumerate() {
            let stem = segment.rsplit_once(['.', ':']).map(|(stem, _)| stem);
            let key = [Some(&**segment), stem].into_iter().flatten().find(|key| given.contains(key));
            // A number is another's key only after these very segments, and a word is one after any.
            let place = (at, if fields::is_small_number(segment) { &path[..=at] } else { &path[at..=at] });
            match key {
                Some(key) if !known.contains(&place) => {
                    keys.entry(path[..=at].to_vec()).or_insert(key.len());
                }
                // A read may look for a name before a write gives it.
                _ if call.succeeded() => known.extend([place]),
                _ => {}
            }
        }
        if is_written(call) {
            let values = call.inputs.iter().chain(&call.outputs).map(Field::value);
            for value in values.filter(|value| !value.contains("://")) {
                // An answer may repeat its path, whose words are no keys for that.
                given.extend(
                    value
                        .split('/')
                        .filter(|part| !path.iter().any(|own| own == part) || fields::is_small_number(part)),
                );
            }
        }
    }
    keys
}

fn spelled(word: &str) -> Option<&str> {
    Some(word).filter(|word| !word.contains(|c: char| "{}*?#%/".contains(c) || c.is_control()))
}

/// Leaves of a path in a header what the route would capture of it. Escapes are not taken, as nothing decodes them.
fn strip_start(field: &mut Field, start: &str) {
    if field.selector.starts_with("headers")
        && let Some(key) = field.text.trim_start_matches('/').strip_prefix(start)
    {
        field.selector += &format!("|match('^(?:https?://[^/]+)?/?{}([^%?#:]+)$')", fields::literal(start));
        field.text = key.to_owned();
    }
}
