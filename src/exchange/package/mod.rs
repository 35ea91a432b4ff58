//! A folder for the statistician: the data in both shapes, a codebook, scripts that load it, and a plain database.

mod codebook;
mod scripts;
mod variable;

use std::borrow::Cow;

use anyhow::Result;
use variable::{Dataset, Variable};

use super::export::{Export, Kind, Layout};
use crate::files::{self, Destination};
use crate::job::Job;
use crate::report::{Format, Report, Table};
use crate::row;
use crate::store::plain::PlainDatabase;
use crate::study::Study;
use crate::table::spreadsheet::{self, escape};
use crate::text::count;

const FILES: [(&str, &str); 9] = [
    ("participants.csv", "A row a person"),
    ("interviews.csv", "A row an interview"),
    ("codebook.html", "Every variable and code, to read"),
    ("codebook.csv", "Every variable, for programs"),
    ("choices.csv", "Every code's label, for programs"),
    ("load.R", "Loads the data with their labels in R"),
    ("load.do", "The same in Stata"),
    ("load.sps", "The same in SPSS"),
    ("data.sqlite", "The four tables as a plain SQLite database"),
];

pub fn package(study: &mut Study, folder: &Destination, is_identified: bool, job: &Job) -> Result<Report> {
    let files = FILES.map(|(name, _)| Destination::new(folder.path.join(name), folder.existing));
    files.iter().try_for_each(Destination::check)?;
    study.refresh()?;
    let gather = |layout: Layout| {
        anyhow::Ok(Dataset::new(layout.name(), Export::gather(study, layout, is_identified, job)?))
    };
    let datasets = [gather(Layout::Participants)?, gather(Layout::Interviews)?];
    let kind = if is_identified { "identified" } else { "de-identified" };
    let arms = if datasets[0].export.has_arms { ", with arms" } else { "" };
    job.check()?;
    files::create_private_folder(&folder.path)?;
    study.note("export", None, &format!("package, {kind}{arms}: {}", count(datasets[0].rows, "person")))?;

    let [participants, interviews, page, variables, choices, r, stata, spss, database] = &files;
    let tables = [codebook::variables(&datasets), codebook::choices(&datasets)];
    datasets.iter().zip([participants, interviews]).try_for_each(|(dataset, to)| write_csv(dataset, to))?;
    tables
        .iter()
        .zip([variables, choices])
        .try_for_each(|(table, to)| to.write_with(|file| Ok(table.write_csv(file)?)))?;
    codebook::page(study, &datasets, kind)?.save_as(Format::Html, page)?;
    r.write(scripts::R)?;
    stata.write(scripts::stata(&datasets))?;
    spss.write(scripts::spss(&datasets))?;
    database.make(|file| write_database(PlainDatabase::open(file.path())?, &datasets, &tables))?;

    let mut report = Report::new(format!("Exported to {}, {kind}", folder.path.display()));
    report.note(format!(
        "{} and {}.",
        count(datasets[0].rows, "person"),
        count(datasets[1].rows, "interview")
    ));
    report.table(
        Table::new("files", "", ["file", "holds"]).with_rows(FILES.map(|(name, holds)| row![name, holds])),
    );
    report.table(codebook::left_out(&datasets));
    if is_identified {
        report.warning(
            "These files say who people are, and are not encrypted. Delete them when they have served.",
        );
    }
    Ok(report)
}

fn write_csv(dataset: &Dataset, to: &Destination) -> Result<()> {
    let header = dataset.variables.iter().map(|variable| variable.name.as_str()).collect();
    let rows = [header].into_iter().chain(dataset.export.rows());
    to.write_with(|file| spreadsheet::write_csv(file, rows, on_one_line))
}

/// SPSS reads a line as a row.
fn on_one_line(cell: &str) -> Cow<'_, str> {
    match cell.bytes().any(|byte| byte.is_ascii_control()) {
        true => escape(&cell.replace(char::is_control, " ")).into_owned().into(),
        false => escape(cell),
    }
}

fn write_database(database: PlainDatabase, datasets: &[Dataset], tables: &[Table]) -> Result<()> {
    for dataset in datasets {
        let is_numeric = |variable: &Variable| variable.column.kind == Kind::Number;
        let columns: Vec<_> =
            dataset.variables.iter().map(|variable| (variable.name.as_str(), is_numeric(variable))).collect();
        database.add(dataset.name, &columns, dataset.export.rows())?;
    }
    for table in tables {
        let columns: Vec<_> = table.columns.iter().map(|column| (column.name.as_str(), false)).collect();
        let texts =
            |row: &Vec<crate::report::Cell>| row.iter().map(|cell| cell.shown(Default::default())).collect();
        database.add(&table.name, &columns, table.rows.iter().map(texts))?;
    }
    database.finish()
}
