//! Dates as people write them. Whether the day or the month comes first is read from the whole column.

use chrono::{Datelike, Month, NaiveDate, TimeDelta, Weekday};

const YEARS: std::ops::RangeInclusive<i32> = 1880..=2200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// Reads on from the value: `"02/04/2024" is ambiguous …`.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum DateError {
    #[error("is not a date. Write it like 2024-03-15")]
    NotADate,
    #[error(
        "is ambiguous: its column does not settle which part is the day and which the month. Set \
         --date-order to dmy or mdy"
    )]
    Ambiguous,
    #[error("is a bare number, and programs count days from different starts. Save the column as dates")]
    BareNumber,
    #[error("is not a date when read as {}", .0.words())]
    OtherOrder(DateOrder),
}

impl DateOrder {
    const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];
    pub const NAMES: &[&str] = &["dmy", "mdy", "ymd"];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().zip(Self::NAMES).find(|(_, known)| **known == name).map(|(order, _)| order)
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Dmy => "day, month, year",
            Self::Mdy => "month, day, year",
            Self::Ymd => "year, month, day",
        }
    }
}

/// The orders that a column's dates have ruled out so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct OrderClues {
    ruled_out: [bool; 3],
}

impl OrderClues {
    pub fn see(&mut self, text: &str) {
        if iso(text).is_none()
            && let Some(Readings::ByOrder(dates)) = readings(text, i32::from(i16::MAX))
            && dates.iter().any(Option::is_some)
        {
            self.ruled_out.iter_mut().zip(dates).for_each(|(out, date)| *out |= date.is_none());
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self { ruled_out: std::array::from_fn(|order| self.ruled_out[order] || other.ruled_out[order]) }
    }

    /// The one order that fits every date seen.
    pub fn order(&self) -> Option<DateOrder> {
        let mut left = DateOrder::ALL.into_iter().filter(|&order| !self.ruled_out[order as usize]);
        left.next().filter(|_| left.next().is_none())
    }
}

enum Readings {
    Certain(NaiveDate),
    ByOrder([Option<NaiveDate>; 3]),
}

/// A two-digit year is the latest one that is not after next year. A time of day is dropped.
pub fn parse_date(text: &str, order: Option<DateOrder>, today: NaiveDate) -> Result<NaiveDate, DateError> {
    match iso(text).map(Readings::Certain).or_else(|| readings(text, today.year() + 1)).ok_or_else(|| {
        if text.parse::<u16>().is_ok() { DateError::BareNumber } else { DateError::NotADate }
    })? {
        Readings::Certain(date) => Ok(date),
        Readings::ByOrder(dates) => {
            let mut possible = dates.into_iter().flatten();
            let first = possible.next().ok_or(DateError::NotADate)?;
            match order {
                Some(order) => dates[order as usize].ok_or(DateError::OtherOrder(order)),
                None if possible.all(|other| other == first) => Ok(first),
                None => Err(DateError::Ambiguous),
            }
        }
    }
}

/// The commonest spelling, read without taking it apart.
fn iso(text: &str) -> Option<NaiveDate> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text.as_bytes() else { return None };
    let year = text[..4].parse().ok().filter(|year| YEARS.contains(year))?;
    NaiveDate::from_ymd_opt(year, text[5..7].parse().ok()?, text[8..].parse().ok()?)
}

fn readings(text: &str, latest_year: i32) -> Option<Readings> {
    let date = |year: &str, month: u32, day: &str| {
        let year = match (year.len(), year.parse::<i32>().ok()?) {
            (2, short) => latest_year - (latest_year - short).rem_euclid(100),
            (4, full) if YEARS.contains(&full) => full,
            _ => return None,
        };
        NaiveDate::from_ymd_opt(year, month, day.parse().ok()?)
    };
    let numeric = |year, month: &str, day| date(year, month.parse().ok()?, day);
    let text = without_time(text);
    match *parts(text).as_slice() {
        [all] if all.len() == 8 && all.is_ascii() => numeric(&all[..4], &all[4..6], &all[6..]),
        [all] => from_excel_serial(all.parse().ok()?),
        [year, month, day] if year.len() == 4 && year.parse::<u16>().is_ok() => {
            date(year, month.parse().ok().or_else(|| month_named(month))?, day)
        }
        [day, month, year] | [month, day, year] if month_named(month).is_some() => {
            date(year, month_named(month)?, day)
        }
        [a, b, c] => {
            // Those who put a short year first write dashes.
            let year_first = numeric(a, b, c).filter(|_| c.len() <= 2 && text.contains('-'));
            return Some(Readings::ByOrder([numeric(c, b, a), numeric(c, a, b), year_first]));
        }
        _ => None,
    }
    .map(Readings::Certain)
}

