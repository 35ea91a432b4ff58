//! Making a synthetic study.

use std::path::Path;

use anyhow::Result;

use super::{Command, PROTOCOL, done};
use crate::demo::{Demo, USER};
use crate::job::Job;
use crate::params::{Args, Kind, Param};
use crate::report::Report;
use crate::study::{Purpose, Study, load_protocol};

pub static DEMO: Command = Command::alone("demo", "Make a study of synthetic people, and open it", demo)
    .taking(
        &[
            Param::new("study", Kind::Folder, "A folder for it, if not the usual one").positional(),
            Param::new("participants", Kind::Integer, "How many people").default("600"),
            Param::new("seed", Kind::Integer, "Another number gives other people").default("1"),
            PROTOCOL,
            Param::new("no-open", Kind::Flag, "Only make it"),
        ],
        "--participants 4445",
    );

/// With a protocol file, it is a practice copy of that study.
pub fn make_demo(args: &Args, job: &Job) -> Result<Study> {
    let is_practice = args.path("protocol").is_some_and(Path::exists);
    let demo = Demo {
        bundle: load_protocol(args.text("protocol"))?,
        purpose: if is_practice { Purpose::Practice } else { Purpose::Demo },
        participants: args.need("participants", Args::integer)?.try_into()?,
        seed: args.need("seed", Args::integer)?,
        ..Demo::new()?
    };
    demo.make(&args.path("study").map_or_else(Demo::usual_folder, Into::into), job)
}

fn demo(args: &Args, job: &Job) -> Result<Report> {
    let study = make_demo(args, job)?;
    done(format!(
        "Made a synthetic study in {}. Its user is {USER}, and so is the passphrase.",
        study.folder().display()
    ))
}
