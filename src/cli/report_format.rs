//! The `--format` of the commands that print a [`Report`].

use crate::github::runner;
use crate::problem::Result;
use crate::report::{COMMENT_BYTES, Report, SUMMARY_BYTES};

use super::console::Console;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ReportFormat {
    #[default]
    Text,
    Json,
    Markdown,
    Html,
    Sarif,
    Github,
}

impl ReportFormat {
    pub fn print(self, console: &mut Console, report: &Report) -> Result<()> {
        match self {
            Self::Text => console.print(&report.text()),
            Self::Json => console.json(report),
            Self::Markdown => console.print(&report.markdown(COMMENT_BYTES)),
            Self::Html => console.print(&report.html()),
            Self::Sarif => console.json(&report.sarif()),
            Self::Github => {
                console.print(&(report.annotations() + &report.text()))?;
                runner::add_summary(|written| report.markdown(SUMMARY_BYTES.saturating_sub(written)))
            }
        }
    }
}
