//! Changes that decide nothing in their own file, but do once the agent pools it with its others.
//!
//! A pooled decision is the strictest of every file's limits and the widest of their allows. So a file is
//! no wider in any company if it is no wider alone, and its limits on their own are no looser. Another file can
//! also turn a mode or a sandbox off, so the file must be no wider without those too.

use super::{
    Change, Citation, Comparison, Direction, Proof, SettingChange, Side, Verdict, compare_policies, prove_guard,
};
use crate::formats::{Document, Pooled, Setting, SettingKind};
use crate::policy::{Effect, Guard, Policy, Rule};

pub(super) fn compare(old: &Document, new: &Document, found: &mut Comparison) {
    compare_pooled(old, new, found);
    if old.overridden.is_some() || new.overridden.is_some() {
        compare_overridden(old, new, found);
    }
}

/// Adds the allows that only one side has, and that a mode or a sandbox hides.
fn compare_overridden(old: &Document, new: &Document, found: &mut Comparison) {
    let [before, after] = [old, new].map(|side| side.overridden.as_ref().unwrap_or(&side.policy));
    let bare = compare_policies(before, after);
    let shown = bare.changes.iter().map(|change| (change.direction(), &change.cause, Verdict::Widened));
    let doubted = bare.doubts.iter().map(|doubt| (doubt.direction, &doubt.rule, Verdict::Unproven));
    for (direction, cause, if_wider) in shown.chain(doubted) {
        let Some(cause) = cause else { continue };
        let own = if cause.side == Side::Old { old } else { new };
        let is_this = |cited: &Citation| cited.side == cause.side && cited.id == cause.id;
        let told = |change: &Change| {
            change.direction() == direction && change.cause.iter().chain(&change.counterpart).any(is_this)
        };
        // Limits and directories have been compared on their own.
        let is_pooled = cause.effect != Effect::Allow
            || own.pooled.iter().any(|Pooled { rule, .. }| rule.id == cause.id && !is_limit(rule));
        if is_pooled || found.changes.iter().any(told) {
            continue;
        }
        let setting = Setting {
            name: format!("allow rule `{}`", cause.id),
            kind: SettingKind::Grant,
            value: serde_json::Value::Null,
            line: cause.line.unwrap_or(1),
            files: Vec::new(),
        };
        let verdict = if direction == Direction::Wider { if_wider } else { Verdict::Narrowed };
        record(found, cause.side, setting, verdict, "it counts where another file turns the mode or the sandbox off");
    }
}

fn record(found: &mut Comparison, side: Side, setting: Setting, verdict: Verdict, why: &'static str) {
    let (old, new) = if side == Side::Old { (Some(setting), None) } else { (None, Some(setting)) };
    if !found.settings.iter().any(|known| known.old == old && known.new == new) {
        found.settings.push(SettingChange { old, new, verdict, why: Some(why) });
    }
}

/// Adds the pooled rules that only one side has, leaving out those that a change already tells of.
fn compare_pooled(old: &Document, new: &Document, found: &mut Comparison) {
    for (side, own, other) in [(Side::Old, old, new), (Side::New, new, old)] {
        for pooled @ Pooled { rule, .. } in &own.pooled {
            let widens = is_limit(rule) == (side == Side::Old);
            let is_this = |direction, cited: &Citation| {
                (direction == Direction::Wider) == widens && cited.side == side && cited.id == rule.id
            };
            let told = |change: &Change| {
                change.cause.iter().chain(&change.counterpart).any(|cited| is_this(change.direction(), cited))
            };
            if found.changes.iter().any(told) {
                continue;
            }
            let verdict = match (covered(rule, other), widens) {
                (Proof::Holds, _) => continue,
                (_, false) => Verdict::Narrowed,
                (Proof::Fails(_), true) => Verdict::Widened,
                (Proof::Unproven, true) => Verdict::Unproven,
            };
            let why = match (is_limit(rule), side) {
                (true, Side::Old) => "an allow in another file, or one that the user saved, now applies",
                (true, Side::New) => "it overrides any allow in another file, or that the user saved",
                (false, _) => "other modes and files build on it",
            };
            record(found, side, setting(pooled), verdict, why);
            // Whether it also goes this way in its own file no longer bears on the verdict.
            found.doubts.retain(|doubt| !doubt.rule.as_ref().is_some_and(|cited| is_this(doubt.direction, cited)));
        }
    }
}

fn is_limit(rule: &Rule) -> bool {
    rule.effect != Effect::Allow
}

/// Whether the pooled rules of `other` do all that `rule` does.
fn covered(rule: &Rule, other: &Document) -> Proof {
    let alike = other.pooled.iter().map(|pooled| &pooled.rule).filter(|their| is_limit(their) == is_limit(rule));
    let same = |their: &Rule| {
        their.effect == rule.effect && their.when == rule.when && their.tools.condition == rule.tools.condition
    };
    if alike.clone().any(same) {
        return Proof::Holds;
    }
    let as_limit = |rule: &Rule| if is_limit(rule) { rule.effect } else { Effect::Deny };
    let limits = alike.map(|their| Rule { effect: as_limit(their), ..their.clone() }).collect();
    let policy = Policy::strictest_first("", other.policy.dialect(), limits, Effect::Allow);
    prove_guard(&policy, &Guard { calls: rule.condition(), at_most: as_limit(rule).level() })
}

fn setting(Pooled { noun, rule }: &Pooled) -> Setting {
    Setting {
        name: format!("{noun} `{}`", rule.id),
        kind: if is_limit(rule) { SettingKind::Safeguard } else { SettingKind::Grant },
        value: serde_json::Value::Null,
        line: rule.line,
        files: Vec::new(),
    }
}
