//! Reading one cell of a file as an answer or a date.

use chrono::NaiveDate;

use super::header::{FieldColumns, Header};
use crate::exchange::names::INVALID_PREFIX;
use crate::protocol::{Answer, Field, FieldKind, LONGEST_ANSWER};
use crate::table::{
    DateError, DateOrder, NumberError, Row, Sheet, is_missing, parse_date, parse_number, yes_or_no,
};

pub struct Cells<'a> {
    pub sheet: &'a Sheet,
    pub header: &'a Header,
    /// By column.
    pub date_orders: Vec<Option<DateOrder>>,
    pub today: NaiveDate,
}

/// A cell that could not be read.
pub struct Fault {
    pub column: usize,
    pub why: String,
    /// It is wrong rather than ambiguous, so `--keep-invalid` may keep it.
    pub keepable: bool,
}

impl Fault {
    pub fn new(column: usize, why: impl Into<String>) -> Self {
        Self { column, why: why.into(), keepable: false }
    }
}

impl Cells<'_> {
    /// A name or a note. Only R's and the databases' words count as missing, as "n/a" may be what was said.
    pub fn text<'r>(&self, row: &'r Row, column: usize) -> &'r str {
        match row.get(column) {
            "NA" | "<NA>" | "#N/A" | "NULL" | "NaN" if !self.header.is_literal => "",
            text => text,
        }
    }

    pub fn date(&self, row: &Row, column: usize) -> Result<Option<NaiveDate>, Fault> {
        let text = Some(row.get(column)).filter(|text| !is_missing(text));
        text.map(|text| parse_date(text, self.date_orders[column], self.today)).transpose().map_err(|error| {
            Fault { column, why: format!("It {error}."), keepable: error != DateError::Ambiguous }
        })
    }

    /// A date on which something happened.
    pub fn past_date(&self, row: &Row, column: usize) -> Result<Option<NaiveDate>, Fault> {
        match self.date(row, column)? {
            Some(date) if date > self.today => Err(Fault::new(column, format!("{date} is in the future."))),
            date => Ok(date),
        }
    }

    pub fn answer(&self, row: &Row, field: &Field, at: &FieldColumns) -> Result<Answer, Fault> {
        let mut answer = at.value.map_or(Ok(Answer::Blank), |column| self.value(row, field, column))?;
        if answer == Answer::Blank && !at.ticks.is_empty() {
            answer = match at.missing.iter().find(|(column, _)| row.get(*column) == "1") {
                Some((_, reason)) => reason.clone(),
                None => ticks(row, field, &at.ticks)?,
            };
        }
        Ok(match at.reason.map(|column| row.get(column)).filter(|_| answer == Answer::Blank) {
            Some("dont_know") => Answer::DontKnow,
            Some("refused") => Answer::Refused,
            Some(reason) => {
                reason.strip_prefix(INVALID_PREFIX).map_or(answer, |typed| Answer::Invalid(typed.into()))
            }
            None => answer,
        })
    }

    fn value(&self, row: &Row, field: &Field, column: usize) -> Result<Answer, Fault> {
        let text = if field.is_free_text() { self.text(row, column) } else { row.get(column) };
        let mark = if field.is_numeric() { self.sheet.decimal_mark(column, text) } else { None };
        let fault = |why| {
            let is_ambiguous = field.is_numeric() && parse_number(text, mark) == Err(NumberError::Ambiguous);
            Fault { column, why, keepable: !is_ambiguous && text.len() <= LONGEST_ANSWER }
        };
        field.read_with(text, mark).or_else(|why| {
            if !field.is_date() {
                return Err(fault(why));
            }
            let Some(date) = self.date(row, column)? else { return Ok(Answer::Blank) };
            let clock = clock(text).filter(|_| field.kind != FieldKind::Date).unwrap_or_else(|| "0:0".into());
            field.read(&format!("{date} {clock}")).map_err(fault)
        })
    }
}

/// The time of day after a date, on the 24-hour clock. One that makes no sense is left for the field to refuse.
fn clock(text: &str) -> Option<String> {
    let clock = &text[text[..text.find(':')?].rfind([' ', 'T'])? + 1..];
    let with_meridiem = ["%I:%M %p", "%I:%M:%S %p"]
        .iter()
        .find_map(|form| chrono::NaiveTime::parse_from_str(clock, form).ok());
    Some(with_meridiem.map_or_else(|| clock.into(), |time| time.to_string()))
}

fn ticks(row: &Row, field: &Field, columns: &[Option<usize>]) -> Result<Answer, Fault> {
    let tick = |(column, choice): (&Option<usize>, &crate::protocol::Choice)| {
        let Some(column) = *column else { return Ok(None) };
        match row.get(column) {
            "1" | "1.0" => Ok(Some(true)),
            "0" | "0.0" => Ok(Some(false)),
            text if is_missing(text) => Ok(None),
            text if text.eq_ignore_ascii_case("unchecked") => Ok(Some(false)),
            text if ["checked", "x", &choice.label].iter().any(|word| word.eq_ignore_ascii_case(text)) => {
                Ok(Some(true))
            }
            text => yes_or_no(text).map(Some).ok_or(Fault {
                column,
                why: "Expected 1 or 0.".into(),
                keepable: true,
            }),
        }
    };
    let ticks = columns.iter().zip(&field.choices).map(tick).collect::<Result<Vec<_>, _>>()?;
    let is_answered = ticks.iter().any(Option::is_some);
    Ok(if is_answered { field.ticks(ticks.iter().map(|tick| *tick == Some(true))) } else { Answer::Blank })
}
