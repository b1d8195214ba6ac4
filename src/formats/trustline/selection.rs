//! `tools`, `labels`, `when` and `unless`: how v2 rules and guards say which calls they are about.

use foldhash::HashMap;

use super::{argument_name, each_text};
use crate::formats::reader::{Field, Reader, Table};
use crate::formats::tree::Kind;
use crate::policy::command::CommandGlob;
use crate::policy::host::HostSet;
use crate::policy::path::{Base, PathSet};
use crate::policy::pattern::{Case, Expr};
use crate::policy::{Argument, Label, Pattern, Selection, Test, Tools};
use crate::problem::Problem;

const TESTS: &[&str] =
    &["equals", "contains", "glob", "regex", "present", "min", "max", "under", "path_glob", "host", "command"];

/// The most argument names in one file. Relating them to one another takes quadratic time.
const MAX_NAMES: usize = 2000;

/// Reads the selections of one file, which share its `[arguments]`.
#[derive(Default)]
pub struct SelectionReader {
    arguments: HashMap<String, Argument>,
    /// How many names those have among them.
    names: usize,
}

impl SelectionReader {
    /// `groups` is the file's `[arguments]` table, if it has one.
    pub fn new(reader: &mut Reader<'_>, groups: Option<Field<'_>>) -> Self {
        let entries = groups.and_then(|groups| reader.entries(groups)).unwrap_or_default();
        let mut selections = Self::default();
        let groups = entries.iter().filter_map(|entry| {
            let members = each_text(reader, entry.into(), argument_name);
            selections.has_room_for_names(reader, entry.span.line, members.len()).then_some(())?;
            let is_other_group =
                |member: &&&str| **member != entry.key && entries.iter().any(|other| other.key == **member);
            if let Some(group) = members.iter().find(is_other_group) {
                let problem = Problem::new(format!("`{group}` is itself a group of arguments"));
                reader.report(entry.span.line, problem.remedy("list its arguments here, or rename that group"));
            }
            Some((entry.key.to_string(), Argument::any_of(members.first()?, members.iter().copied())))
        });
        let arguments = groups.collect();
        Self { arguments, ..selections }
    }

    fn has_room_for_names(&mut self, reader: &mut Reader<'_>, line: u32, more: usize) -> bool {
        if (self.names..self.names + more).contains(&MAX_NAMES) {
            let problem = Problem::new(format!("the file names more than {MAX_NAMES} arguments"));
            reader.report(line, problem.remedy("split it into one policy for each server"));
        }
        self.names += more;
        self.names <= MAX_NAMES
    }

    /// Reads those four keys of `table`.
    pub fn read(&mut self, reader: &mut Reader<'_>, table: Table<'_>) -> Selection {
        let labels = table.get("labels");
        let tools = if labels.is_some() { table.get("tools") } else { reader.required(table, "tools") };
        let labels: Vec<_> = labels.map(|labels| reader.at_least_one(labels).collect()).unwrap_or_default();
        Selection {
            tools: tools
                .map(|tools| each_text(reader, tools, |glob| Tools::check(glob).map(str::to_owned)))
                .unwrap_or_default(),
            labels: labels.into_iter().filter_map(|label| reader.choice(label, &Label::NAMES[..5])).collect(),
            when: self.tests(reader, table.get("when")),
            unless: self.tests(reader, table.get("unless")),
        }
    }

    fn tests(&mut self, reader: &mut Reader<'_>, field: Option<Field<'_>>) -> Vec<(Argument, Vec<Test>)> {
        let mut found = Vec::new();
        for entry in field.map(|field| nonempty(reader, field)).unwrap_or_default() {
            let Some(name) = reader.check(entry.span.line, argument_name(&entry.key)) else { continue };
            if !self.arguments.contains_key(name) {
                if !self.has_room_for_names(reader, entry.span.line, 1) {
                    continue;
                }
                self.arguments.insert(name.to_owned(), Argument::named(name));
            }
            for test in nonempty(reader, entry.into()) {
                if let Kind::Table(_) = test.value.kind {
                    let problem = Problem::new(format!("`{name}.{}` is followed by more keys", test.key));
                    reader.report(
                        test.span.line,
                        problem.remedy(format!("quote a nested argument, as in `when.\"{name}.{}\".equals`", test.key)),
                    );
                } else {
                    found.push((self.arguments[name].clone(), values(reader, test.into(), test.span.line)));
                }
            }
        }
        found
    }
}

