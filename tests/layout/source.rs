//! What one source file declares, imports and names, read from its tokens.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The segments of a path such as `crate::journal::Entry`.
pub(crate) type Segments = Vec<String>;

#[derive(Default)]
pub(crate) struct Source {
    pub(crate) file: PathBuf,
    /// Its module, from the crate's root.
    pub(crate) module: Segments,
    /// Each name that a `use` brings in.
    pub(crate) imported: BTreeMap<String, Segments>,
    /// Each path in a `use`, and each with more than one segment elsewhere.
    pub(crate) paths: Vec<Segments>,
    /// Each `mod name;`, with its file if a `path` attribute gives one.
    declared: Vec<(String, Option<String>)>,
}

impl Source {
    /// A crate's root file, and all that it leads to.
    pub(crate) fn read_crate(root: &Path) -> Vec<Self> {
        let (mut sources, mut unread) = (Vec::new(), vec![(root.to_owned(), Vec::new())]);
        while let Some((file, module)) = unread.pop() {
            let tokens = fs::read_to_string(&file).unwrap().parse().unwrap();
            let mut source = Self { file, module, ..Self::default() };
            source.read(tokens, 0);
            for (name, path) in &source.declared {
                let module = [&source.module[..], std::slice::from_ref(name)].concat();
                let base = root.with_file_name(module.join("/"));
                let file = match path {
                    Some(path) => source.file.with_file_name(path),
                    None if base.with_extension("rs").exists() => base.with_extension("rs"),
                    None => base.join("mod.rs"),
                };
                unread.push((file, module));
            }
            sources.push(source);
        }
        sources
    }

    /// `depth` counts the inline modules around these tokens.
    fn read(&mut self, tokens: TokenStream, depth: usize) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let (mut rest, mut path_attributes) = (&tokens[..], Vec::new());
        while let [first, after @ ..] = rest {
            rest = match (first, after) {
                (TokenTree::Ident(word), [name, TokenTree::Group(body), after @ ..]) if word == "mod" => {
                    assert!(matches!(name, TokenTree::Ident(_)), "{}", self.file.display());
                    self.read(body.stream(), depth + 1);
                    after
                }
                (TokenTree::Ident(word), [name, after @ ..]) if word == "mod" => {
                    if path_attributes.is_empty() {
                        self.declared.push((name.to_string(), None));
                    }
                    self.declared
                        .extend(path_attributes.drain(..).map(|path| (name.to_string(), Some(path))));
                    after
                }
                // `use<'a>` is a bound, and no import.
                (TokenTree::Ident(word), [next, ..]) if word == "use" && !is_mark(next, '<') => {
                    let end = after.iter().position(|token| is_mark(token, ';')).unwrap();
                    self.read_use(Vec::new(), &after[..end], depth);
                    &after[end..]
                }
                // Such as `pub(in crate::rules)`.
                (TokenTree::Ident(word), [TokenTree::Group(scope), after @ ..])
                    if word == "pub" && scope.to_string().starts_with("(in ") =>
                {
                    after
                }
                (TokenTree::Ident(_), _) => {
                    let (path, after) = split_path(rest);
                    if path.len() > 1 {
                        self.paths.push(from_file(path, depth));
                    }
                    after
                }
                (TokenTree::Group(group), _) => {
                    if group.delimiter() == Delimiter::Bracket {
                        path_attributes.extend(path_attribute(&group.to_string()));
                    }
                    self.read(group.stream(), depth);
                    after
                }
                _ => after,
            };
        }
    }

    fn read_use(&mut self, mut path: Segments, tree: &[TokenTree], depth: usize) {
        let (segments, rest) = split_path(tree);
        path.extend(segments);
        if let Some(TokenTree::Group(group)) = rest.last() {
            let branches: Vec<_> = group.stream().into_iter().collect();
            for branch in branches.split(|token| is_mark(token, ',')).filter(|branch| !branch.is_empty()) {
                self.read_use(path.clone(), branch, depth);
            }
            return;
        }
        path.pop_if(|last| last == "self");
        let name = rest.last().map(ToString::to_string).or(path.last().cloned()).unwrap();
        let path = from_file(path, depth);
        if depth == 0 {
            self.imported.insert(name, path.clone());
        }
        self.paths.push(path);
    }
}

/// The path at the start of these tokens, and what follows it.
fn split_path(mut tokens: &[TokenTree]) -> (Segments, &[TokenTree]) {
    let mut path = Vec::new();
    while let [TokenTree::Ident(segment), after @ ..] = tokens {
        path.push(segment.to_string());
        match after {
            [one, two, after @ ..] if is_mark(one, ':') && is_mark(two, ':') => tokens = after,
            _ => return (path, after),
        }
    }
    (path, tokens)
}

/// A path in an inline module, as the file's own module would write it.
fn from_file(mut path: Segments, depth: usize) -> Segments {
    let inner = path.iter().take(depth).take_while(|segment| *segment == "super").count();
    if inner > 0 {
        path.splice(..inner, ["self".to_owned()]);
    }
    path
}

fn path_attribute(attribute: &str) -> Option<String> {
    let (before, after) = attribute.split_once(" = \"")?;
    let (value, _) = after.split_once('"')?;
    (before.ends_with("path") && value.ends_with(".rs")).then(|| value.to_owned())
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(found) if found.as_char() == mark)
}
