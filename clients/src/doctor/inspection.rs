//! What can be told before anything is started.

use anyhow::Result;
use onrecord_guard::postgres::STORE_VARIABLE;
use onrecord_recorder::{Home, private};

use super::launch::Launch;
use super::problem::{Problem, Status};
use crate::config::Server;
use crate::wrap::{check_policy, store_for_clients};

/// `wrap_again` is the command that would wrap this server anew.
pub(super) fn problems(server: &Server, launch: &Launch, home: &Home, wrap_again: &str) -> Vec<Problem> {
    let (title, mut problems) = (server.client.title(), Vec::new());
    if !launch.directory.is_dir() {
        let message = format!("its folder {} does not exist", launch.directory.display());
        problems.push(Problem::new("no-directory", message, "create the folder, or mend the entry's `cwd`"));
    }
    if launch.find(&launch.binary).is_none() {
        let message = format!("{title} finds no onrecord at {}", launch.binary);
        problems.push(Problem::new("binary-moved", message, format!("run `{wrap_again}`")));
    }
    if let Some(program) = launch.invocation.command.first().filter(|program| launch.find(program).is_none())
    {
        let message = format!("{title} finds no program {program} that it can run");
        let fix = format!("install it, and run `{wrap_again}` in a shell that finds it");
        problems.push(Problem::new("program-not-found", message, fix));
    }
    if let Err(error) = try_writing(home) {
        let message = format!("cannot record in {}: {error}", home.path().display());
        let fix = format!("make it writable, or choose another with `{wrap_again} --home DIR`");
        problems.push(Problem::new("home-unwritable", message, fix));
    }
    if let Some(policy) = launch.setting("--guard", "ONRECORD_GUARD")
        && let Err(error) = check_policy(policy, &launch.directory)
    {
        let fix = format!("mend the policy, or choose another with `{wrap_again} --guard POLICY`");
        problems.push(Problem::new("bad-policy", format!("{error:#}"), fix));
    }
    for name in secret_variables(launch) {
        if launch.environment.get(name).is_none_or(|value| value.trim().is_empty()) {
            let message = format!("the variable {name} is empty or not set when {title} starts the proxy");
            let fix =
                format!("put it in the entry's `env`, or if the entry passes it on, set it for {title}");
            problems.push(Problem::new("missing-variable", message, fix));
        }
    }
    problems
}

/// A server without the store that this shell has works, but shares no lock and no ledger with those that have it.
pub(super) fn other_store(launch: &Launch, store: &str, wrap_again: &str) -> Option<Problem> {
    let message = match launch.setting("--store", STORE_VARIABLE).filter(|own| !own.is_empty()) {
        Some(own) if own == store || store_for_clients(store).is_ok_and(|written| written == own) => {
            return None;
        }
        Some(_) => "its store's URL differs from the one given here",
        None => "it has no store, so its ledger and locks are this machine's alone",
    };
    let fix = format!("run `{wrap_again}` with this --store or {STORE_VARIABLE}");
    Some(Problem::new("other-store", message, fix).only(Status::Warning))
}

/// Those that the proxy's own flags name.
pub(super) fn secret_variables(launch: &Launch) -> impl Iterator<Item = &str> {
    let references = launch.invocation.headers().flat_map(|(_, template)| template.split("${").skip(1));
    references
        .filter_map(|rest| Some(rest.split_once('}')?.0))
        .chain(launch.invocation.value("--credential-env"))
}

fn try_writing(home: &Home) -> Result<()> {
    private::create_folder(home.path())?;
    let runs = home.path().join("runs");
    tempfile::tempfile_in(if runs.exists() { &runs } else { home.path() })?;
    Ok(())
}
