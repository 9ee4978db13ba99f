//! What the commands that read runs cost: `cargo bench --bench offline`. Memory is measured on Linux only.

#![expect(clippy::print_stdout, reason = "the figures are its output")]

mod samples;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use onrecord_recorder::Home;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let home = Home::locate(Some(folder.path().to_owned()))?;
    println!("| Command | Input | Time | Items a second | Peak memory |\n|---|---|---|---|---|");
    let measure = |command: &str, items: u32, noun: &str| {
        let (time, peak) = run(folder.path(), command)?;
        let (seconds, peak) =
            (time.as_secs_f64(), peak.map_or("?".into(), |kilobytes| format!("{} MB", kilobytes / 1000)));
        println!(
            "| `{command}` | {items} {noun} | {seconds:.2} s | {:.0} | {peak} |",
            f64::from(items) / seconds
        );
        anyhow::Ok(())
    };
    fs::write(folder.path().join("tools.json"), samples::tool_list(1000).to_string())?;
    measure("lint tools.json", 1000, "tools")?;
    for (name, calls) in [("small", 100_000), ("large", 1_000_000)] {
        samples::record(&home, name, calls)?;
        for command in ["lint --run RUN", "export RUN --format parquet -o out", "calls RUN"] {
            measure(&command.replace("RUN", name), calls, "calls")?;
        }
        home.find_run(name)?.delete()?;
    }
    for runs in [0..1_000, 1_000..10_000] {
        let total = runs.end;
        runs.into_iter().try_for_each(|number| samples::record(&home, &format!("r{number}"), 10))?;
        measure("runs", total, "runs")?;
        measure("calls", total, "runs")?;
    }
    Ok(())
}

/// How long it took, and its peak memory in kilobytes.
fn run(home: &Path, command: &str) -> Result<(Duration, Option<u64>)> {
    let mut onrecord = Command::new(env!("CARGO_BIN_EXE_onrecord"));
    onrecord.args(command.split(' ')).env("ONRECORD_HOME", home).current_dir(home);
    let (started, mut peak) = (Instant::now(), None);
    let mut child = onrecord.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    while child.try_wait()?.is_none() {
        peak = peak_memory(child.id()).or(peak);
        thread::sleep(Duration::from_millis(2));
    }
    ensure!(child.wait()?.success(), "`onrecord {command}` failed");
    Ok((started.elapsed(), peak))
}

fn peak_memory(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
