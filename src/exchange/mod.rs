//! Files in and out: interviews, REDCap, pages to print and site transfers.

pub mod export;
pub mod import;
mod names;
pub mod package;
pub mod print;
