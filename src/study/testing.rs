//! Small studies for tests.

use chrono::NaiveDate;
use tempfile::TempDir;

use super::{Clock, NewStudy, Study};
use crate::protocol::Bundle;

pub const PASSPHRASE: &str = "a long enough passphrase";

pub fn today() -> NaiveDate {
    NaiveDate::from_ymd_opt(2027, 1, 4).unwrap()
}

/// An empty study whose manager is ana, on a fixed day. It lasts as long as the folder.
pub fn study(bundle: &Bundle) -> (TempDir, Study) {
    let folder = tempfile::tempdir().unwrap();
    let new = NewStudy { clock: Clock::Fixed(today()), ..NewStudy::new(bundle, "ana", PASSPHRASE) };
    let study = Study::create(&folder.path().join("study"), &new).unwrap();
    (folder, study)
}
