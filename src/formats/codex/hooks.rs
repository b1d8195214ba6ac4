//! Reads `hooks.json`.

use serde_json::Value;

use super::{HOOKS, PROGRAM};
use crate::finding::Code;
use crate::formats::agent::{self, PROGRAMS, documented};
use crate::formats::tree::Syntax;
use crate::formats::{Content, Input, SettingKind};
use crate::location::Span;
use crate::problem::Result;

/// Over some faults the present version runs none of the hooks. Earlier ones do, so the hooks count all the same.
pub fn read(input: &Input<'_>) -> Result<Content> {
    agent::read_json(input, (&HOOKS, PROGRAM), Syntax::Json, |collector, root| {
        let mut collector = collector.in_project(input.project);
        let repeated = collector.remarks.findings.iter().find(|finding| finding.code == Code::DuplicateKey);
        let mut fault = repeated.map(|_| (root.span, "a key is repeated".to_owned(), "join the two"));
        if input.bytes.starts_with("\u{feff}".as_bytes()) {
            fault = Some((Span::TOP, "it starts with a byte-order mark".to_owned(), "save it as UTF-8 without one"));
        }
        for entry in agent::entries(root) {
            match &*entry.key {
                "hooks" => PROGRAMS.hooks.codex.read(&mut collector, &["hooks"], &entry.value)?,
                "description" if entry.value.as_text().is_some() => {}
                key => {
                    fault =
                        Some((entry.span, format!("`{key}` is not known here"), "keep only `hooks` and `description`"));
                    collector.add_unknown(&[], entry);
                }
            }
        }
        if let Some((span, cause, remedy)) = fault {
            collector.report(Code::RefusedFile, span, format!("Codex runs none of these hooks: {cause}"), remedy);
            let setting = collector.setting(SettingKind::Unmodelled, &[], span);
            collector.add(setting.labelled("fault over which Codex runs none of these hooks").saying(cause));
        }
        Ok(documented::finish(collector, Content::without_decisions(Value::Null)))
    })
}
