//! Numerics over slices, one method a file.

pub mod change;
pub mod contingency;
pub mod distributions;
pub mod least_squares;
pub mod matrix;
pub mod noncentral_t;
pub mod power;
pub mod summary;
