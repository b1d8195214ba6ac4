//! What a change must be no wider beside.
//!
//! Claude Code pools a project's rules with the user's, any file can override the mode, and its built-in lists change
//! with each version. So the allows, the limits, the directories and the mode are each compared on their own, from
//! measured spellings only. If none of them is wider, then the whole is not, whatever it is pooled with.

use super::combine::Session;
use super::directories::{self, Directory};
use super::layer::Mode;
use super::rule::{Permission, Target};
use super::{bash, paths};
use crate::formats::Company;
use crate::formats::agent::{built_in, tools};
use crate::policy::{Condition, Effect, Policy, Tools};

pub fn of(session: &Session<'_>) -> Vec<Company> {
    let bare = Session {
        permissions: Vec::new(),
        directories: Vec::new(),
        mode: Mode::Manual,
        mode_location: None,
        sandbox: None,
        sandboxed: Condition::NEVER,
        has_versioned_lists: false,
        unmatched: Effect::Approval,
        ..session.clone()
    };
    let measured = || session.permissions.iter().copied().filter(|permission| permission.is_measured);
    let unseen = Directory::unseen();
    let further = directories::extended(measured(), unseen.iter());
    let everywhere = || measured().chain(&further);
    let limits = || everywhere().filter(|permission| permission.effect != Effect::Allow).collect();
    let in_own_mode = Session { mode: session.mode, mode_location: session.mode_location, ..bare.clone() };
    // Plan mode hands calls to the same model that auto mode does.
    let is_auto = session.may_use_auto_mode && matches!(session.mode, Mode::Unset | Mode::Plan);
    let company = |why, session: Session<'_>| Company { why, policy: Some(session.policy()) };
    vec![
        company(
            "it counts beside an allow in another file, or one that the user saved",
            Session { permissions: limits(), unmatched: Effect::Allow, ..bare.clone() },
        ),
        company(
            "it counts in other modes, and where a version allows less by default",
            Session { permissions: everywhere().collect(), ..bare.clone() },
        ),
        company(
            "other modes and files build on it",
            Session { directories: session.directories.clone(), mode: Mode::AcceptEdits, ..bare.clone() },
        ),
        company(
            "the mode decides whether the user's own allows apply",
            Session { unmatched: Effect::Allow, ..in_own_mode.clone() },
        ),
        company(
            "with no mode set, or in `plan`, a model may decide in place of the user",
            Session { unmatched: if is_auto { Effect::Allow } else { session.unmatched }, ..in_own_mode },
        ),
        in_sandbox(session, measured().filter(|permission| permission.effect == Effect::Allow), Effect::DefaultDeny),
        in_sandbox(session, measured().filter(|permission| permission.effect == Effect::Deny), Effect::Allow),
    ]
}

/// What commands can reach from inside the sandbox. It takes that from rules with a path or a domain, and from none
/// for a whole tool.
fn in_sandbox<'l>(session: &Session<'_>, permissions: impl Iterator<Item = &'l Permission>, rest: Effect) -> Company {
    let rules = permissions.filter_map(|permission| match &permission.target {
        Target::Reads(paths) if rest == Effect::Allow => Some(permission.rule(tools(&["Read"]), paths.clone())),
        Target::Edits(paths) => Some(permission.rule(tools(&["Write"]), paths.clone())),
        Target::Hosts(hosts) => Some(permission.rule(tools(&["WebFetch"]), hosts.clone())),
        _ => None,
    });
    let project = built_in("the project", Effect::Allow, Tools::all(), paths::in_project());
    let policy = session.sandbox.map(|_| Policy::new("claude", &bash::DIALECT, rules.chain([project]).collect(), rest));
    Company { why: "it also sets what commands can reach from inside the sandbox", policy }
}
