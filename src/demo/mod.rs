//! Synthetic studies, for trying the product and for training.

mod cohort;
mod generic;
mod msm;
mod outreach;
mod respondents;

pub use cohort::cohort;
pub use respondents::Respondent;
