//! Keeps text from running as a formula when a spreadsheet opens a CSV file.
//!
//! Law: `unescape(&escape(text)) == text`.

use std::borrow::Cow;

/// Apostrophes in front make no difference, so that text which looks escaped already is escaped again.
fn needs_escape(text: &str) -> bool {
    let text = text.trim_start_matches('\'').trim_start();
    let is_number = || !text.ends_with(char::is_alphabetic) && text.parse::<f64>().is_ok();
    text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number()
}

pub fn escape(text: &str) -> Cow<'_, str> {
    if needs_escape(text) { format!("'{text}").into() } else { text.into() }
}

pub fn unescape(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_escape(rest)).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_escaped_and_numbers_are_not() {
        for formula in ["=1+1", "@SUM(1)", "\t=A1", " -2+3", "+cmd|x", "-inf", "'=1"] {
            assert_eq!(escape(formula), format!("'{formula}"));
        }
        for harmless in ["-1.5", "+4", "-1e5", "O'Neil", "'tis", "a=b", ""] {
            assert_eq!(escape(harmless), harmless);
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn unescaping_undoes_escaping(text in "['=+@ \t1a.-]{0,6}") {
            let escaped = escape(&text);
            proptest::prop_assert_eq!(unescape(&escaped), &text);
        }
    }
}
