//! YAML and front matter.
#![no_main]

use git_trustline::internals::{FrontMatter, Node, Syntax};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let root = Node::parse("file.yml", text, Syntax::Yaml).ok();
    let front_matter = FrontMatter::of("file.md", text);
    let unread = front_matter.iter().flat_map(|read| read.unread.iter().copied());
    for span in root.iter().map(|root| root.span).chain(unread) {
        assert!(text.get(span.bytes()).is_some());
    }
});
