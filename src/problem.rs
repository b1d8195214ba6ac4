//! The one error type: what is wrong, where, and what to do about it.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::text::inert;

/// A result whose failure is one or more [`Problem`]s.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One thing that is wrong. Messages are lowercase, with the user's words in backticks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// What is wrong.
    pub message: String,
    /// The file at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The line at fault, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// What the user can do next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

impl Problem {
    /// A problem with no place and no remedy yet.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), path: None, line: None, remedy: None }
    }

    /// A failed file operation; `action` completes "cannot …", as in `read`.
    pub fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        Self::new(format!("cannot {action} `{}`: {cause}", path.display()))
    }

    /// Names the file at fault.
    #[must_use]
    pub fn in_file(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Names the line at fault.
    #[must_use]
    pub fn at_line(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Says what to do next.
    #[must_use]
    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }
}

/// Safe to print: control characters that came from the user's files are escaped.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{}:{line}: ", inert(path))?,
            (Some(path), None) => write!(f, "{}: ", inert(path))?,
            (None, _) => {}
        }
        write!(f, "{}", inert(&self.message))?;
        match &self.remedy {
            Some(remedy) => write!(f, "\n  help: {}", inert(remedy)),
            None => Ok(()),
        }
    }
}

/// Why a question could not be answered: never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Vec<Problem>);

impl Error {
    /// Succeeds only if there are no problems.
    pub fn unless_empty(problems: Vec<Problem>) -> Result<()> {
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }

    /// Every problem, in the order of the input.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }

    /// Every problem, to add to another list.
    pub fn into_problems(self) -> Vec<Problem> {
        self.0
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.0.iter().map(Problem::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Error {}
