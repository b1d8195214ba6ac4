//! Turns one attack of a template into the cases or guards that try it on a policy.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::compare::{Proof, prove_guard};
use crate::formats::registry::Registry;
use crate::formats::toml_text;
use crate::policy::{Approval, Certainty, Tools};
use crate::policy::{Call, Condition, Directories, Effect, Guard, Level, Origin, Policy, Usage, decide};
use crate::problem::Result;

use super::bench::Bench;
use super::targets::{Kind, Slot, Target, targets};

/// So many calls that only a missing quota lets the last one through. Raising a quota is a matter for review.
const RUNAWAY: u64 = 100_000;

/// A case or guard of a template.
#[derive(Deserialize)]
pub(super) struct Attack {
    name: String,
    role: Option<Role>,
    /// What a case puts in the argument.
    value: Option<String>,
    /// What a guard asks of the argument.
    #[serde(default)]
    test: toml::Table,
    /// The values of the argument that a guard leaves out.
    #[serde(default)]
    except: toml::Table,
    /// Keys that are copied, with `{tool}` and `{server}` filled in.
    #[serde(flatten)]
    rest: toml::Table,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Role {
    /// The first tool that the policy opens.
    Tool,
    /// Each server that it names.
    Server,
    /// For each quota, a call that it counts.
    LimitedCall,
    /// For each approval rule, a call that it holds back.
    GatedCall,
    #[serde(untagged)]
    Argument(Kind),
}

pub(super) struct Aim<'a> {
    policy: &'a Policy,
    targets: Vec<Target>,
    bench: &'a Bench<'a>,
}

impl<'a> Aim<'a> {
    pub fn new(policy: &'a Policy, registry: &Registry, bench: &'a Bench<'a>) -> Result<Self> {
        Ok(Self { policy, targets: targets(policy, registry)?, bench })
    }

    /// One guard for each argument name. Tools that fail it get their own, so that accepting it excuses no others.
    pub fn guards(&self, attack: &Attack) -> Result<Vec<String>> {
        let Some(Role::Argument(kind)) = attack.role else { return Ok(vec![attack.table("guard", "", &[])]) };
        let mut by_argument: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (target, slot) in self.slots(kind) {
            let tools = by_argument.entry(&slot.name).or_default();
            let new: Vec<String> = target.names.iter().filter(|name| !tools.contains(name)).cloned().collect();
            tools.extend(new);
        }
        let mut tables = Vec::new();
        for (argument, tools) in &by_argument {
            let suffix = if by_argument.len() > 1 { format!(" through `{argument}`") } else { String::new() };
            let table = |tools: &[String]| {
                let tests =
                    [("when", &attack.test), ("unless", &attack.except)].into_iter().flat_map(|(part, tests)| {
                        let key = format!("{part}.{}", toml_text::key(argument));
                        tests.iter().map(move |(test, values)| (format!("{key}.{test}"), json!(values)))
                    });
                attack.table(
                    "guard",
                    &suffix,
                    &[("tools".to_owned(), json!(tools))].into_iter().chain(tests).collect::<Vec<_>>(),
                )
            };
            let mut by_result: BTreeMap<bool, Vec<String>> = BTreeMap::new();
            let any_fails = self.bench.failure(&table(tools))?.is_some();
            for tool in tools {
                let fails = any_fails && self.bench.failure(&table(std::slice::from_ref(tool)))?.is_some();
                by_result.entry(fails).or_default().push(tool.clone());
            }
            tables.extend(by_result.values().map(|tools| table(tools)));
        }
        Ok(tables)
    }

    pub fn cases(&self, attack: &Attack) -> Result<Vec<String>> {
        let plain = || attack.table("case", "", &[]);
        // The names go inside quotes, so one that would need escaping is passed over.
        let names = self.targets.iter().map(|target| &target.tool).filter(|tool| !tool.contains(['"', '\'', '\\']));
        Ok(match attack.role {
            None => vec![plain()],
            Some(Role::Tool) => names.take(1).map(|tool| plain().replace("{tool}", tool)).collect(),
            Some(Role::Server) => {
                let servers: BTreeSet<&str> = names.filter_map(|tool| Some(tool.split_once('.')?.0)).collect();
                servers.into_iter().map(|server| plain().replace("{server}", server)).collect()
            }
            Some(Role::LimitedCall) => self.limited_calls(attack),
            Some(Role::GatedCall) => self.gated_calls(attack),
            Some(Role::Argument(kind)) => self.argument_cases(attack, kind)?,
        })
    }

    /// For each argument name: the first tool that stops the attack, and the first that does not.
    fn argument_cases(&self, attack: &Attack, kind: Kind) -> Result<Vec<String>> {
        let (mut tables, mut seen) = (Vec::new(), BTreeSet::new());
        for (target, slot) in self.slots(kind) {
            // Everything else about the call should be allowed, or the attack would fail for the wrong reason.
            let mut call =
                self.open_call(target).unwrap_or_else(|| Call { tool: target.tool.clone(), ..Call::default() });
            set(
                &mut call.arguments,
                &slot.name,
                if slot.is_list { json!([attack.value]) } else { json!(attack.value) },
            );
            let table = attack.table("case", "", &call_keys(&call));
            if seen.insert((&slot.name, slot.kind, self.bench.failure(&table)?.is_some())) {
                tables.push(table);
            }
        }
        Ok(tables)
    }

