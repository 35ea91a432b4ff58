//! The ways from the command line into the terminal UI.

use std::io::{IsTerminal, stdin, stdout};
use std::path::Path;

use anyhow::{Result, ensure};
use chrono::Local;
use clap::ArgMatches;

use super::{grammar, progress, sign_in};
use crate::commands::{DEMO, make_demo};
use crate::study::Study;
use crate::tui::{self, Start};

pub fn is_possible() -> bool {
    stdin().is_terminal() && stdout().is_terminal()
}

fn require_terminal() -> Result<()> {
    ensure!(is_possible(), "The screens need a terminal. For scripts, see the commands in: caseload --help");
    Ok(())
}

/// The study in the current folder, or else the welcome page.
pub fn start(matches: &ArgMatches) -> Result<()> {
    require_terminal()?;
    let here = std::env::current_dir().ok().filter(|folder| Study::exists(folder));
    here.map_or_else(|| tui::run(Start::Welcome), |folder| open(&folder, matches))
}

pub fn open(folder: &Path, matches: &ArgMatches) -> Result<()> {
    ensure!(Study::exists(folder), "There is no study in {}.", folder.display());
    require_terminal()?;
    tui::run(match std::env::var_os("CASELOAD_PASSPHRASE") {
        Some(_) => Start::SignedIn(sign_in(folder, matches)?.into()),
        None => Start::SignIn(folder.into()),
    })
}

pub fn demo(matches: &ArgMatches) -> Result<()> {
    let args = grammar::read(DEMO.params, matches, Local::now().date_naive())?;
    tui::run(Start::SignedIn(progress::showing(|job| make_demo(&args, job))?.into()))
}