fn without_time(text: &str) -> &str {
    let clock = text.find(':').and_then(|colon| text[..colon].rfind([' ', 'T']));
    &text[..clock.unwrap_or(text.len())]
}

/// Runs of digits or of letters, less the words that say nothing: "Friday", "th".
fn parts(text: &str) -> Vec<&str> {
    let mut parts = Vec::with_capacity(3);
    for mut word in text.split([' ', '\u{a0}', '-', '–', '/', '.', ',']) {
        while let Some(first) = word.chars().next() {
            let end = word.find(|c: char| c.is_ascii_digit() != first.is_ascii_digit());
            let (part, rest) = word.split_at(end.unwrap_or(word.len()));
            let is_filler =
                || matches!(part, "st" | "nd" | "rd" | "th" | "of") || part.parse::<Weekday>().is_ok();
            if first.is_ascii_digit() || !is_filler() {
                parts.push(part);
            }
            word = rest;
        }
    }
    parts
}

fn month_named(name: &str) -> Option<u32> {
    let name = if name.eq_ignore_ascii_case("sept") { "sep" } else { name };
    name.parse::<Month>().ok().map(|month| month.number_from_month())
}

/// A date cell that lost its format. Smaller numbers could as well be Stata's or R's, which count from later.
fn from_excel_serial(days: i64) -> Option<NaiveDate> {
    let epoch = NaiveDate::from_ymd_opt(1899, 12, 30)?;
    (30_000..60_000).contains(&days).then(|| epoch + TimeDelta::days(days))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(texts: &[&str]) -> Vec<Result<String, DateError>> {
        let mut clues = OrderClues::default();
        texts.iter().for_each(|text| clues.see(text));
        let today = NaiveDate::from_ymd_opt(2026, 1, 1).unwrap();
        texts.iter().map(|text| parse_date(text, clues.order(), today).map(|date| date.to_string())).collect()
    }

    #[test]
    fn spellings_of_one_day() {
        let spellings = "2024-03-15|2024/3/15|20240315|15.03.2024|3/15/24|15-Mar-24|15MAR2024|45366|\
                         Friday, March 15th, 2024|2024-03-15T09:30:00Z|3/15/2024 9:30 AM";
        for text in spellings.split('|') {
            assert_eq!(column(&[text]), [Ok("2024-03-15".into())], "{text}");
        }
        assert_eq!(column(&["23/07/65"]), [Ok("1965-07-23".into())]);
    }

    #[test]
    fn the_column_settles_the_order_or_nothing_does() {
        assert_eq!(column(&["02/04/2024", "15/03/2024"])[0], Ok("2024-04-02".into()));
        assert_eq!(column(&["02/04/2024", "03/15/2024"])[0], Ok("2024-02-04".into()));
        for texts in [&["02/04/2024"][..], &["02/04/2024", "15/03/2024", "03/15/2024"], &["24-03-15"]] {
            assert_eq!(column(texts)[0], Err(DateError::Ambiguous), "{texts:?}");
        }
    }

    #[test]
    fn what_is_no_date() {
        assert_eq!(column(&["183"]), [Err(DateError::BareNumber)]);
        for text in ["2024-02-30", "March 2024", "éééé", "0024-03-15", ":", ""] {
            assert_eq!(column(&[text]), [Err(DateError::NotADate)], "{text}");
        }
    }
}
