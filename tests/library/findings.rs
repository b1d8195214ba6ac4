//! Guards, and what `lint` learns from the prover.

use git_trustline::Document;
use git_trustline::internals::{
    Argument, Base, Guard, Labels, Level, PathSet, Proof, Selection, Test, lint, prove_guard,
};

use crate::{call, v1, v2};

fn guarded(rules: &str, at_most: Level) -> Proof {
    let workflows = Test::Path(PathSet::under(".github/workflows", Base::Known).unwrap());
    let selection = Selection {
        tools: vec!["write".to_owned()],
        when: vec![(Argument::named("path"), vec![workflows])],
        ..Selection::default()
    };
    prove_guard(&v2(rules).policy, &Guard::new(&selection, &Labels::new(), at_most))
}

#[test]
fn a_guard_is_proved_or_broken_by_a_call() {
    let asks = "arguments.file = ['to', 'path'] \n allow write \n approval write when.file.under = '.github'";
    assert_eq!(guarded(asks, Level::Approval), Proof::Holds);
    assert!(matches!(guarded(asks, Level::Denied), Proof::Fails(_)));
    assert_eq!(guarded("allow write \n quota write 0", Level::Denied), Proof::Holds);

    let gap = "allow write \n deny write when.path.under = '.github', unless.path.path_glob = '**/*.yaml'";
    let Proof::Fails(witness) = guarded(gap, Level::Approval) else { panic!() };
    assert_eq!(witness.call, call("write", r#"{"path":".github/workflows/.yaml"}"#));
}

fn found(document: &Document) -> Vec<String> {
    lint(&document.policy)
        .into_iter()
        .map(|note| format!("{} {}", note.code, note.message.split(' ').next().unwrap()))
        .collect()
}

#[test]
fn rules_that_do_nothing_are_found() {
    for (rules, expected) in [
        ("allow t \n deny t when.n.min = 5, when.n.max = 3", "never-matches `r2`"),
        ("allow t when.p.under = '/a', when.p.path_glob = '/b/**'", "never-matches `r1`"),
        ("allow fs.delete \n deny fs.d*", "shadowed `r1`"),
        ("allow t when.c.command = 'git push *' \n approval t when.c.command = 'git *'", "shadowed `r1`"),
        ("allow t when.c.command = 'git log *' \n allow t when.c.command = 'git *'", "redundant `r1`"),
        ("allow t when.p.under = 'src' \n allow t when.p.under = '.'", "redundant `r1`"),
        ("allow t when.c.command = 'npm ci && npm test'", "never-matches `r1`"),
        ("allow fs.read \n quota fs.raed 5", "never-matches the"),
        ("deny a \n deny a", "redundant `r2`"),
        ("allow a,b \n allow a,c \n allow b,d", "redundant `r1`"),
        ("allow fs.read \n approval * when.force.equals = true", "approval-opens-tool `r2`"),
    ] {
        assert_eq!(found(&v2(rules)), [expected], "{rules}");
    }
}

#[test]
fn sound_policies_raise_no_alarm() {
    for rules in [
        "allow fs.read when.p.under = '.' \n deny * when.p.under = '/etc' \n deny admin.*",
        "approval gh.issue when.owner.equals = 'acme'",
        "allow fs.* \n approval fs.* when.p.under = '.github'",
        "approval * \n deny a",
        "allow t \n allow t when.p.under = '.'",
        "allow t when.c.command = 'git *' \n approval t when.c.command = 'git push *' \n deny t when.c.command = 'curl * | sh'",
    ] {
        assert_eq!(found(&v2(rules)), [""; 0], "{rules}");
    }
}

#[test]
fn a_v1_allow_that_confines_another_is_found() {
    let rule = |id, argument, root| {
        format!("{{id='{id}', effect='allow', tool='t', argument='{argument}', roots=['{root}']}}")
    };
    let notes =
        lint(&v1(&format!("pathRules = [{},\n{}]", rule("src", "path", "/src"), rule("docs", "path", "/docs"))).policy);
    assert_eq!(notes.iter().map(|note| note.code.name()).collect::<Vec<_>>(), ["allow-confines"; 2]);
    assert_eq!(notes[0].witness, Some(call("t", r#"{"path":"/src"}"#)));
    assert_eq!(
        found(&v1(&format!("pathRules = [{},\n{}]", rule("a", "from", "/src"), rule("b", "to", "/docs")))),
        [""; 0]
    );
}
