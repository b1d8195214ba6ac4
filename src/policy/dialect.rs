use serde_json::Value;

use super::Call;
use super::command::{self, Line};

/// How the program that obeys a policy reads a call.
#[derive(Debug)]
pub struct Dialect {
    pub name: &'static str,
    /// Whether doubt counts against a call: lists are judged by element, and case twins, traversal and
    /// other spellings are noticed. Without it, a path's `..` is resolved and a URL is read as a browser does.
    pub strict: bool,
    /// Splits a shell line, or an argv list, into its commands. `None` if the value is neither.
    pub split: for<'a> fn(&'a Value) -> Option<Line<'a>>,
    /// Further calls that a call amounts to, such as the edit that a redirection makes.
    ///
    /// The strictest decision wins, so what is proved of all calls holds of these too. That is only so
    /// while the calls do not depend on the policy.
    pub implied: fn(&Call) -> Vec<Implied>,
}

/// A call that is judged along with another.
#[derive(Debug)]
pub struct Implied {
    pub call: Call,
    /// Whether only a denial of it carries over.
    pub denials_only: bool,
}

impl Dialect {
    /// The dialect of the Trustline formats.
    pub const STRICT: &Self = &Self { name: "trustline", strict: true, split: command::split, implied: |_| Vec::new() };
}
