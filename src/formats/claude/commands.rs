//! Every rule about shell commands, and about the files that a line reads or writes.

use super::bash::{self, Glob};
use super::combine::Session;
use super::layer::Mode;
use super::rule::Target;
use crate::formats::agent::{Collector, built_in, tools};
use crate::location::Span;
use crate::policy::{Condition, Effect, Rule, Tools};

/// Whether an entry for these tools as a whole is left to this module.
pub fn are_only(named: &Tools) -> bool {
    *named.globs == [bash::TOOL]
}

/// Whether the program was seen to read a specifier that is spelled like this.
pub fn is_measured(glob: &Glob, specifier: &str, effect: Effect) -> bool {
    let is_plain = !specifier.contains('\\') && !glob.has_doubled_space() && !glob.text.contains(":*");
    is_plain && specifier.trim() == specifier && (effect != Effect::Allow || glob.allowing().is_some())
}

/// Keeps the entry for `lint` to try everyday commands against.
pub fn remark_on(collector: &mut Collector, (text, effect, span): (&str, Effect, Span), specifier: Option<&str>) {
    let location = collector.at(span);
    collector.remarks.shell.add(bash::TOOL, (text, effect, location), &Glob::new(specifier.unwrap_or("*")).text);
}

/// In any order: the caller puts denies first, and then asks.
pub fn rules(session: &Session<'_>) -> Vec<Rule> {
    let shell = || tools(&[bash::TOOL]);
    let written = session.permissions.iter().filter_map(|permission| {
        let when = match (&permission.target, permission.effect) {
            // An ask for all of Bash does not reach into the sandbox, though one for some commands does.
            (Target::Whole(named), Effect::Approval) if are_only(named) => !session.sandboxed.clone(),
            (Target::Whole(named), _) if are_only(named) => Condition::ALWAYS,
            (Target::Commands(glob), Effect::Allow) => glob.allowing()?,
            (Target::Commands(glob), _) => glob.stopping(),
            _ => return None,
        };
        Some(permission.rule(shell(), when))
    });
    let mut rules: Vec<Rule> = written.collect();
    if session.has_versioned_lists {
        rules.push(built_in("commands that always ask", Effect::Approval, shell(), bash::always_asks()));
        rules.push(built_in("read-only commands", Effect::Allow, shell(), bash::read_only()));
    }
    if session.mode == Mode::AcceptEdits {
        rules.push(session.of_mode("acceptEdits", Effect::Allow, shell(), bash::edits_in_project()));
    }
    if session.mode != Mode::Plan && session.sandboxed != Condition::NEVER {
        let when = Condition::all([bash::any_command(), session.sandboxed.clone()]);
        rules.push(Rule { location: session.sandbox.cloned(), ..built_in("sandbox", Effect::Allow, shell(), when) });
    }
    rules
}
