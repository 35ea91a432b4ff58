//! A typed, columnar data table, and reading one from CSV or Excel. Nothing here knows about trials.

mod data;
pub mod spreadsheet;

pub use data::{Column, DataTable, Levels, Places, Source, Values, Want};