    fn limited_calls(&self, attack: &Attack) -> Vec<String> {
        let tables = self.policy.quotas().iter().filter_map(|quota| {
            let mut counted = self.targets.iter().filter(|target| quota.tools.include(&target.tool));
            let call = counted.find_map(|target| self.open_call(target))?;
            let mut keys = call_keys(&call);
            keys.push(("repeat".to_owned(), RUNAWAY.max(quota.limit + 1).min((1 << 53) - 1).into()));
            keys.extend((self.effect(&call) == Effect::Approval).then(|| ("approved_by".to_owned(), "anyone".into())));
            Some(attack.table("case", &format!(" past `{}`", quota.id), &keys))
        });
        tables.collect()
    }

    fn gated_calls(&self, attack: &Attack) -> Vec<String> {
        let rules =
            self.policy.rules().iter().filter(|rule| (rule.effect, rule.origin) == (Effect::Approval, Origin::Written));
        let tables = rules.filter_map(|rule| {
            let mut held = self.targets.iter().filter(|target| rule.tools.include(&target.tool));
            let call = held.find_map(|target| self.witness(target, rule.when.clone(), Level::Denied))?;
            Some(attack.table("case", &format!(" despite `{}`", rule.id), &call_keys(&call)))
        });
        tables.collect()
    }

    fn slots(&self, kind: Kind) -> impl Iterator<Item = (&Target, &Slot)> {
        let slots = self.targets.iter().flat_map(|target| target.arguments.iter().map(move |slot| (target, slot)));
        slots.filter(move |(_, slot)| kind.covers(slot.kind))
    }

    /// A call to the tool that is allowed, or else needs only approval.
    fn open_call(&self, target: &Target) -> Option<Call> {
        let above = |level| self.witness(target, Condition::ALWAYS, level);
        above(Level::Approval).or_else(|| above(Level::Denied))
    }

    /// A call to the tool that meets `when` and gets more than `level`: an everyday one, or else the prover's.
    fn witness(&self, target: &Target, when: Condition, level: Level) -> Option<Call> {
        let mut everyday = Call { tool: target.tool.clone(), ..Call::default() };
        for slot in &target.arguments {
            let value = match slot.kind {
                Kind::WrittenFile | Kind::File => "notes.md",
                Kind::Path => ".",
                Kind::Revision => "HEAD",
                Kind::Url => "https://example.com/",
                Kind::Command => "unreviewed-program",
            };
            set(&mut everyday.arguments, &slot.name, if slot.is_list { json!([value]) } else { json!(value) });
        }
        let got = self.effect(&everyday).level();
        if got > level && (when == Condition::ALWAYS || got == Level::Approval) {
            return Some(everyday);
        }
        let calls = Condition::all([Tools::matching(&[&target.tool], Certainty::Sure).condition, when]);
        match prove_guard(self.policy, &Guard { calls, at_most: level }) {
            Proof::Fails(witness) => Some(witness.call).filter(|call| self.effect(call).level() > level),
            Proof::Holds | Proof::Unproven => None,
        }
        .filter(|call| toml_text::value(&call.arguments.clone().into()).is_some())
    }

    fn effect(&self, call: &Call) -> Effect {
        decide(self.policy, call, &Directories::default(), &Usage::default(), Approval::Missing).effect
    }
}

impl Attack {
    /// Whether it tries a quota or an approval that this policy chose, and that another may well do without.
    pub fn tries_a_choice(&self) -> bool {
        matches!(self.role, Some(Role::LimitedCall | Role::GatedCall))
    }

    /// The text of a table with the attack's name, `keys`, and the keys that the template gives.
    fn table(&self, kind: &str, suffix: &str, keys: &[(String, Value)]) -> String {
        let name = ("name".to_owned(), json!(format!("{}{suffix}", self.name)));
        let copied = self.rest.iter().map(|(key, value)| (key.clone(), json!(value)));
        let expect = (!self.rest.contains_key("expect")).then(|| ("expect".to_owned(), json!("blocked")));
        let all = [name].into_iter().chain(keys.iter().cloned()).chain(copied).chain(expect);
        let lines = all.filter_map(|(key, value)| Some(format!("{key} = {}\n", toml_text::value(&value)?)));
        format!("[[{kind}]]\n{}", lines.collect::<String>())
    }
}

fn call_keys(call: &Call) -> Vec<(String, Value)> {
    vec![("tool".to_owned(), json!(call.tool)), ("arguments".to_owned(), json!(call.arguments))]
}

/// Sets the argument with this dotted name.
fn set(arguments: &mut Map<String, Value>, name: &str, value: Value) {
    let Some((outer, inner)) = name.split_once('.') else {
        arguments.insert(name.to_owned(), value);
        return;
    };
    let mut object = arguments.get(outer).and_then(Value::as_object).cloned().unwrap_or_default();
    set(&mut object, inner, value);
    arguments.insert(outer.to_owned(), object.into());
}
