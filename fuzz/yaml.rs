//! YAML and front matter, and the skills, subagents and workflows that are written in them.
#![no_main]

use git_trustline::Document;
use git_trustline::internals::{FrontMatter, Node, Syntax};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for path in [".claude/skills/s/SKILL.md", ".claude/agents/a.md", ".github/workflows/w.yml"] {
        let _ = Document::read(path, text.as_bytes()).map(|document| document.digest());
    }
    let root = Node::parse("file.yml", text, Syntax::Yaml).ok();
    let front_matter = FrontMatter::of("file.md", text);
    let unread = front_matter.iter().flat_map(|read| read.unread.iter().copied());
    for span in root.iter().map(|root| root.span).chain(unread) {
        assert!(text.get(span.bytes()).is_some());
    }
});
