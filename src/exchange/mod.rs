//! Files in and out: interviews, REDCap, pages to print and site transfers.

pub mod print;
