//! The terminal UI: turns keys into a call, and shows the result.
//!
//! Everything on screen is a [`View`]. Its table of bindings drives dispatch, the hint bar, help and the palette.
//! It changes the study by asking for a [`Request`], whose dialog is built from the command's parameters.

mod app;
mod chrome;
mod context;
mod desk;
mod dialog;
mod driver;
mod editing;
mod entry;
mod form;
mod keys;
mod live;
mod page;
mod popups;
mod privacy;
mod request;
mod screens;
mod tabs;
mod terminal;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod theme;
mod view;
mod widgets;
mod worker;

use std::path::PathBuf;

use context::Context;
pub use driver::Driver;
pub use keys::{CONFIRM, Key};
use request::Request;
use screens::Screen;
pub use terminal::run;
use view::{Outcome, View};
use worker::Task;

use crate::study::Study;

pub enum Start {
    Welcome,
    /// The folder of a study.
    SignIn(PathBuf),
    SignedIn(Box<Study>),
}
