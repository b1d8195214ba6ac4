//! `trustline.policy/v2`.

use super::{Codes, PolicyBuilder, SelectionReader, each_text, effect, limit, redact_keys};
use crate::formats::reader::{Field, Reader};
use crate::policy::{Certainty, Condition, Effect, Flag, Labels, Origin, Policy, Quota, Rule, Test, Tools};
use crate::problem::Problem;

pub fn read(reader: &mut Reader<'_>, root: Field<'_>, labels: &Labels) -> Option<Policy> {
    let root = reader.table(root, &["version", "name", "redact", "arguments", "rule", "quota", "$schema"])?;
    let mut selections = SelectionReader::new(reader, root.get("arguments"));
    let mut builder = PolicyBuilder::default();
    // In TOML a key belongs to the last table above it.
    let items = ["rule", "quota"].into_iter().filter_map(|list| root.get(list)).flat_map(Field::one_or_many);
    for stray in items.filter_map(|item| item.node.get("redact")) {
        reader.report(
            stray.span.line,
            Problem::new("`redact` is inside a rule or quota").remedy("move it above the first table"),
        );
    }
    for field in reader.list(root.get("rule")) {
        rule(reader, field, &mut selections, labels, &mut builder);
    }
    for field in reader.list(root.get("quota")) {
        quota(reader, field, &mut builder);
    }
    let redact = redact_keys(reader, root.get("redact"));
    Some(builder.finish(reader.required_text(root, "name")?, redact))
}

fn rule(
    reader: &mut Reader<'_>,
    field: Field<'_>,
    selections: &mut SelectionReader,
    labels: &Labels,
    builder: &mut PolicyBuilder,
) -> Option<()> {
    let table = reader.table(field, &["id", "effect", "tools", "labels", "when", "unless"])?;
    let (id, effect, selection) = (builder.id(reader, table), effect(reader, table), selections.read(reader, table));
    let (id, effect) = (id?, effect?);
    let codes = match selection.when.iter().chain(&selection.unless).find_map(|(_, tests)| tests.first()) {
        None => Codes::TOOL,
        Some(Test::Path(_)) => Codes::PATH,
        Some(Test::Host(_)) => Codes::HOST,
        Some(Test::Command(_)) => Codes::COMMAND,
        Some(_) => Codes::ARGUMENT,
    };
    let tools = selection.tools(effect.certainty(), effect.certainty(), labels);
    let written = Rule {
        id,
        origin: Origin::Written,
        location: Some(reader.location(table.span)),
        code: codes.of(effect),
        effect,
        tools,
        when: selection.condition(effect),
    };

    // Many rules imply the same for the same tools; the first of them is named for it.
    let mut implied = |how, code, effect, wanted: fn(&Test) -> bool, flag| {
        let when = Condition::any(selection.arguments(wanted).map(|argument| argument.is(flag)));
        let is_new =
            when != Condition::NEVER && builder.implied.insert([written.tools.condition.clone(), when.clone()]);
        is_new.then(|| Rule { origin: Origin::Implied(how), code, effect, when, ..written.clone() })
    };
    let (is_path, is_command) =
        (|test: &Test| matches!(test, Test::Path(_)), |test: &Test| matches!(test, Test::Command(_)));
    builder.rules.extend(implied("traversal", "path-traversal", Effect::Deny, is_path, Flag::Traversal));
    builder.brakes.extend(implied("risky-line", "command-risky", Effect::Approval, is_command, Flag::Risky));
    builder.add_ancestors(&written, || selection.condition_beneath(), labels);
    // An approval by label is how people hold back the tools that nobody has labelled yet.
    let named_surely = || selection.tools(Certainty::Sure, Certainty::Possible, labels);
    builder.add(written, |_| (named_surely(), selection.opening()));
    Some(())
}

fn quota(reader: &mut Reader<'_>, field: Field<'_>, builder: &mut PolicyBuilder) -> Option<()> {
    let table = reader.table(field, &["id", "tools", "limit"])?;
    let globs = reader.required(table, "tools").map(|tools| each_text(reader, tools, Tools::check));
    let (id, limit) = (builder.id(reader, table), limit(reader, table));
    builder.quotas.push(Quota {
        id: id?,
        location: reader.location(table.span),
        tools: Tools::matching(&globs?, Certainty::Possible),
        limit: limit?,
    });
    Some(())
}
