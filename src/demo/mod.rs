//! Synthetic studies, for trying the product and for training.

mod generic;
mod outreach;
mod respondents;

pub use respondents::Respondent;
