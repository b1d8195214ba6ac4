//! `trustline.policy/v1`, the format of Trustline MCP 0.1.1.

use super::selection::{contains, equals};
use super::{Codes, PolicyBuilder, argument_name, each_text, effect, limit, redact_keys};
use crate::formats::reader::{Field, Reader, Table};
use crate::formats::tree::Kind;
use crate::policy::host::HostSet;
use crate::policy::path::{Base, PathSet};
use crate::policy::{
    Argument, Certainty, Condition, Effect, Flag, Labels, Origin, Pattern, Policy, Quota, Rule, Test, Tools, ancestors,
};

use crate::problem::Problem;

type ReadItem = fn(&mut Reader<'_>, Field<'_>, &mut PolicyBuilder) -> Option<()>;

const LISTS: [(&str, ReadItem); 5] = [
    ("toolRules", tool_rule),
    ("argumentRules", argument_rule),
    ("pathRules", path_rule),
    ("hostRules", host_rule),
    ("quotas", quota),
];

pub fn read(reader: &mut Reader<'_>, root: Field<'_>, _: &Labels) -> Option<Policy> {
    let keys = &[
        "version",
        "name",
        "defaultEffect",
        "toolRules",
        "argumentRules",
        "pathRules",
        "hostRules",
        "quotas",
        "redactKeys",
    ];
    let root = reader.table(root, keys)?;
    reader.required(root, "defaultEffect").and_then(|field| reader.choice(field, &[("deny", ())]));
    reader.required(root, "toolRules");
    let mut builder = PolicyBuilder::default();
    for (key, read_item) in LISTS {
        for item in reader.list(root.get(key)) {
            read_item(reader, item, &mut builder);
        }
    }
    let redact = redact_keys(reader, root.get("redactKeys"));
    Some(builder.finish(reader.required_text(root, "name")?, redact))
}

/// The texts of a key that must hold a list, and not an empty one.
fn listed<'t, T>(
    reader: &mut Reader<'_>,
    table: Table<'t>,
    key: &str,
    parse: impl Fn(&'t str) -> Result<T, Problem>,
) -> Option<Vec<T>> {
    let field = reader.required(table, key)?;
    reader.list(Some(field));
    Some(each_text(reader, field, parse))
}

/// The text of a key that must hold exactly one.
fn single<'t>(
    reader: &mut Reader<'_>,
    table: Table<'t>,
    key: &str,
    check: fn(&str) -> Result<&str, Problem>,
) -> Option<&'t str> {
    let field = reader.required(table, key)?;
    reader.nonblank(field).and_then(|text| reader.check(field.line(), check(text)))
}

/// A rule with its id, effect and tools, that matches whatever the arguments are.
fn head(
    reader: &mut Reader<'_>,
    table: Table<'_>,
    globs: Option<Vec<&str>>,
    codes: &Codes,
    builder: &mut PolicyBuilder,
) -> Option<Rule> {
    let (id, effect) = (builder.id(reader, table), effect(reader, table));
    let (id, effect) = (id?, effect?);
    let tools = Tools::matching(&globs?, effect.certainty());
    Some(Rule {
        id,
        origin: Origin::Written,
        location: Some(reader.location(table.span)),
        code: codes.of(effect),
        effect,
        tools,
        when: Condition::ALWAYS,
    })
}

/// A rule about one argument of one tool pattern.
fn head_with_argument(
    reader: &mut Reader<'_>,
    table: Table<'_>,
    key: &str,
    codes: &Codes,
    builder: &mut PolicyBuilder,
) -> Option<(Rule, Argument)> {
    let globs = single(reader, table, "tool", Tools::check).map(|glob| vec![glob]);
    let argument = single(reader, table, key, argument_name).map(Argument::named);
    Some((head(reader, table, globs, codes, builder)?, argument?))
}

fn tools_of(rule: &Rule, certainty: Certainty) -> Tools {
    Tools::matching(&rule.tools.globs.iter().map(String::as_str).collect::<Vec<_>>(), certainty)
}

fn add_tested(builder: &mut PolicyBuilder, head: Rule, tests: &[Test], argument: &Argument) {
    let rule = Rule { when: Test::any_of(tests, argument, head.effect.certainty()), ..head };
    builder.add(rule, |rule| (tools_of(rule, Certainty::Sure), Test::any_of(tests, argument, Certainty::Sure)));
}

/// A denial that `rule` brings with it. Like any denial it also covers the tool's name in another case.
fn denial(rule: &Rule, how: &'static str, code: &'static str, when: Condition) -> Rule {
    let tools = tools_of(rule, Certainty::Possible);
    Rule { origin: Origin::Implied(how), code, effect: Effect::Deny, tools, when, ..rule.clone() }
}

