//! Numerics over slices, one method a file.

pub mod contingency;
pub mod distributions;
pub mod least_squares;
pub mod matrix;
pub mod summary;
