//! Synthetic studies, for trying the product and for training.

mod generic;
mod msm;
mod outreach;
mod respondents;

pub use respondents::Respondent;
