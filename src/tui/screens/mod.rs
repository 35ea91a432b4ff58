//! The six screens.

mod analysis;
mod power;
mod progress;
pub mod randomization;
mod study;

use anyhow::Result;

use super::desk::{People, Record, Today};
use super::view::AnyView;
use super::{Context, Outcome};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Screen {
    Today,
    Participants,
    Randomization,
    Progress,
    Analysis,
    Study,
}

/// A participant's record, over whatever is on screen.
fn record(id: &str, _cx: &mut Context) -> Result<Outcome> {
    Ok(Outcome::push(Record::new(id)))
}

impl Screen {
    pub const ALL: [Self; 6] =
        [Self::Today, Self::Participants, Self::Randomization, Self::Progress, Self::Analysis, Self::Study];

    pub fn key(self) -> char {
        char::from(b'1' + self as u8)
    }

    pub fn view(self, _cx: &Context) -> Box<dyn AnyView> {
        match self {
            Self::Today => Box::new(Today::default()),
            Self::Participants => Box::new(People::default()),
            Self::Randomization => Box::new(randomization::screen()),
            Self::Progress => Box::new(progress::screen()),
            Self::Analysis => Box::new(analysis::screen()),
            Self::Study => Box::new(study::screen()),
        }
    }
}
