//! Numerics over slices, one method a file.

pub mod anova;
pub mod change;
pub mod contingency;
pub mod discriminant;
pub mod distributions;
pub mod factoring;
pub mod interaction;
pub mod least_squares;
pub mod matrix;
pub mod noncentral_t;
pub mod power;
pub mod reliability;
pub mod summary;
pub mod ward;
