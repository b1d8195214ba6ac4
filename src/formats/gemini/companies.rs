//! What a change must be no wider beside.
//!
//! The user's own rules lie between a project's and the defaults, and the user can switch modes at any time. So the
//! allows and the limits are each compared on their own, and so are the lists that decide which tools exist at all.

use std::collections::BTreeSet;

use super::rule::{Mode, Ranked, RuleSource};
use super::session::Session;
use crate::formats::{Company, Extent, Setting, SettingKind};
use crate::policy::Effect;

pub fn of(session: &Session<'_>) -> Vec<Company> {
    let everything = session.clone().with_unnamed_files();
    let in_mode = |why, mode, unmatched, mut session: Session<'_>| {
        (session.mode, session.mode_location, session.unmatched) = (mode, None, Some(unmatched));
        Company { why, policy: Some(session.policy()) }
    };
    let only = |why, unmatched, keep: fn(&Ranked) -> bool| {
        in_mode(why, Mode::Default, unmatched, everything.keeping(|rule| rule.is_exact && keep(rule)))
    };
    const UNNAMED: &str = "it counts in another mode, or in a version that loads `.gemini/policies` by itself";
    const EXISTS: &str = "it also decides which tools exist";
    vec![
        in_mode(UNNAMED, Mode::Default, Effect::Approval, everything.clone()),
        in_mode(UNNAMED, Mode::Plan, Effect::Approval, everything.clone()),
        only("it counts beside an allow that the user saved", Effect::Allow, |it| it.rule.effect != Effect::Allow),
        only("it counts in other modes, and beside the user's limits", Effect::Approval, |it| {
            it.rule.effect == Effect::Allow
        }),
        only(EXISTS, Effect::Allow, |it| it.source == RuleSource::Core),
        only(EXISTS, Effect::Allow, |it| it.source == RuleSource::Excluded),
    ]
}

/// A rule that is compared as text can still gain or lose by a change to another's priority, and no call need show it.
/// So while there is such a limit, no rule may newly outrank it, and while there is such a grant, no limit may move.
pub fn beside_unmodelled_rules(session: &Session<'_>) -> Vec<Setting> {
    let rules = session.clone().with_unnamed_files().in_order();
    let is_limit = |it: &Ranked| !it.is_exact && it.rule.effect != Effect::Allow;
    let is_grant = |it: &Ranked| !it.is_exact && it.rule.effect != Effect::Deny;
    let from_last_limit = rules.iter().rev().skip_while(|(_, rule)| !is_limit(rule));
    let outranking = places(from_last_limit, is_limit, Effect::Deny);
    let limits = places(rules.iter(), is_grant, Effect::Allow);

    let first = |wanted: &dyn Fn(&Ranked) -> bool| rules.iter().find(|(_, it)| wanted(it))?.1.rule.location.clone();
    let over_limits = first(&is_limit).map(|location| {
        let setting = Setting::new(SettingKind::Safeguard, &["priorities", "over limits"], location);
        let setting = setting.labelled("the rules that outrank a limit which is compared as text");
        setting.saying(Vec::from_iter(outranking.clone())).reaching(Extent { permits: outranking, ..Extent::default() })
    });
    let over_grants = first(&|it| is_grant(it) && it.rule.effect == Effect::Allow).map(|location| {
        let setting = Setting::new(SettingKind::Grant, &["priorities", "over grants"], location);
        let setting = setting.labelled("the limits that may hold back an allow which is compared as text");
        setting.saying(Vec::from_iter(limits.clone())).reaching(Extent { forbids: limits, ..Extent::default() })
    });
    let is_ask = |it: &Ranked| is_limit(it) && is_grant(it);
    let beneath_ask = rules.iter().skip_while(|(_, rule)| !is_ask(rule));
    let denies = places(beneath_ask.filter(|(_, it)| it.rule.effect == Effect::Deny), |_| false, Effect::Allow);
    let under_asks = first(&is_ask).filter(|_| !denies.is_empty()).map(|location| {
        let setting = Setting::new(SettingKind::Grant, &["priorities", "under asks"], location);
        let setting = setting.labelled("the denies that give way to an ask which is compared as text");
        setting.saying(Vec::from_iter(denies.clone())).reaching(Extent { permits: denies, ..Extent::default() })
    });
    [over_limits, over_grants, under_asks].into_iter().flatten().collect()
}

/// Names each of `rules` whose effect is not `except`, with its priority and with how many `rivals` of the same
/// priority came before it, since order breaks a tie.
fn places<'r>(
    rules: impl Iterator<Item = &'r (u16, &'r Ranked)>,
    is_rival: impl Fn(&Ranked) -> bool,
    except: Effect,
) -> BTreeSet<String> {
    let (mut places, mut level, mut rivals) = (BTreeSet::new(), 0, 0);
    for (priority, ranked) in rules {
        (level, rivals) = (*priority, if level == *priority { rivals } else { 0 });
        if ranked.rule.effect != except {
            let tie = if rivals == 0 { String::new() } else { format!(", tied with {rivals}") };
            let word = super::VENDOR.rule_word(ranked.rule.effect);
            places.insert(format!("{word} {} at {}.{:03}{tie}", ranked.rule.id, priority / 1000, priority % 1000));
        }
        rivals += usize::from(is_rival(ranked));
    }
    places
}
