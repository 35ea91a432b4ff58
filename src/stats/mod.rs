//! Numerics over slices, one method a file.

pub mod anova;
pub mod assignment;
pub mod calibration;
pub mod change;
pub mod confounding;
pub mod contingency;
pub mod convergence;
pub mod discriminant;
pub mod distributions;
pub mod factoring;
pub mod heterogeneity;
pub mod interaction;
pub mod least_squares;
pub mod logistic;
pub mod matrix;
pub mod misclassification;
pub mod noncentral_t;
pub mod power;
pub mod reliability;
pub mod roc;
#[cfg(test)]
mod sample_data;
pub mod sampler;
pub mod summary;
pub mod ward;
