//! One reader per file format, into the rule model.

pub mod reader;
pub mod tree;
