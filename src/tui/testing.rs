//! The UI over small studies, for tests.

use tempfile::TempDir;

use super::{Driver, Start};
use crate::demo::Demo;
use crate::job::Job;
use crate::study::testing::today;
use crate::study::{Clock, Study};

/// The same made-up people on the same day, each time. The study lasts as long as the folder.
pub fn demo_study(participants: usize) -> (TempDir, Study) {
    let folder = tempfile::tempdir().unwrap();
    let demo = Demo { participants, clock: Clock::Fixed(today()), ..Demo::new().unwrap() };
    let study = demo.make(&folder.path().join("demo"), &Job::default()).unwrap();
    (folder, study)
}

pub fn signed_in(study: Study) -> Driver {
    let mut driver = Driver::new(Start::SignedIn(study.into()), today());
    driver.wait();
    driver
}

pub fn demo(participants: usize) -> (TempDir, Driver) {
    let (folder, study) = demo_study(participants);
    (folder, signed_in(study))
}

#[track_caller]
pub fn assert_shows(driver: &mut Driver, text: &str) {
    let screen = driver.screen();
    assert!(screen.contains(text), "{text:?} is not on the screen:\n{screen}");
}
