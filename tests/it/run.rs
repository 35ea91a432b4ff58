//! Runs the built program in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub const USER: &str = "ana";
pub const PASSPHRASE: &str = "a long enough passphrase";

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `caseload LINE`, quoted as in a shell, signed in as [`USER`].
    pub fn command(&self, line: &str) -> Command {
        let mut program = Command::new(env!("CARGO_BIN_EXE_caseload"));
        program.args(shlex::split(line).unwrap()).current_dir(self.root());
        program.env("CASELOAD_USER", USER).env("CASELOAD_PASSPHRASE", PASSPHRASE);
        program
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The tables of a command that must succeed.
    #[track_caller]
    pub fn tables(&self, line: &str) -> Value {
        let output = self.run(&format!("{line} --format json"));
        assert!(output.status.success(), "{line}: {}", messages(&output));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The message of a command that must be refused.
    #[track_caller]
    pub fn refusal(&self, line: &str) -> String {
        let output = self.run(line);
        assert_eq!(output.status.code(), Some(1), "{line}: {}", messages(&output));
        messages(&output)
    }
}

/// Standard error, on one line.
pub fn messages(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).replace('\n', " ")
}