fn tool_rule(reader: &mut Reader<'_>, item: Field<'_>, builder: &mut PolicyBuilder) -> Option<()> {
    let table = reader.table(item, &["id", "effect", "tools"])?;
    let globs = listed(reader, table, "tools", Tools::check);
    let rule = head(reader, table, globs, &Codes::TOOL, builder)?;
    builder.add(rule, |rule| (tools_of(rule, Certainty::Sure), Condition::ALWAYS));
    Some(())
}

#[derive(Clone, Copy)]
enum Operator {
    Present,
    Equals,
    Contains,
    Matches,
}

fn argument_rule(reader: &mut Reader<'_>, item: Field<'_>, builder: &mut PolicyBuilder) -> Option<()> {
    let table = reader.table(item, &["id", "effect", "tool", "path", "operator", "value"])?;
    let head = head_with_argument(reader, table, "path", &Codes::ARGUMENT, builder);
    let operators = [
        ("present", Operator::Present),
        ("equals", Operator::Equals),
        ("contains", Operator::Contains),
        ("matches", Operator::Matches),
    ];
    let test = match reader.required(table, "operator").and_then(|field| reader.choice(field, &operators))? {
        Operator::Present => {
            table.get("value").map_or(Some(()), |value| equals(reader, value).map(drop)).map(|()| Test::Present(true))
        }
        Operator::Equals => reader.required(table, "value").and_then(|value| equals(reader, value)),
        Operator::Contains => as_text(reader, table, contains),
        Operator::Matches => as_text(reader, table, |source| Pattern::regex(source).map(Test::Text)),
    };
    let (rule, argument) = head?;
    add_tested(builder, rule, &[test?], &argument);
    Some(())
}

/// Parses `value` after turning a number or a boolean into text.
fn as_text(reader: &mut Reader<'_>, table: Table<'_>, parse: fn(&str) -> Result<Test, Problem>) -> Option<Test> {
    let value = reader.required(table, "value")?;
    let text = match &value.node.kind {
        Kind::Text(text) => text.to_string(),
        _ => equals(reader, value).map(|_| crate::canonical::to_string(&value.node.to_value()))?,
    };
    reader.has_room_for(value).then(|| reader.check(value.line(), parse(&text)))?
}

fn path_rule(reader: &mut Reader<'_>, item: Field<'_>, builder: &mut PolicyBuilder) -> Option<()> {
    let table = reader.table(item, &["id", "effect", "tool", "argument", "roots"])?;
    let roots = listed(reader, table, "roots", |root| PathSet::under(root, Base::Unknown).map(Test::Path));
    let (rule, argument) = head_with_argument(reader, table, "argument", &Codes::PATH, builder)?;
    let roots = roots?;
    let mut traversal = argument.is(Flag::Traversal);
    if rule.effect == Effect::Allow {
        let invalid =
            Condition::any([!argument.is(Flag::Valued), argument.is(Flag::NotText), argument.is(Flag::BlankPath)]);
        traversal = Condition::all([traversal, !invalid.clone()]);
        builder.rules.push(denial(
            &rule,
            "outside-root",
            "path-outside-root",
            Condition::all([!Test::any_of(&roots, &argument, Certainty::Sure), !invalid.clone()]),
        ));
        builder.rules.push(denial(&rule, "invalid-path", "path-invalid", invalid));
    }
    builder.rules.push(denial(&rule, "traversal", "path-traversal", traversal));
    let beneath = || ancestors::above(&Test::any_of(&roots, &argument, Certainty::Possible));
    builder.add_ancestors(&rule, beneath, &Labels::new());
    add_tested(builder, rule, &roots, &argument);
    Some(())
}

fn host_rule(reader: &mut Reader<'_>, item: Field<'_>, builder: &mut PolicyBuilder) -> Option<()> {
    let table = reader.table(item, &["id", "effect", "tool", "argument", "hosts"])?;
    let hosts = listed(reader, table, "hosts", |entry| HostSet::parse_name(entry).map(Test::Host));
    let (rule, argument) = head_with_argument(reader, table, "argument", &Codes::HOST, builder)?;
    let hosts = hosts?;
    if rule.effect == Effect::Allow {
        let invalid = Condition::any([!argument.is(Flag::Valued), argument.is(Flag::UnclearHost)]);
        builder.rules.push(denial(
            &rule,
            "unlisted",
            "host-unlisted",
            Condition::all([!Test::any_of(&hosts, &argument, Certainty::Sure), !invalid.clone()]),
        ));
        builder.rules.push(denial(&rule, "invalid-host", "host-invalid", invalid));
    }
    add_tested(builder, rule, &hosts, &argument);
    Some(())
}

fn quota(reader: &mut Reader<'_>, item: Field<'_>, builder: &mut PolicyBuilder) -> Option<()> {
    let table = reader.table(item, &["id", "tool", "limit"])?;
    let (id, glob, limit) =
        (builder.id(reader, table), single(reader, table, "tool", Tools::check), limit(reader, table));
    builder.quotas.push(Quota {
        id: id?,
        location: reader.location(table.span),
        tools: Tools::matching(&[glob?], Certainty::Possible),
        limit: limit?,
    });
    Some(())
}
