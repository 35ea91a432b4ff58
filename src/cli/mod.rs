//! The command line: turns arguments into a call, and prints the report.

mod grammar;
mod output;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches};

use crate::analysis::{self, Input, Needs};
use crate::job::Job;
use crate::params::{Missing, UsageError};
use crate::table::{FileSource, Source};
use crate::text::printable_lines;

pub fn main() -> ExitCode {
    match run(&command().get_matches()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}", printable_lines(&format!("{error:#}")));
            ExitCode::from(if error.is::<UsageError>() || error.is::<Missing>() { 2 } else { 1 })
        }
    }
}

fn command() -> clap::Command {
    let analyses = analysis::ALL.iter().map(|analysis| {
        let command = clap::Command::new(analysis.name).about(analysis.title);
        let command = command.arg(Arg::new("source").required(analysis.needs == Needs::StudyOrFile));
        grammar::with_params(command, analysis.params)
    });
    clap::Command::new("caseload")
        .args(output::arguments())
        .arg(Arg::new("overwrite").long("overwrite").global(true).action(ArgAction::SetTrue))
        .subcommand(clap::Command::new("analyze").subcommands(analyses))
}

fn run(matches: &ArgMatches) -> Result<()> {
    let Some((name, matches)) = matches.subcommand().and_then(|(_, matches)| matches.subcommand()) else {
        return Ok(());
    };
    for analysis in analysis::ALL.iter().filter(|analysis| analysis.name == name) {
        let args = grammar::read(analysis.params, matches, chrono::Local::now().date_naive())?;
        let file =
            matches.get_one::<String>("source").map(|path| FileSource::open(path.as_ref())).transpose()?;
        let source = file.as_ref().map(|file| file as &dyn Source);
        output::print(&(analysis.run)(&Input { args: &args, source, job: &Job::default() })?, matches)?;
    }
    Ok(())
}
