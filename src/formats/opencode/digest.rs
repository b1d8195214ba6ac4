//! What `trustline.opencode-digest/v1` covers: the data, and the order of the keys where that decides a call.

use serde_json::{Value, json};

use super::built_in;
use super::layer::{AgentEntry, OpencodeLayer, Spelling};
use super::permissions::{ForTool, Permissions, joined_name, name_in_version_2};
use crate::formats::tree::Node;
use crate::policy::Effect;
use crate::policy::pattern::{Expr, Pattern};

pub fn declared(root: &Node<'_>, layer: &OpencodeLayer) -> Value {
    let spelled = |spelling| layer.agents.iter().filter(move |agent| agent.spelling == spelling);
    let of_agents = spelled(Spelling::Agent).map(|agent| (Some(&agent.name), &agent.permissions));
    let holders: Vec<_> = [(None, &layer.permissions)].into_iter().chain(of_agents).collect();
    let listed = holders.iter().map(|(name, permissions)| (name, rules(permissions))).filter(|it| !it.1.is_empty());
    let mut order: Vec<Value> = listed.map(|listed| json!(listed)).collect();

    // With a built-in agent out of the way, the first of the file's own may take its place.
    let sets_role = |agent: &AgentEntry| {
        let fields = root.get("agent").and_then(|agents| agents.get(&agent.name));
        fields.is_some_and(|fields| ["disable", "hidden", "mode"].iter().any(|key| fields.get(key).is_some()))
    };
    let (known, own): (Vec<_>, Vec<_>) = spelled(Spelling::Agent).partition(|agent| built_in::is_agent(&agent.name));
    if known.into_iter().any(sets_role) && !own.is_empty() {
        order.push(json!([["agents"], Vec::from_iter(own.iter().map(|agent| &agent.name))]));
    }
    order.sort_by_cached_key(|listed| listed[0].to_string());
    let mut declared = json!({ "config": root.to_value(), "order": order });

    // Of the files that agree in all of the above and yet decide differently, only the tidiest has no more than that.
    let untidy = holders.iter().filter(|(_, permissions)| hides_an_order(permissions));
    let untidy = untidy.map(|(name, it)| {
        json!([name, it.tools.0.iter().chain(&it.permission.0).map(|each| &each.tool).collect::<Vec<_>>()])
    });
    let modes = spelled(Spelling::Mode).filter(|mode| is_unsorted(&mode.permissions));
    let modes = modes.map(|mode| json!([mode.name, rules(&mode.permissions)]));
    let further: Vec<Value> = untidy.chain(modes).collect();
    if !further.is_empty() {
        declared["further order"] = further.into();
    }
    declared
}

fn rules(permissions: &Permissions) -> Vec<Value> {
    let each = permissions.joined().0.into_iter().flat_map(|each| each.permissions);
    each.map(|permission| json!([permission.tool, permission.pattern, permission.effect])).collect()
}

/// Whether two keys that are about the same tool stand in an unusual order, which [`rules`] does not show. That lists
/// a key of `permission` where `tools` has it, but version 2 goes by the order as written. And a key with no
/// patterns keeps a place for those of a later file.
fn hides_an_order(permissions: &Permissions) -> bool {
    let joined = permissions.joined().0;
    let places: foldhash::HashMap<&str, usize> = joined.iter().map(|each| &*each.tool).zip(0..).collect();
    let edits_by_pattern = joined.iter().any(|each| each.tool == "edit" && each.has_patterns);
    let among_tools = |each: &ForTool| {
        let denies = each.permissions.iter().any(|permission| permission.effect == Effect::Deny);
        (places[joined_name(&each.tool)], edits_by_pattern && denies)
    };
    let tools: foldhash::HashSet<&str> = permissions.tools.0.iter().map(|each| joined_name(&each.tool)).collect();
    let is_moved = |each: &ForTool| tools.contains(&*each.tool);
    // People write a wildcard before its exceptions.
    let among_permissions = |each: &ForTool| (!each.tool.contains(['*', '?']), places[&*each.tool]);
    let is_hidden = |first: &ForTool, second: &ForTool| {
        first.permissions.is_empty()
            || (is_moved(first) || is_moved(second)) && among_permissions(first) > among_permissions(second)
    };
    let table = &permissions.permission.0;
    table.iter().any(|each| is_moved(each) || each.permissions.is_empty()) && has_rivals(table, &is_hidden)
        || !permissions.tools.0.is_sorted_by_key(among_tools)
            && has_rivals(&permissions.tools.0, &|first, second| among_tools(first) > among_tools(second))
}

/// Whether two keys that are `misplaced` may decide the same call differently. A very long table is taken to have some.
fn has_rivals(table: &[ForTool], misplaced: &dyn Fn(&ForTool, &ForTool) -> bool) -> bool {
    let differ = |first: &ForTool, second: &ForTool| {
        let mut effects = first.permissions.iter().chain(&second.permissions).map(|permission| permission.effect);
        second.permissions.is_empty() || first.permissions.first().is_none_or(|it| effects.any(|own| own != it.effect))
    };
    let mut pairs = table.iter().enumerate().flat_map(|(at, first)| table[at + 1..].iter().map(move |it| (first, it)));
    table.len() > 500 || pairs.any(|(a, b)| misplaced(a, b) && may_overlap(&a.tool, &b.tool) && differ(a, b))
}

fn may_overlap(one: &str, other: &str) -> bool {
    let covers = |glob: &str, tool: &str| {
        let glob = Pattern::new(Expr::glob(glob));
        glob.matches(tool) || glob.matches(name_in_version_2(tool))
    };
    match (one.contains(['*', '?']), other.contains(['*', '?'])) {
        (true, true) => true,
        (true, false) => covers(one, other),
        (false, true) => covers(other, one),
        (false, false) => name_in_version_2(one) == name_in_version_2(other),
    }
}

/// Whether two rules that may decide the same call differently stand in another order than that of their names.
fn is_unsorted(permissions: &Permissions) -> bool {
    let table = permissions.joined().0;
    let has_patterns = table.iter().any(|each| !each.permissions.is_sorted_by_key(|it| it.pattern.clone()));
    let has_wildcard = table.iter().any(|each| each.tool.contains(['*', '?']));
    let editors = permissions.tools.0.iter().filter(|each| joined_name(&each.tool) == "edit");
    let editors: Vec<Effect> = editors.flat_map(|each| &each.permissions).map(|it| it.effect).collect();
    has_patterns
        || has_wildcard && !table.is_sorted_by_key(|each| each.tool.clone())
        || editors.last() == Some(&Effect::Allow) && editors.contains(&Effect::Deny)
}
