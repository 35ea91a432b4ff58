//! Scripts that load the data with their labels. No label can end its quotes, or be read as a macro.

use super::variable::{Dataset, Variable};
use crate::exchange::export::{Column, Kind};
use crate::text::printable;

/// It reads the labels from the codebook, so it holds no text of the study's.
pub const R: &str = include_str!("load.R");

pub fn stata(datasets: &[Dataset]) -> String {
    let mut lines = vec![
        "* Turns this folder's CSV files into labelled .dta files. From the folder:  do load.do".to_string(),
        "version 14".into(),
    ];
    for Dataset { name: file, variables, .. } in datasets {
        let positions = |numeric: bool| -> String {
            let numbered = variables
                .iter()
                .zip(1..)
                .filter(|(variable, _)| (variable.column.kind == Kind::Number) == numeric);
            numbered.map(|(_, position)| position.to_string()).collect::<Vec<_>>().join(" ")
        };
        let typed = [("stringcols", positions(false)), ("numericcols", positions(true))];
        let typed = typed
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(option, list)| format!(" {option}({list})"));
        lines.push(format!(
            "\nimport delimited using \"{file}.csv\", clear delimiters(\",\") varnames(1) encoding(\"utf-8\") bindquotes(strict) asdouble{}",
            typed.collect::<String>()
        ));
        lines.extend(variables.iter().flat_map(stata_variable));
        lines.push(format!("save \"{file}.dta\", replace"));
    }
    lines.join("\n") + "\n"
}

fn stata_variable(
    Variable { name, column: Column { label, kind, choices, .. }, .. }: &Variable,
) -> Vec<String> {
    let mut lines = Vec::new();
    if *kind == Kind::Date {
        lines.extend([
            format!("generate long _parsed = date({name}, \"YMD\"), after({name})"),
            format!("drop {name}"),
            format!("rename _parsed {name}"),
            format!("format {name} %tdCCYY-NN-DD"),
        ]);
    }
    let label: String = label.chars().take(80).collect();
    lines.push(format!("mata: st_varlabel(\"{name}\", {})", mata_text(&label)));
    // Stata labels whole numbers only.
    let coded = choices.iter().filter_map(|choice| Some((choice.code.parse::<i32>().ok()?, &choice.label)));
    if *kind == Kind::Number && coded.clone().next().is_some() {
        lines.extend(
            coded.map(|(code, label)| format!("mata: st_vlmodify(\"{name}\", {code}, {})", mata_text(label))),
        );
        lines.push(format!("label values {name} {name}"));
    }
    lines
}

/// Stata expands macros even between quotes, so whatever could start one, or a comment, is given by its code.
fn mata_text(text: &str) -> String {
    let spell = |c: char| match c {
        '"' | '$' | '`' | '\\' | '/' => format!("\" + char({}) + \"", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", printable(text).chars().map(spell).collect::<String>())
}

pub fn spss(datasets: &[Dataset]) -> String {
    let mut lines = vec![
        "* Encoding: UTF-8.".to_string(),
        "* Turns this folder's CSV files into labelled .sav files.".into(),
        "* First go to the folder, as in: CD 'C:\\data\\trial'.".into(),
        "PRESERVE.\nSET DECIMAL=DOT.".into(),
    ];
    for Dataset { name: file, variables, .. } in datasets {
        let formats: String = variables
            .iter()
            .map(|variable| format!("\n    {} {}", variable.name, spss_format(variable)))
            .collect();
        lines.push(format!(
            "\nGET DATA /TYPE=TXT /FILE='{file}.csv' /ENCODING='UTF8'\n  /ARRANGEMENT=DELIMITED /FIRSTCASE=2 /DELCASE=LINE /DELIMITERS=',' /QUALIFIER='\"'\n  /VARIABLES={formats}."
        ));
        for Variable { name, column: Column { label, kind, choices, .. }, .. } in variables {
            lines.push(format!("VARIABLE LABELS {name} {}.", spss_text(label, 255)));
            let pairs = choices.iter().map(|choice| {
                let code = if *kind == Kind::Number {
                    choice.code.to_string()
                } else {
                    spss_text(&choice.code, 255)
                };
                format!("\n  {code} {}", spss_text(&choice.label, 120))
            });
            if !choices.is_empty() {
                lines.push(format!("VALUE LABELS {name}{}.", pairs.collect::<String>()));
            }
        }
        lines.push(format!("SAVE OUTFILE='{file}.sav'."));
    }
    lines.join("\n") + "\n\nRESTORE.\n"
}

fn spss_format(variable: &Variable) -> String {
    let width = variable.width;
    match variable.column.kind {
        Kind::Number => format!("F{}.{}", (width + variable.decimals).min(40), variable.decimals.min(4)),
        Kind::Date => "SDATE10".into(),
        // With room for the apostrophe that keeps text from being a formula.
        Kind::Text => format!("A{}", (width + 1).min(32_767)),
    }
}

/// At most `bytes` of it, in pieces that keep each line under the 256 bytes that SPSS reads.
fn spss_text(text: &str, bytes: usize) -> String {
    let text = printable(text);
    let letters: Vec<char> = text[..text.floor_char_boundary(bytes)].chars().collect();
    let pieces: Vec<String> =
        letters.chunks(40).map(|piece| String::from_iter(piece).replace('\'', "''")).collect();
    format!("'{}'", pieces.join("' +\n    '"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_stay_text() {
        assert_eq!(mata_text("$5 `x'\n\""), r#""" + char(36) + "5 " + char(96) + "x' " + char(34) + """#);
        assert_eq!(spss_text("it's.\nERASE é", 13), "'it''s. ERASE '");
    }
}
