//! The four files of a simulation. They are written as the transcript is read, and appear together or not at all.

mod html;
mod markdown;
mod staged;
mod summary;

use std::fmt::Write as _;
use std::path::Path;

use serde::Serialize;

use crate::audit::{Allowed, Audit, AuditEntry, Treatment, write_strings};
use crate::canonical::{self, Digest};
use crate::formats::Document;
use crate::problem::Result;

use staged::{Staged, Staging};

pub use summary::{Summary, Totals};

/// The names of the files, in the order in which they are put in place.
pub const FILES: [&str; 4] = ["audit.json", "report.json", "report.md", "index.html"];

/// A simulation whose files are being written. Dropping it leaves the directory as it was.
pub struct Simulation<'a> {
    document: &'a Document,
    audit: Audit,
    summary: Summary,
    row: String,
    audit_file: Staged,
    report_file: Staged,
    staging: Staging,
}

/// All of `report.json` but its rows.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    generated_by: &'static str,
    deterministic: bool,
    policy_name: String,
    policy_digest: Digest,
    totals: Totals,
    audit: AuditOverview,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AuditOverview {
    valid: bool,
    root_hash: Digest,
    policy_digest: Digest,
}

impl<'a> Simulation<'a> {
    /// Starts the files in `directory`, which is created if need be.
    pub fn start(document: &'a Document, directory: &Path) -> Result<Self> {
        let staging = Staging::new(directory, &FILES)?;
        let (mut audit_file, mut report_file) = (staging.file(FILES[0])?, staging.file(FILES[1])?);
        let (audit, opening) = Audit::start(document, Allowed::Simulated);
        audit_file.write(&opening)?;
        report_file.write(r#"{"version":"trustline.report/v1","decisions":["#)?;
        Ok(Self { document, audit, summary: Summary::default(), row: String::new(), audit_file, report_file, staging })
    }

    /// Adds what became of a message on this `line` of the transcript.
    pub fn add(&mut self, line: u32, entry: &AuditEntry) -> Result<()> {
        let index = self.audit.chain().length;
        self.audit_file.write(self.audit.append(entry))?;
        self.summary.add(line, entry);

        self.row.clear();
        self.row.push_str(if index == 0 { "\n" } else { ",\n" });
        let _ = write!(self.row, r#"{{"index":{index},"effect":"{}","reasons":"#, entry.effect());
        match &entry.treatment {
            Treatment::Judged(judged) => write_strings(&mut self.row, &judged.reason_codes),
            Treatment::Passthrough | Treatment::Invalid(_) => self.row.push_str("[]"),
        }
        let _ = write!(self.row, r#","hash":"{}"}}"#, self.audit.chain().last_hash);
        self.report_file.write(&self.row)
    }

    /// Puts the files in place of any earlier ones.
    pub fn finish(mut self) -> Result<(Overview, Summary)> {
        let chain = self.audit.chain();
        let overview = Overview {
            generated_by: concat!(env!("CARGO_PKG_NAME"), "@", env!("CARGO_PKG_VERSION")),
            deterministic: true,
            policy_name: self.document.policy.name.clone(),
            policy_digest: chain.policy_digest,
            totals: self.summary.totals,
            audit: AuditOverview { valid: true, root_hash: chain.last_hash, policy_digest: chain.policy_digest },
        };
        self.audit_file.write(Audit::END)?;
        let closing = canonical::to_string(&serde_json::json!(overview));
        self.report_file.write(&format!("\n],{}\n", &closing["{".len()..]))?;
        let (mut markdown_file, mut html_file) = (self.staging.file(FILES[2])?, self.staging.file(FILES[3])?);
        markdown_file.write(&markdown::page(&overview, &self.summary))?;
        html::page(&overview, &self.summary, &mut |text| html_file.write(text))?;
        self.staging.commit([self.audit_file, self.report_file, markdown_file, html_file])?;
        Ok((overview, self.summary))
    }
}
