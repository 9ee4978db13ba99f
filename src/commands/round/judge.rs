//! `onrecord judge`

use std::io::{self, Write};

use anyhow::{Result, ensure};
use onrecord_recorder::Home;
use onrecord_review::Calibration;
use onrecord_rounds::{Decider, Error, Plan, Report, Round};

use super::print::{self, ReportFormat};
use super::secrets::redactor_for;
use crate::commands::Exit;
use crate::terminal::style::{DOUBTFUL, GOOD, HEADING};
use crate::terminal::{self, safe, units};

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes are the round's. With --calibrate: 0 all judges count; 1 one does not; 3 one has no labels."
)]
pub(crate) struct JudgeArgs {
    /// A round's id, or a round file for its latest round [default: the latest]
    round: Option<String>,
    /// Hold each judge against your labels, from all rounds of that round's file
    #[arg(long)]
    calibrate: bool,
    /// How many judges may run at once
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// How to print the outcome
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

impl JudgeArgs {
    pub(in crate::commands) async fn run(self, home: &Home) -> Result<Exit> {
        let mut round = Round::find(home, self.round.as_deref())?;
        let plan = Plan::read(&round.file)?;
        let (redactor, jobs) = (redactor_for(&plan, home)?, self.jobs.into());
        let decider = Decider::of(home, &redactor, &plan);
        if !self.calibrate {
            decider.decide_again(&mut round, &plan, true, jobs).await?;
            return print::report(&Report::of(&round)?, self.format);
        }
        ensure!(
            matches!(self.format, ReportFormat::Text | ReportFormat::Json),
            "--calibrate takes --format text or json"
        );
        let calibrations = decider.calibrate(&plan, jobs).await?;
        ensure!(!calibrations.is_empty(), "no condition of {} has a `judge`", round.file.display());
        match decider.decide_again(&mut round, &plan, false, jobs).await {
            Ok(()) => tracing::info!("{}; `onrecord report` says more", Report::of(&round)?.headline()),
            Err(error @ Error::Pruned(_)) => tracing::info!("{error}"),
            Err(error) => return Err(error.into()),
        }
        terminal::unless_closed(match self.format {
            ReportFormat::Json => terminal::print_json(&calibrations),
            _ => calibrations.iter().try_for_each(print_calibration),
        })?;
        Ok(if calibrations.iter().any(|one| one.labelled > 0 && !one.counts) {
            Exit::FailedCheck
        } else if calibrations.iter().any(|one| one.labelled == 0) {
            Exit::Undecided
        } else {
            Exit::Fine
        })
    }
}

fn print_calibration(found: &Calibration) -> io::Result<()> {
    let mut out = terminal::text_output();
    write!(out, "{HEADING}{}{HEADING:#}: ", safe(&found.condition))?;
    let Some(agreement) = found.agreement else {
        return writeln!(out, "no run is labelled; label some in `onrecord ui`, or with `onrecord label`");
    };
    let kappa = found.kappa.map_or("undefined".into(), |kappa| format!("{kappa:.2}"));
    writeln!(
        out,
        "agreement {:.0}% on {}, kappa {kappa}",
        agreement * 100.0,
        units::count(found.labelled, "label")
    )?;
    let modes: Vec<_> = found.missed_modes.iter().map(|(mode, count)| format!("{count} {mode}")).collect();
    for (title, runs) in
        [("misses", &found.misses), ("false alarms", &found.false_alarms), ("undecided", &found.undecided)]
    {
        writeln!(out, "{}", format!("  {title:<13}{:>3}  {}", runs.len(), safe(&runs.join(" "))).trim_end())?;
    }
    if !modes.is_empty() {
        writeln!(out, "  It missed: {}.", safe(&modes.join(", ")))?;
    }
    match found.min_agreement.map(|least| Calibration::doubt(Some(found), least)) {
        Some(Some(doubt)) => writeln!(out, "  {DOUBTFUL}Its verdicts do not count{DOUBTFUL:#}: {doubt}."),
        Some(None) => writeln!(out, "  {GOOD}Its verdicts count.{GOOD:#}"),
        None => writeln!(out, "  Its verdicts count, since it has no `min_agreement`."),
    }
}
