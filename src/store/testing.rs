//! What someone with the key and an SQL client of their own could do.

use super::Store;

impl Store {
    /// Runs a statement with the guards out of the way, then puts them back as they were.
    pub fn tamper(&self, sql: &str) {
        let list = "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'";
        let mut statement = self.connection.prepare(list).unwrap();
        let triggers = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
        let triggers: Vec<(String, String)> = triggers.map(Result::unwrap).collect();
        let drops: String = triggers.iter().map(|(name, _)| format!("DROP TRIGGER {name};")).collect();
        let creates: String = triggers.iter().map(|(_, sql)| format!("{sql};")).collect();
        self.connection.execute_batch(&format!("PRAGMA foreign_keys = OFF; BEGIN; {drops}")).unwrap();
        assert!(self.connection.execute(sql, []).unwrap() > 0, "{sql} changed nothing");
        self.connection.execute_batch(&format!("{creates} COMMIT; PRAGMA foreign_keys = ON")).unwrap();
    }

    pub fn try_sql(&self, sql: &str) -> rusqlite::Result<()> {
        self.connection.execute_batch(sql)
    }

    /// The whole database decrypted, free space included.
    pub fn plain_pages(&self) -> Vec<u8> {
        let read = |row: &rusqlite::Row| row.get::<_, Vec<u8>>(0);
        let mut statement = self.connection.prepare("SELECT data FROM sqlite_dbpage").unwrap();
        statement.query_map([], read).unwrap().flat_map(Result::unwrap).collect()
    }
}
