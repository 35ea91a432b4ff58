//! A result as data, and its drawing as text, CSV, JSON and HTML. Nothing here knows about trials.

mod chart;
mod table;

pub use chart::*;
pub use table::{Cell, Column, Style, Table};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub title: String,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Heading(String),
    Table(Table),
    Chart(Chart),
    /// What the result means, or how it was reached.
    Note(String),
    /// Something the reader must not miss.
    Warning(String),
}

impl Report {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Block::Heading(text.into()))
    }

    pub fn table(&mut self, table: Table) -> &mut Self {
        self.add(Block::Table(table))
    }

    pub fn chart(&mut self, title: impl Into<String>, figure: Figure) -> &mut Self {
        self.add(Block::Chart(Chart { title: title.into(), figure }))
    }

    pub fn note(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Block::Note(text.into()))
    }

    pub fn warning(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Block::Warning(text.into()))
    }

    /// Adds another report as a section under its title.
    pub fn section(&mut self, other: Report) -> &mut Self {
        self.heading(other.title).blocks.extend(other.blocks);
        self
    }

    fn add(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.blocks
            .iter()
            .filter_map(|block| if let Block::Table(table) = block { Some(table) } else { None })
    }

    pub fn find(&self, name: &str) -> Option<&Table> {
        self.tables().find(|table| table.name == name)
    }

    /// One object: each table's name, then its rows as objects.
    pub fn write_json(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        use serde_json::{Map, Value};
        let rows = |table: &Table| -> Value {
            let names = || table.columns.iter().map(|column| column.name.clone());
            let object = |row: &Vec<Cell>| {
                names().zip(row.iter().map(|cell| serde_json::json!(cell))).collect::<Map<_, _>>()
            };
            table.rows.iter().map(object).collect()
        };
        let tables: Map<_, _> = self.tables().map(|table| (table.name.clone(), rows(table))).collect();
        writeln!(out, "{}", Value::Object(tables))
    }
}
