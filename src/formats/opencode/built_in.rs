//! The rules that opencode puts before a file's: those of every agent, then each built-in agent's own.

use super::rules::{EXTERNAL, Permission};
use crate::formats::agent::{Collector, matches};
use crate::location::Span;
use crate::policy::Effect::{self, Allow, Approval, Deny};
use crate::policy::pattern::Expr;
use crate::policy::{Argument, Condition, Flag, Origin, Rule, View};

pub(super) const DEFAULT_AGENT: &str = "build";

/// A tool, a pattern and an action each. The last match wins.
type Permissions = &'static [(&'static str, &'static str, Effect)];

const OF_EVERY_AGENT: Permissions = &[
    ("doom_loop", "*", Approval),
    (EXTERNAL, "*", Approval),
    ("question", "*", Deny),
    ("plan_enter", "*", Deny),
    ("plan_exit", "*", Deny),
    ("read", "*.env", Approval),
    ("read", "*.env.*", Approval),
    ("read", "*.env.example", Allow),
];

const AGENTS: [(&str, Permissions); 4] = [
    (DEFAULT_AGENT, &[("question", "*", Allow), ("plan_enter", "*", Allow)]),
    (
        "plan",
        &[
            ("question", "*", Allow),
            ("plan_exit", "*", Allow),
            ("task", "general", Deny),
            ("edit", "*", Deny),
            ("edit", ".opencode/plans/*.md", Allow),
        ],
    ),
    ("general", &[("todowrite", "*", Deny)]),
    (
        "explore",
        &[
            ("*", "*", Deny),
            ("grep", "*", Allow),
            ("glob", "*", Allow),
            ("list", "*", Allow),
            ("bash", "*", Allow),
            ("webfetch", "*", Allow),
            ("websearch", "*", Allow),
            ("read", "*", Allow),
            (EXTERNAL, "*", Approval),
        ],
    ),
];

/// These are denied everything, and are offered neither to the user nor to the model until a file recasts them.
const INTERNAL_AGENTS: [&str; 3] = ["compaction", "summary", "title"];

pub(super) fn is_agent(name: &str) -> bool {
    AGENTS.iter().any(|(agent, _)| *agent == name) || INTERNAL_AGENTS.contains(&name)
}

/// The calls that this agent makes.
pub(super) fn made_by(agent: &str) -> Condition {
    let caller = Argument::named("agent");
    let named = matches(&caller, View::Text, Expr::text(agent));
    Condition::any((agent == DEFAULT_AGENT).then(|| !caller.is(Flag::Present)).into_iter().chain([named]))
}

/// In opencode's order. `recast` are the built-in agents whose role the file sets.
pub(super) fn rules(recast: &[String]) -> Vec<Rule> {
    let each = |permissions: Permissions| {
        let rules = permissions.iter().flat_map(|&(tool, pattern, effect)| {
            Permission { tool, pattern, effect, span: Span::TOP }.rules(&mut Collector::new(""))
        });
        rules.map(|rule| Rule { origin: Origin::BuiltIn, location: None, code: "built-in", ..rule })
    };
    let offered = INTERNAL_AGENTS.into_iter().filter(|agent| recast.iter().any(|name| name == agent));
    let agents = AGENTS.into_iter().chain(offered.map(|agent| (agent, &[("*", "*", Deny)] as Permissions)));
    let own = agents.flat_map(|(agent, permissions)| {
        each(permissions).map(move |rule| Rule {
            id: format!("{agent} agent: {}", rule.id).into(),
            when: Condition::all([rule.when, made_by(agent)]),
            ..rule
        })
    });
    each(OF_EVERY_AGENT).chain(own).collect()
}
