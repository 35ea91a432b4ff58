//! Times every feature through each interface, and prints a Markdown table.
//!
//! `cargo bench --bench speed -- [SIZE…] [keys] [commands] [files] [seed=N]`. The seed is random unless given.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod commands;
mod inputs;
mod keys;

use std::time::Duration;

/// A row for each piece of work, and a column for each size.
#[derive(Default)]
pub struct Results {
    rows: Vec<(String, Vec<String>)>,
    column: usize,
}

impl Results {
    pub fn add(&mut self, work: &str, figure: String) {
        eprintln!("  {work}: {figure}");
        let row = self.rows.iter().position(|(known, _)| known == work).unwrap_or_else(|| {
            self.rows.push((work.into(), Vec::new()));
            self.rows.len() - 1
        });
        self.rows[row].1.resize(self.column, String::new());
        self.rows[row].1.push(figure);
    }
}

pub fn milliseconds(time: Duration) -> String {
    let ms = time.as_secs_f64() * 1e3;
    format!("{ms:.*}", usize::from(ms < 20.0))
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let given: Vec<usize> = words.iter().filter_map(|word| word.parse().ok()).collect();
    let sizes = if given.is_empty() { vec![300, 31_088, 310_880] } else { given };
    let seed = words.iter().find_map(|word| word.strip_prefix("seed=")?.parse().ok());
    let seed: u64 = seed.unwrap_or_else(|| rand::random::<u32>().into());
    let has = |part: &str| words.iter().any(|word| word == part);
    let wants = |part| has(part) || !["keys", "commands", "files"].into_iter().any(has);
    let mut results = Results::default();
    for (column, &size) in sizes.iter().enumerate() {
        eprintln!("{size} participants");
        results.column = column;
        let folder = tempfile::tempdir().unwrap();
        let mut runner = commands::Runner { folder: folder.path(), results: &mut results };
        if wants("keys") || wants("commands") {
            runner.once("demo", &format!("demo demo --participants {size} --seed {seed} --no-open"));
        }
        if wants("commands") {
            runner.on_the_demo();
        }
        if wants("files") {
            inputs::write(folder.path(), size, seed);
            runner.on_files();
        }
        if wants("keys") {
            keys::time(&folder.path().join("demo"), &mut results);
        }
    }
    let sizes: Vec<_> = sizes.iter().map(usize::to_string).collect();
    println!("Seed {seed}. Milliseconds, and for a command its peak megabytes where those pass 100.\n");
    println!("| work | {} |\n|---|{}", sizes.join(" | "), "---:|".repeat(sizes.len()));
    for (work, figures) in results.rows {
        println!("| {work} | {} |", figures.join(" | "));
    }
}
