//! What a de-identified export does with each field.

use crate::protocol::{Field, Part, Protocol};

/// Older people are so few that their age could identify them.
pub const OLDEST: f64 = 89.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Treatment {
    Keep,
    /// Invalid answers too, which could be any text.
    AsTyped,
    Drop(&'static str),
    DaysFromBaseline,
    GroupOldAges,
}

/// Dictionaries do not mark ages, and often forget to mark a date of birth, so names and labels are read too.
pub fn treatment(protocol: &Protocol, field: &Field) -> Treatment {
    let (name, label) = (field.name.to_lowercase(), field.label.to_lowercase());
    let words = || name.split(|c: char| !c.is_alphabetic()).chain(label.split(|c: char| !c.is_alphabetic()));
    let says = |wanted: &[&str]| words().any(|word| wanted.contains(&word));
    let plays =
        |part: Part| part.identifies() && protocol.field_playing(part).is_some_and(|it| it.id == field.id);
    let is_age = says(&["age", "aged", "ageyrs", "edad"]) || label.contains("how old");
    let is_birth = says(&["dob", "yob", "birthdate", "birthday", "birthyear"])
        || says(&["birth", "born"]) && (field.is_date() || says(&["year", "yr", "month", "day"]));
    match field {
        _ if field.identifier || Part::ALL.into_iter().any(plays) => Treatment::Drop("Identifier"),
        _ if field.is_free_text() => Treatment::Drop("Free text"),
        _ if is_age && field.is_numeric() => Treatment::GroupOldAges,
        _ if is_birth && (field.is_date() || field.is_numeric()) => Treatment::Drop("Date of birth"),
        _ if field.is_date() => Treatment::DaysFromBaseline,
        _ => Treatment::Keep,
    }
}
