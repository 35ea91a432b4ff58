//! Telling a table from what people write above and below it.

use super::Row;
use super::number::{NumberError, finite, parse_number};

/// The lines from which the sniffer can tell the separator.
///
/// It marks a wide table down, so one short row would sink it. In a short table, a title or a footnote lets
/// decimal commas win.
pub fn table_lines(top: &str) -> Vec<&str> {
    let lines: Vec<_> = top.split(['\r', '\n']).filter(|line| !line.trim().is_empty()).collect();
    let separators = |line: &str| line.matches([',', ';', '\t', '|']).count();
    let (table, margins): (Vec<&str>, Vec<&str>) =
        lines.iter().partition(|line| line.contains([';', '\t', '|']));
    match lines.iter().find(|line| separators(line) > 2) {
        Some(header) if separators(header) > 40 => vec![header],
        _ if margins.len() <= table.len() && margins.iter().all(|line| separators(line) <= 2) => table,
        _ => lines,
    }
}

/// The first row that is no title. A title fills few cells, or stops short of a row of names below it.
pub fn header_among(top: &[Row]) -> Option<&Row> {
    let fullest = top.iter().map(|row| row.filled().count()).max()?;
    let is_title = |index: usize| {
        let names_below = |next: &Row| {
            next.width() > top[index].width()
                && next.cells().all(|cell| !cell.is_empty() && finite(cell).is_none())
        };
        top[index].filled().count() * 2 <= fullest || top.get(index + 1).is_some_and(names_below)
    };
    top.get((0..top.len()).find(|&index| !is_title(index))?)
}

/// Whether a last row is a total or a footnote, either of which would pass for a person.
pub fn is_footer(row: &Row, columns: usize, mut above: impl Iterator<Item = Row>) -> bool {
    let mut filled = row.cells().enumerate().filter(|(_, cell)| !cell.is_empty()).peekable();
    let Some((column, label)) = filled.next() else { return false };
    let is_note = column == 0 && columns > 2 && filled.peek().is_none() && {
        label.split_whitespace().count() > 2 || !label.contains(char::is_alphanumeric)
    };
    let is_total = ["total", "totals", "grand total"].contains(&label.to_lowercase().trim_end_matches(':'))
        && filled.all(|(_, cell)| parse_number(cell, None) != Err(NumberError::NotANumber));
    // "Total" is also a level, beside "partial" and "none".
    (is_note || is_total) && !above.any(|other| other.get(column).eq_ignore_ascii_case(label))
}
