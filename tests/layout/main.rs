//! The layout of the sources: what may import what.

#![cfg(test)]

mod imports;
mod source;

use std::fs;
use std::path::{Path, PathBuf};

use imports::Imports;
use source::Source;

const WORKSPACE: &str = env!("CARGO_MANIFEST_DIR");

/// The parts of `proxy/src`, with their levels. Each may use only itself and those on a lower level.
const PROXY_PARTS: [(&str, u8); 7] =
    [("call", 0), ("net", 1), ("login", 2), ("door", 3), ("upstream", 3), ("client", 4), ("serve", 5)];

const SOCKET_NAMES: [&str; 10] = [
    "TcpListener",
    "TcpSocket",
    "TcpStream",
    "TlsStream",
    "UdpSocket",
    "UnixListener",
    "UnixStream",
    "hyper",
    "hyper_util",
    "tokio_rustls",
];

fn root_of(folder: &str) -> PathBuf {
    Path::new(WORKSPACE).join(folder).join("src/lib.rs")
}

fn crate_roots() -> Vec<PathBuf> {
    let folders = fs::read_dir(WORKSPACE).unwrap().map(|entry| entry.unwrap().path());
    let mut roots: Vec<_> =
        folders.map(|folder| folder.join("src/lib.rs")).filter(|root| root.exists()).collect();
    assert!(roots.contains(&root_of("proxy")), "{roots:?}");
    roots.push(Path::new(WORKSPACE).join("src/main.rs"));
    roots
}

/// Each path that `is_barred`, with its file.
fn mentions<'a>(sources: impl Iterator<Item = &'a Source>, is_barred: fn(&[String]) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    for source in sources {
        let barred = source.paths.iter().filter(|path| is_barred(path));
        found.extend(barred.map(|path| format!("{} names {}", source.file.display(), path.join("::"))));
    }
    found
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut faults = Vec::new();
    for root in crate_roots() {
        let folder = root.parent().unwrap().display();
        faults
            .extend(Imports::of_crate(&root).circles().iter().map(|circle| format!("in {folder}: {circle}")));
    }
    assert_none(&faults);
}

fn uses_out_of_order(root: &Path) -> Vec<String> {
    let (imports, mut faults) = (Imports::of_crate(root), Vec::new());
    let is_in = |file: &Path, part: &str| file.with_extension("").starts_with(part);
    for (part, level) in PROXY_PARTS {
        let files: Vec<_> = imports.files().filter(|file| is_in(file, part)).collect();
        assert!(!files.is_empty(), "proxy/src has no `{part}`");
        let is_barred = |file: &Path| {
            PROXY_PARTS
                .iter()
                .any(|(other, its_level)| *other != part && *its_level >= level && is_in(file, other))
        };
        faults.extend(files.into_iter().filter_map(|file| imports.chain(file, is_barred)));
    }
    faults
}

#[test]
fn the_proxys_parts_use_only_those_below_them() {
    assert_none(&uses_out_of_order(&root_of("proxy")));
}

fn sockets_in_call(root: &Path) -> Vec<String> {
    let mut sources = Source::read_crate(root);
    sources.retain(|source| source.module.first().is_some_and(|part| part == "call"));
    assert!(!sources.is_empty(), "proxy/src has no `call`");
    mentions(sources.iter(), |path| {
        path.starts_with(&["tokio".into(), "net".into()])
            || path.iter().any(|segment| SOCKET_NAMES.contains(&segment.as_str()))
    })
}

#[test]
fn the_life_of_a_call_knows_no_socket() {
    assert_none(&sockets_in_call(&root_of("proxy")));
}

#[test]
fn only_the_process_crate_starts_processes() {
    let others = crate_roots().into_iter().filter(|root| *root != root_of("process"));
    let sources: Vec<_> = others.flat_map(|root| Source::read_crate(&root)).collect();
    assert_none(&mentions(sources.iter(), |path| path.windows(2).any(|pair| pair == ["process", "Command"])));
}

#[test]
fn a_circle_is_found_through_re_exports_and_paths_and_not_in_text() {
    let circles_with = |last: &str| {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("inner")).unwrap();
        for (file, text) in [
            ("lib.rs", "mod a; mod inner; pub use a::A; pub use inner::{B as Renamed};"),
            ("a.rs", "use crate::Renamed; pub struct A;"),
            ("inner/mod.rs", "mod b; pub use b::B;"),
            ("inner/b.rs", last),
        ] {
            fs::write(folder.path().join(file), text).unwrap();
        }
        Imports::of_crate(&folder.path().join("lib.rs")).circles()
    };
    assert_none(&circles_with(
        "/// crate::A\npub(crate) const B: &str = \"use crate::A;\"; mod tests { use super::*; }",
    ));
    for last in [
        "use crate::{A, inner};",
        "use super::super::a::*;",
        "fn f() { format!(\"{}\", crate::A::new()); }",
        "mod tests { use super::super::super::A; }",
    ] {
        assert!(circles_with(last).contains(&"a.rs -> inner/b.rs -> a.rs".to_owned()), "{last}");
    }
}

#[test]
fn a_use_out_of_order_is_found_also_by_way_of_another_file() {
    let faults_with = |file: &str, text: &str| {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        write("lib.rs", &(PROXY_PARTS.map(|(part, _)| format!("mod {part};")).concat() + "mod other;"));
        PROXY_PARTS.iter().for_each(|(part, _)| write(&format!("{part}.rs"), ""));
        write("other.rs", "use crate::upstream::Upstream;");
        write(file, text);
        let root = folder.path().join("lib.rs");
        [uses_out_of_order(&root), sockets_in_call(&root)].concat()
    };
    assert_none(&faults_with("serve.rs", "use crate::{call, client, door, other};"));
    assert_eq!(faults_with("net.rs", "use crate::login::Token;"), ["net.rs -> login.rs"]);
    assert_eq!(faults_with("door.rs", "use crate::other::X;"), ["door.rs -> other.rs -> upstream.rs"]);
    assert!(faults_with("call.rs", "use std::net::{SocketAddr, TcpStream};")[0].ends_with("TcpStream"));
}
