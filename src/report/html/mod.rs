//! A report as one printable page, with no scripts and nothing fetched.

mod charts;
mod flow;
mod svg;

use std::io::{self, Write};

use askama::Template;
use compact_str::CompactString;
use svg::Svg;

use super::geometry::tone_key;
use super::rounding::rounded;
use super::{Block, Cell, Figure, Grid, GridCell, Report, Style, Table, Tone};

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'a> {
    report: &'a Report,
}

impl Report {
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        Page { report: self }.write_into(out)
    }
}

/// How a column's cells are written.
struct Field {
    label: String,
    style: Style,
    numeric: bool,
}

impl Field {
    fn text(&self, cell: &Cell) -> CompactString {
        cell.read(self.style)
    }
}

impl Page<'_> {
    fn sections(&self) -> Vec<(usize, &str)> {
        let blocks = self.report.blocks.iter().enumerate();
        blocks
            .filter_map(
                |(index, block)| {
                    if let Block::Section(title) = block { Some((index, title.as_str())) } else { None }
                },
            )
            .collect()
    }

    fn fields(&self, table: &Table) -> Vec<Field> {
        let columns = table.columns.iter().zip(table.spreads());
        columns
            .map(|(column, spread)| Field {
                label: column.label(),
                style: spread.settle(column.style),
                numeric: !spread.is_empty() || column.style != Style::Plain,
            })
            .collect()
    }

    /// A caption that only repeats the heading above it is left out.
    fn needs_caption(&self, index: &usize, title: &str) -> bool {
        let above = self.report.blocks[..*index].iter().rev().find_map(|block| match block {
            Block::Section(text) | Block::Heading(text) => Some(text),
            _ => None,
        });
        !title.is_empty() && title != above.unwrap_or(&self.report.title)
    }

    fn grid_text(&self, grid: &Grid, cell: &GridCell) -> CompactString {
        rounded(cell.value, grid.style())
    }

    fn grid_key(&self, grid: &Grid) -> String {
        tone_key(grid.rows.iter().flat_map(|(_, cells)| cells).map(|cell| cell.tone))
    }

    /// A grid is a table, and has no drawing.
    fn drawings(&self, figure: &Figure) -> Vec<Svg> {
        match figure {
            Figure::Forest(forest) => {
                forest.panels().into_iter().map(|rows| charts::forest(forest, rows)).collect()
            }
            Figure::Plot(plot) => vec![charts::plot(plot)],
            Figure::Bars(bars) => vec![charts::bars(bars)],
            Figure::Dendrogram(dendrogram) => vec![charts::dendrogram(dendrogram)],
            Figure::Flow(flow) => vec![flow::diagram(flow)],
            Figure::Grid(_) => Vec::new(),
        }
    }
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Neutral => "neutral",
            Self::Better => "better",
            Self::Worse => "worse",
        }
    }
}
