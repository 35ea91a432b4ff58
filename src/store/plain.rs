//! An ordinary, unencrypted SQLite file, for an export that was asked for.

use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;

/// Most builds of SQLite open no table that is wider.
const MOST_COLUMNS: usize = 2000;

pub struct PlainDatabase(Connection);

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl PlainDatabase {
    /// The caller keeps the file only once it is whole, so it needs no journal.
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
        Ok(Self(connection))
    }

    /// Each column is a name, and whether it holds numbers. Empty text is NULL.
    ///
    /// A table that is too wide goes on in `name_2` and so on, which repeat its first column and share its rowids.
    pub fn add<S: AsRef<str>>(
        &self,
        name: &str,
        columns: &[(&str, bool)],
        rows: impl Iterator<Item = Vec<S>>,
    ) -> Result<()> {
        let mut parts = Vec::new();
        for (first, number) in (1..columns.len().max(2)).step_by(MOST_COLUMNS - 1).zip(1..) {
            let part: Vec<usize> = std::iter::once(0)
                .chain(first..first + MOST_COLUMNS - 1)
                .filter(|&at| at < columns.len())
                .collect();
            let table = identifier(&if number == 1 { name.into() } else { format!("{name}_{number}") });
            let declared = part.iter().map(|&at| columns[at]).map(|(name, is_numeric)| {
                format!("{} {}", identifier(name), if is_numeric { "NUMERIC" } else { "TEXT" })
            });
            self.0.execute(
                &format!("CREATE TABLE {table} ({})", declared.collect::<Vec<_>>().join(", ")),
                [],
            )?;
            let insert = self
                .0
                .prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; part.len()].join(",")))?;
            parts.push((insert, part));
        }
        for row in rows {
            for (insert, part) in &mut parts {
                let cells =
                    part.iter().map(|&at| row.get(at).map(AsRef::as_ref).filter(|cell| !cell.is_empty()));
                insert.execute(rusqlite::params_from_iter(cells))?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.0.execute_batch("COMMIT")?;
        Ok(self.0.close().map_err(|(_, error)| error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_a_wide_table_is_split() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let names: Vec<_> = (0..2001).map(|at| format!("c\"{at}")).collect();
        let columns: Vec<_> = names.iter().zip(0..).map(|(name, at)| (name.as_str(), at > 0)).collect();
        let database = PlainDatabase::open(file.path()).unwrap();
        database
            .add("t", &columns, [[vec!["007"], vec![""; 1999], vec!["-1.5"]].concat()].into_iter())
            .unwrap();
        database.finish().unwrap();

        assert!(std::fs::read(file.path()).unwrap().starts_with(b"SQLite format 3"));
        let query = r#"SELECT "c""1", t_2.* FROM t JOIN t_2 USING ("c""0")"#;
        let read = |row: &rusqlite::Row| <(Option<f64>, String, f64)>::try_from(row);
        assert_eq!(
            Connection::open(file.path()).unwrap().query_row(query, [], read).unwrap(),
            (None, "007".into(), -1.5)
        );
    }
}
