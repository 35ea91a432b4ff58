//! What a cell's text means, whatever its column.

use super::spreadsheet::unescape;

/// Blank, or the word that R, Stata, Excel or a database writes for a missing value.
pub fn is_missing(text: &str) -> bool {
    matches!(text, "" | "." | "NA" | "na" | "N/A" | "n/a" | "#N/A" | "NaN" | "nan" | "NULL" | "null" | "<NA>")
}

pub fn yes_or_no(text: &str) -> Option<bool> {
    let among = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if among(["yes", "y", "true"]) { Some(true) } else { among(["no", "n", "false"]).then_some(false) }
}

/// A cell without its padding or its formula escape.
#[inline]
pub(super) fn clean(text: &str) -> &str {
    let is_plain = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_alphanumeric);
    if is_plain(text.as_bytes().first()) && is_plain(text.as_bytes().last()) {
        return text;
    }
    let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
    // Some programs write ="007" to stop Excel dropping the zeros.
    let protected =
        text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).filter(|inner| !inner.contains('"'));
    protected.unwrap_or_else(|| unescape(text))
}
