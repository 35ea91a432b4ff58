//! Pooling sites at a coordinating centre.

use std::path::Path;

use anyhow::Result;

use super::backups::local_time;
use super::{Command, done, showing};
use crate::job::Job;
use crate::params::{Args, Kind, Param, Pick};
use crate::report::{Block, Report, Table};
use crate::row;
use crate::study::{Permission, Study};
use crate::text::cut;

pub static TRANSFER_KEY: Command =
    Command::on_study("transfer key", "At the centre: make or show a site's key", Permission::Manage, key)
        .taking(
            &[
                Param::new("site", Kind::Pick(Pick::Site), "Site").positional().required(),
                Param::new("replace", Kind::Flag, "Make a new one, and refuse files under the old one"),
            ],
            "DUR",
        );

pub static TRANSFER_SEND: Command = Command::on_study(
    "transfer send",
    "At a site: write its de-identified snapshot",
    Permission::Manage,
    send,
)
.taking(
    &[
        Param::new("file", Kind::OutputFile, "The file for the centre").positional().required(),
        Param::new(
            "key",
            Kind::Secret { variable: "CASELOAD_TRANSFER_KEY", twice: false },
            "The key from the centre, the first time",
        ),
    ],
    "DUR.transfer",
);

pub static TRANSFER_RECEIVE: Command = Command::on_study(
    "transfer receive",
    "At the centre: take in sites' snapshots",
    Permission::Manage,
    receive,
)
.taking(
    &[
        Param::new("file", Kind::InputFile, "A site's file").positional().required().repeated(),
        Param::new("accept-history", Kind::Flag, "Accept a history that does not extend the last one"),
        Param::new("reason", Kind::Text, "Why that history is the right one"),
    ],
    "DUR.transfer HOU.transfer",
);

pub static TRANSFER_SITES: Command = Command::on_study(
    "transfer sites",
    "At the centre: show when each site last sent",
    Permission::View,
    sites,
);

fn key(study: &mut Study, args: &Args, _: &Job) -> Result<Report> {
    let key = study.transfer_key(args.need("site", Args::text)?, args.given("replace"))?;
    let table = Table::new("key", "Transfer key", ["site", "key"])
        .with_rows([row![key.site.as_str(), key.written()]]);
    let mut report = showing(table);
    report.note(
        "Give it to the site's manager by phone or in person, never by the way that the files will travel.",
    );
    Ok(report)
}

fn send(study: &mut Study, args: &Args, job: &Job) -> Result<Report> {
    let to = args.need("file", Args::destination)?;
    let key = if study.has_transfer_key() { args.text("key") } else { Some(args.need("key", Args::text)?) };
    let sent = study.send_transfer(&to, key, job)?;
    let mut report = done(format!("Wrote {} to {}, encrypted.", sent.words(), to.path.display()))?;
    let fields = sent.left_out.into_iter().collect::<Vec<_>>().join(", ");
    report.note(match fields.is_empty() {
        true => "It holds no names, contacts or notes.".into(),
        false => format!("It holds no names, contacts or notes, and no answers to: {}.", cut(&fields, 600)),
    });
    Ok(report)
}

fn receive(study: &mut Study, args: &Args, job: &Job) -> Result<Report> {
    let files: Vec<_> = args.all("file").into_iter().map(Path::new).collect();
    let accepting = args.given("accept-history").then(|| args.reason()).transpose()?;
    let receipts = study.receive_transfers(&files, accepting, job)?;
    let rows = receipts.iter().map(|receipt| {
        row![receipt.site.as_str(), receipt.people, if receipt.is_new { "received" } else { "already here" }]
    });
    let mut report =
        showing(Table::new("received", "Transfers", ["site", "people", "result"]).with_rows(rows));
    report.blocks.extend(receipts.into_iter().flat_map(|receipt| receipt.warnings).map(Block::Warning));
    Ok(report)
}

fn sites(study: &mut Study, _: &Args, _: &Job) -> Result<Report> {
    let rows = study.sites().into_iter().map(|state| {
        let latest = state.latest;
        row![
            state.site,
            state.has_key,
            latest.map(|latest| latest.people),
            latest.map(|latest| local_time(latest.manifest.sent)),
            latest.map(|latest| (study.today() - latest.manifest.sent.date_naive()).num_days().max(0)),
            latest.map(|latest| latest.manifest.protocol_version),
            state.protocol_differs,
        ]
    });
    let columns = ["site", "has_key", "people", "sent", "days_ago", "protocol", "differs"];
    let mut report = showing(Table::new("sites", "Sites", columns).with_rows(rows));
    report.note(format!("The centre's protocol is version {}.", study.protocol_version()));
    Ok(report)
}
