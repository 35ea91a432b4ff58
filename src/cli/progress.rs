//! A progress bar on standard error, for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::job::Job;

pub fn showing<T>(work: impl FnOnce(&Job) -> T) -> T {
    let job = &Job::default();
    if !io::stderr().is_terminal() {
        return work(job);
    }
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{bar:40} {percent}%  {elapsed}");
            let bar =
                ProgressBar::new(1000).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            while ended.recv_timeout(Duration::from_millis(400)) == Err(RecvTimeoutError::Timeout) {
                bar.set_position((1000.0 * job.share_done()) as u64);
            }
            bar.finish_and_clear();
        });
        let _running = running;
        work(job)
    })
}
