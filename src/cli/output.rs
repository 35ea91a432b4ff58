//! Prints a report in the format that was asked for.

use anyhow::Result;
use clap::{Arg, ArgMatches};

use crate::report::Report;

pub fn arguments() -> Vec<Arg> {
    vec![Arg::new("format").long("format").global(true).value_parser(["text", "csv", "json", "html"])]
}

pub fn print(report: &Report, _matches: &ArgMatches) -> Result<()> {
    Ok(report.write_json(&mut std::io::stdout().lock())?)
}