/// A table's entries. An empty one would test nothing, and so make its rule match everything or nothing.
fn nonempty<'t>(reader: &mut Reader<'_>, field: Field<'t>) -> &'t [crate::formats::tree::Entry<'t>] {
    let problem = Problem::new;
    match &field.node.kind {
        Kind::Table(entries) if !entries.is_empty() => reader.entries(field).unwrap_or_default(),
        _ => {
            let problem = problem(format!("`{}` has no test", field.name));
            reader.report(
                field.line(),
                problem.remedy("write tests as `when.ARGUMENT.TEST`, such as `when.owner.equals = \"acme\"`"),
            );
            &[]
        }
    }
}

/// One test for each value of `field`, whose name is the test's.
fn values(reader: &mut Reader<'_>, field: Field<'_>, line: u32) -> Vec<Test> {
    let text = |expr| Pattern::checked(expr).map(Test::Text);
    let each = |reader: &mut Reader<'_>, read: &dyn Fn(&mut Reader<'_>, Field<'_>) -> Option<Test>| {
        reader.at_least_one(field).filter_map(|item| reader.has_room_for(item).then(|| read(reader, item))?).collect()
    };
    let each_raw = |reader: &mut Reader<'_>, parse: &dyn Fn(&str) -> Result<Test, Problem>| {
        each(reader, &|reader, item| reader.text(item).and_then(|value| reader.check(item.line(), parse(value))))
    };
    match field.name {
        "equals" => each(reader, &equals),
        "contains" => each_raw(reader, &contains),
        "glob" => each_raw(reader, &|glob| text(Expr::glob(glob))),
        "regex" => each_raw(reader, &|source| Pattern::regex(source).map(Test::Text)),
        "present" => reader.boolean(field).map(Test::Present).into_iter().collect(),
        "min" => each(reader, &|reader, item| reader.number(item).map(Test::Min)),
        "max" => each(reader, &|reader, item| reader.number(item).map(Test::Max)),
        "under" => each_text(reader, field, under),
        "path_glob" => each_text(reader, field, |glob| PathSet::globs(as_meant(glob)?))
            .into_iter()
            .flatten()
            .map(Test::Path)
            .collect(),
        "host" => each_text(reader, field, |entry| HostSet::parse(entry).map(Test::Host)),
        "command" => each_text(reader, field, |glob| CommandGlob::parse(glob).map(Test::Command)),
        other => reader.check(line, Err(crate::formats::reader::unknown("test", other, TESTS))).unwrap_or_default(),
    }
}

pub(super) fn equals(reader: &mut Reader<'_>, value: Field<'_>) -> Option<Test> {
    match &value.node.kind {
        Kind::Bool(value) => Some(Test::Boolean(*value)),
        Kind::Number(_) => reader.number(value).map(Test::Number),
        Kind::Text(text) => reader.check(value.line(), Pattern::checked(Expr::text(text)).map(Test::Text)),
        _ => {
            let problem = Problem::new(format!("`{}` cannot be {}", value.name, value.node.type_name()));
            reader.check(value.line(), Err(problem.remedy("write text, a number, true or false")))
        }
    }
}

pub(super) fn contains(text: &str) -> Result<Test, Problem> {
    Pattern::checked(Expr::sequence([Expr::anything(), Expr::cased(text, Case::Exact), Expr::anything()]))
        .map(Test::Text)
}

/// Refuses a path that starts as a shell's or a `.gitignore`'s would: as a deny, it would protect nothing.
fn as_meant(path: &str) -> Result<&str, Problem> {
    let first = path.split(['/', '\\']).next().unwrap_or_default();
    let remedy = match first.as_bytes() {
        [b'$', ..] | [b'%', .., b'%'] => "variables are not expanded: write `~` for home and `.` for the project",
        [b'!', ..] => "list exceptions under `unless`",
        _ => return Ok(path),
    };
    let problem = Problem::new(format!("`{path}` would be a file of the project that is called `{first}`"));
    Err(problem.remedy(format!("{remedy}; if you do mean that file, start with `./`")))
}

fn under(root: &str) -> Result<Test, Problem> {
    if root.contains('*') {
        return Err(
            Problem::new(format!("`under` takes a directory, and `{root}` is a glob")).remedy("use `path_glob` for it")
        );
    }
    PathSet::under(as_meant(root)?, Base::Known).map(Test::Path)
}
