//! Which files of a crate import which. An import leads to the file that defines the item, past any re-exports.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use crate::source::Source;

/// Files are named from the folder of the crate's root.
pub(crate) struct Imports(BTreeMap<PathBuf, BTreeSet<PathBuf>>);

impl Imports {
    pub(crate) fn of_crate(root: &Path) -> Self {
        let sources = Source::read_crate(root);
        let name = |source: &Source| source.file.strip_prefix(root.parent().unwrap()).unwrap().to_owned();
        let imports_of = |source: &Source| {
            let modules = source.paths.iter().filter_map(|path| module_of(&sources, source, path));
            let others: BTreeSet<_> = modules.filter(|module| *module != source.module).collect();
            sources.iter().filter(|other| others.contains(&other.module[..])).map(name).collect()
        };
        Self(sources.iter().map(|source| (name(source), imports_of(source))).collect())
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    /// The shortest chain of imports from this file to one that `is_goal`, as `a.rs -> b.rs`.
    pub(crate) fn chain(&self, start: &Path, is_goal: impl Fn(&Path) -> bool) -> Option<String> {
        let (mut open, mut seen) = (VecDeque::from([(start, start.display().to_string())]), BTreeSet::new());
        while let Some((file, chain)) = open.pop_front() {
            for next in self.0[file].iter().filter(|next| seen.insert(*next)) {
                let chain = format!("{chain} -> {}", next.display());
                if is_goal(next) {
                    return Some(chain);
                }
                open.push_back((next, chain));
            }
        }
        None
    }

    pub(crate) fn circles(&self) -> Vec<String> {
        self.files().filter_map(|file| self.chain(file, |other| other == file)).collect()
    }
}

/// The module that defines what `path` names in `from`. `None` if it is another crate's, or local to `from`.
fn module_of<'a>(sources: &'a [Source], from: &'a Source, path: &[String]) -> Option<&'a [String]> {
    let find = |module: &[String]| sources.iter().find(|source| source.module == module);
    let mut here = from;
    for (at, segment) in path.iter().enumerate() {
        let child = find(&[&here.module[..], std::slice::from_ref(segment)].concat());
        here = match (segment.as_str(), child, here.imported.get(segment)) {
            ("crate", ..) => find(&[])?,
            ("self", ..) => here,
            ("super", ..) => find(here.module.split_last()?.1)?,
            (_, Some(child), _) => child,
            (_, None, Some(import)) if import[0] != *segment => {
                return module_of(sources, here, &[import, &path[at + 1..]].concat());
            }
            (_, None, None) if at > 0 => break,
            _ => return None,
        };
    }
    Some(&here.module)
}
