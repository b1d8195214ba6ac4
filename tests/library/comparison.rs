use git_trustline::Document;
use git_trustline::internals::Verdict::{Equivalent, Mixed, Narrowed, Unproven, Widened};
use git_trustline::internals::{Comparison, Verdict, compare};

use crate::{call, v1, v2};

/// Compares, and checks that each witness gets the decisions that are claimed for it.
fn compared(old: &Document, new: &Document) -> Comparison {
    let comparison = compare(old, new, &[]);
    for change in &comparison.changes {
        assert_eq!([old, new].map(|side| change.witness.replay(&side.policy).effect), [change.from, change.to]);
    }
    comparison
}

/// Each change as `FROM>TO CAUSE CALL`.
fn listed(old: &Document, new: &Document) -> Vec<String> {
    let comparison = compared(old, new);
    assert_eq!(comparison.doubts, []);
    let lines = comparison.changes.iter().map(|change| {
        let cause = change.cause.as_ref().map_or("default", |cause| &cause.id);
        format!("{}>{} {cause} {}", change.from, change.to, change.witness.call).replace('"', "'")
    });
    lines.collect()
}

/// Checks the verdict, and the opposite one on the way back.
#[track_caller]
fn check(old: &str, new: &str, expected: Verdict) {
    let back = match expected {
        Widened => Narrowed,
        Narrowed => Widened,
        same => same,
    };
    let (old, new) = (v2(old), v2(new));
    for (comparison, expected) in [(compared(&old, &new), expected), (compared(&new, &old), back)] {
        assert_eq!((comparison.verdict(), &comparison.doubts[..]), (expected, &[][..]), "{:#?}", comparison.changes);
    }
}

fn lines(numbers: impl Iterator<Item = usize>, line: impl Fn(usize) -> String) -> String {
    numbers.map(|number| line(number) + "\n").collect()
}

#[test]
fn three_widenings_in_one_change_are_all_shown() {
    let old = "allow web.fetch when.url.host = 'raw.docs.test' \n allow sh,gh.issue \n quota gh.issue 5 \n deny sh when.command.command = 'git push *'";
    let new = "allow web.fetch when.url.host = '*.docs.test' \n allow sh,gh.issue \n quota gh.issue 50";
    let expected = [
        "default-deny>allow r1 web.fetch {'url':'https://x.docs.test/'}",
        "deny>allow r4 sh {'command':'git push x'}",
        "deny>allow r3 gh.issue {}",
    ];
    assert_eq!(listed(&v2(old), &v2(new)), expected);
}

#[test]
fn each_value_added_to_a_rule_has_its_own_witness() {
    let old = v2("allow fs.read,fs.list when.path.under = ['src', 'docs']");
    let new = v2("allow fs.read,fs.list,fs.write when.path.under = ['src', '~/notes', '/opt/data']");
    let expected = [
        "default-deny>allow r1 fs.read {'path':'~/notes'}",
        "default-deny>allow r1 fs.read {'path':'/opt/data'}",
        "default-deny>allow r1 fs.write {'path':'src'}",
        "allow>default-deny r1 fs.read {'path':'docs'}",
    ];
    assert_eq!(listed(&old, &new), expected);
}

#[test]
fn a_dropped_deny_shows_each_decision_that_it_uncovers() {
    let rest = "allow read \n approval write";
    let expected = ["deny>allow r3 read {'path':'.env'}", "deny>approval r3 write {'path':'.env'}"];
    assert_eq!(listed(&v2(&format!("{rest} \n deny * when.path.path_glob = '**/.env*'")), &v2(rest)), expected);
}

#[test]
fn witnesses_use_the_names_of_known_tools() {
    let rest = "arguments.file = ['path', 'paths'] \n allow fs.*";
    let known = [call("fs.roots", "{}"), call("fs.read_many", r#"{"paths":null}"#)];
    let comparison = compare(&v2(&format!("{rest} \n deny * when.file.under = 'keys'")), &v2(rest), &known);
    assert_eq!(comparison.changes[0].witness.call, call("fs.read_many", r#"{"paths":"keys"}"#));
}

#[test]
fn refactorings_are_equivalent() {
    for (old, new) in [
        ("allow a,b", "allow b \n allow a"),
        ("allow t when.p.under = 'src'", "allow t when.p.path_glob = './src//**'"),
        ("allow t when.p.under = ['.', 'src']", "allow t when.p.under = '.'"),
        ("allow t when.p.under = '/a' \n deny t when.p.under = '/b'", "allow t when.p.under = '/a'"),
        (
            "allow t when.p.under = '.' \n deny t when.p.path_glob = ['**/.env*', 'src/.env']",
            "allow t when.p.under = '.' \n deny t when.p.path_glob = '**/.env*'",
        ),
        (
            "allow t \n deny t when.u.host = '10.0.0.0/8'",
            "allow t \n deny t when.u.host = ['10.0.0.0/9', '10.128.0.0/9']",
        ),
        ("allow t when.u.host = '2001:db8::/32'", "allow t when.u.host = ['2001:db8::/33', '2001:db8:8000::/33']"),
        (
            "allow t when.u.host = 'private'",
            "allow t when.u.host = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', 'fc00::/7']",
        ),
        (
            "allow t when.n.min = 1, when.n.max = 9",
            "allow t when.n.min = 1, when.n.max = 5 \n allow t when.n.min = 5, when.n.max = 9",
        ),
        ("allow t when.s.regex = '^[ab]x$'", "allow t when.s.equals = 'ax' \n allow t when.s.glob = 'bx'"),
        (
            "allow t when.s.regex = '^[ab]' \n allow t when.s.glob = 'a*' \n allow t when.s.glob = 'b*'",
            "allow t when.s.glob = ['a*', 'b*']",
        ),
        ("allow t when.c.command = ['git *', 'git log *']", "allow t when.c.command = 'git *'"),
        (
            "allow t when.c.command = ['ls*', 'git log*', './run *', 'npm test'] \n deny t when.c.command = ['git push*', 'rm *']",
            "allow t when.c.command = ['ls*', 'git log*', './run *', 'npm test']",
        ),
        ("allow t \n deny t when.c.command = ['git *', 'git push *']", "allow t \n deny t when.c.command = 'git *'"),
        (
            "allow t when.c.command = 'ls *' \n deny t when.c.command = ['rm *', 'git push * --force']",
            "allow t when.c.command = 'ls *'",
        ),
        ("allow t when.'a.b'.present = true, when.a.present = true", "allow t when.'a.b'.present = true"),
        ("allow t \n quota t 5 \n quota * 3", "allow t \n quota t 50 \n quota * 3"),
        ("allow a,b \n quota a,b 9 \n quota a 4 \n quota b 4", "allow a,b \n quota a 4 \n quota b 4"),
        ("allow a \n quota b 1", "allow a"),
        ("allow a,b \n quota b 0", "allow a"),
        ("deny a", ""),
    ] {
        check(old, new, Equivalent);
    }
}

#[test]
fn widenings_that_are_easy_to_miss_are_found() {
    for (old, new) in [
        ("allow t when.n.max = 5 \n allow t when.n.min = 6", "allow t when.n.min = -1e308 \n allow t when.n.max = 0"),
        (
            "allow t when.n.max = 1 \n allow t when.n.min = 1.0000000000000002",
            "allow t when.n.max = 1 \n allow t when.n.min = 1",
        ),
        ("allow t when.s.regex = '^a.*$'", "allow t when.s.glob = 'a*'"),
        ("allow t \n deny t when.s.contains = 'rm'", r"allow t \n deny t when.s.regex = '\brm\b'"),
        ("allow t \n deny t when.s.contains = ''", "allow t \n deny t when.s.contains = 'a', when.s.regex = '^$'"),
        ("allow t \n deny t when.p.under = 'a'", "allow t \n deny t when.p.under = 'a', unless.p.under = 'a/b'"),
        ("allow t when.p.under = '.' \n deny t when.p.under = '~/.ssh'", "allow t when.p.under = '.'"),
        ("allow t \n allow t when.p.under = '.'", "allow t"),
        ("allow t \n allow t when.c.command = 'ls'", "allow t"),
        ("allow t when.c.command = 'time *' \n deny t when.c.command = 'rm *'", "allow t when.c.command = 'time *'"),
        ("allow t when.c.command = 'find *' \n deny t when.c.command = 'rm *'", "allow t when.c.command = 'find *'"),
        (
            "allow t when.c.command = ['curl *', 'sh'] \n deny t when.c.command = 'curl * | sh'",
            "allow t when.c.command = ['curl *', 'sh']",
        ),
        ("allow t \n deny t when.u.host = ['localhost', 'a.test']", "allow t \n deny t when.u.host = 'a.test'"),
        (
            "arguments.f = ['from', 'to'] \n allow t \n deny t when.f.under = 'x'",
            "arguments.f = ['from'] \n allow t \n deny t when.f.under = 'x'",
        ),
        ("allow t when.a.equals = 1, when.b.equals = 1", "allow t when.a.equals = 1"),
        ("allow t", "allow t \n approval * when.n.min = 1"),
        ("allow a,b \n quota a,b 5", "allow a,b \n quota a 5 \n quota b 5"),
        ("allow a \n quota a 0", "allow a"),
    ]
    .map(|(old, new)| (old, new.replace(r" \n ", "\n")))
    {
        let verdict = compared(&v2(old), &v2(&new)).verdict();
        assert!(matches!(verdict, Widened | Mixed), "{verdict}: {old} -> {new}");
    }
}

#[test]
fn asking_for_approval_where_calls_were_allowed_only_narrows() {
    check("allow t", "approval t", Narrowed);
    check("allow t when.u.host = 'a.test'", "approval t when.u.host = 'a.test'", Narrowed);
    let (old, new) = ("allow t when.p.under = '.'", "allow t when.p.under = '.' \n approval t when.p.under = 'ci'");
    assert_eq!(listed(&v2(old), &v2(new)), ["allow>approval r2 t {'p':'ci'}"]);
}

#[test]
fn everyday_tightenings_are_proved() {
    for (old, new) in [
        ("allow t when.c.command = 'git *'", "allow t when.c.command = 'git commit -m \"*\"'"),
        ("allow t when.c.command = 'npm *'", "allow t when.c.command = 'npm run test?'"),
        ("allow t when.u.host = 'a.test'", "allow t when.u.equals = 'https://a.test/x'"),
        ("allow t when.p.under = '.'", "allow t when.p.equals = 'README.md', when.p.path_glob = '**'"),
        ("allow t \n deny t when.c.command = 'curl * | sh'", "allow t \n deny t when.c.command = 'curl *'"),
        (
            "allow t when.c.command = ['pwd', 'ls *'] \n approval t unless.c.command = ['pwd', 'ls *']",
            "allow t when.c.command = 'pwd' \n approval t unless.c.command = 'pwd'",
        ),
    ] {
        assert_eq!(compared(&v2(old), &v2(new)).verdict(), Narrowed, "{new}");
    }
}

#[test]
fn each_new_exception_has_its_own_witness() {
    let policy = |more: &str| {
        v2(&format!("allow t \n deny t when.p.path_glob = '**/.env*', unless.p.path_glob = ['**/.env.a'{more}]"))
    };
    let expected = ["deny>allow r2 t {'p':'.env.test'}", "deny>allow r2 t {'p':'.env.prod'}"];
    assert_eq!(listed(&policy(""), &policy(", '**/.env.test', '**/.env.prod'")), expected);
}

#[test]
fn editing_a_group_of_the_starter_policy_is_decided() {
    let starter = git_trustline::internals::starter::POLICY;
    let [old, new] = [starter.to_owned(), starter.replace("\"files\"]", "\"files\", \"file_path\"]")]
        .map(|text| crate::try_load("p.toml", &text).unwrap());
    let changes = listed(&old, &new);
    assert!(changes.len() < 25, "{changes:#?}");
    assert!(
        changes
            .iter()
            .any(|change| change.starts_with("default-deny>allow edit-project") && change.contains("file_path")),
        "{changes:#?}"
    );
}

#[test]
fn a_quota_that_changes_its_tools_shows_each_part() {
    let ranges = |new: &str| -> Vec<_> {
        let changes = compared(&v2("allow a,b \n quota a,b 5"), &v2(new)).changes.into_iter();
        changes
            .map(|change| change.quota.map(|quota| (change.witness.call.tool, quota.calls, quota.by_tools)).unwrap())
            .collect()
    };
    assert_eq!(
        ranges("allow a,b \n quota a 50"),
        [("b".to_owned(), 6..=u64::MAX, true), ("a".to_owned(), 6..=50, false)]
    );
    assert_eq!(
        ranges("allow a,b \n quota a 5 \n quota b 5"),
        [("a".to_owned(), 6..=6, true), ("b".to_owned(), 6..=6, true)]
    );
}

#[test]
fn the_project_and_home_are_unknown_directories() {
    let deny = |path| v2(&format!("allow t \n deny t when.p.under = '{path}'"));
    let comparison = compared(&deny("~/.ssh"), &deny("/home/user/.ssh"));
    assert_eq!(comparison.verdict(), Mixed);
    assert!(comparison.changes.iter().all(|change| change.witness.home().is_some()));
    // One call can widen in one project directory and narrow in another.
    let rest = "allow t when.p.path_glob = '/etc/*'";
    assert_eq!(compared(&v2(&format!("{rest} \n approval t when.p.under = 'src'")), &v2(rest)).verdict(), Mixed);
    check("allow t when.p.under = '/workspace'", "allow t when.p.under = '.'", Mixed);
}

#[test]
fn a_quota_change_says_which_calls_it_is_about() {
    let comparison =
        compared(&v2("allow a.* \n quota a.b 5 \n quota a.* 20"), &v2("allow a.* \n quota a.b 50 \n quota a.* 20"));
    let [change] = &comparison.changes[..] else { panic!("{comparison:#?}") };
    let quota = change.quota.as_ref().unwrap();
    assert_eq!((quota.old_limit, quota.new_limit, quota.calls.clone()), (Some(5), Some(50), 6..=20));
    assert_eq!(serde_json::to_value(&change.witness).unwrap()["earlierCalls"].as_array().unwrap().len(), 5);
    check("allow t \n quota t 9007199254740990", "allow t \n quota t 9007199254740991", Widened);
}

#[test]
fn deleting_one_of_two_v1_path_allows_widens() {
    let rule = |id, root| format!("{{id='{id}', effect='allow', tool='fs.read', argument='path', roots=['{root}']}}");
    let (both, one) = (
        v1(&format!("pathRules = [{}, {}]", rule("wide", "/a"), rule("tight", "/a/b"))),
        v1(&format!("pathRules = [{}]", rule("wide", "/a"))),
    );
    assert_eq!(listed(&both, &one), ["deny>allow tight fs.read {'path':'/a'}"]);
    assert_eq!(compared(&one, &both).verdict(), Narrowed);
}

#[test]
fn many_multi_star_globs_are_decided() {
    let deny = |number| format!("deny sh when.c.glob = '*tool{number}*--flag{}*x{}*'", number % 7, number % 11);
    let all = format!("allow sh\n{}", lines(0..200, deny));
    check(&all, &format!("allow sh\n{}", lines((0..200).rev(), deny)), Equivalent);
    check(&all, &format!("allow sh\n{}", lines((0..200).rev().filter(|number| *number != 77), deny)), Widened);
}

#[test]
fn many_rules_merged_into_one_alternation_are_equivalent() {
    let words: Vec<String> = (0..200).map(|number| format!("w{}x{number}y", number * 7919 % 101)).collect();
    let each = lines(0..200, |number| format!("deny sh when.c.regex = '\\b{}\\b'", words[number]));
    let merged = |words: &[String]| format!("allow sh\ndeny sh when.c.regex = '\\b({})\\b'", words.join("|"));
    check(&format!("allow sh\n{each}"), &merged(&words), Equivalent);
    check(&format!("allow sh\n{each}"), &merged(&words[1..]), Widened);
}

#[test]
fn one_change_among_a_thousand_rules_is_found() {
    let policy = |host: &str| {
        let rule = |number| match number % 4 {
            0 => format!("allow s{number}.* when.path.under = 'dir{number}'"),
            1 => format!("deny * when.text.regex = 'bad{number}\\s+\\w+'"),
            2 => format!("approval sh when.command.command = 'tool{number} *'"),
            _ => format!("allow web when.url.host = '{}h{number}.test'", if number == 503 { host } else { "" }),
        };
        v2(&lines(0..1000, rule))
    };
    let expected = [
        "default-deny>allow r504 web {'url':'https://x.h503.test/'}",
        "allow>default-deny r504 web {'url':'https://h503.test/'}",
    ];
    assert_eq!(listed(&policy(""), &policy("*.")), expected);
}

#[test]
fn a_thousand_rules_that_are_all_replaced_are_all_decided() {
    let policy = |program: &str| {
        let effect = |number: usize| if number.is_multiple_of(5) { "deny" } else { "allow" };
        v2(&lines(0..1000, |number| format!("{} sh when.command.command = '{program}{number} *'", effect(number))))
    };
    // No deny stands in the way of an allow of the other version.
    let changes = listed(&policy("old"), &policy("new"));
    let count = |kind: &str| changes.iter().filter(|change| change.starts_with(kind)).count();
    assert_eq!([count("default-deny>allow"), count("allow>default-deny"), changes.len()], [800, 800, 1600]);
}

#[test]
fn an_exponential_pattern_is_unproven_unless_it_is_beside_the_point() {
    let hard = "allow t when.s.regex = ['(?s)a.{24}$', '(?s)[^a].{24}$']";
    let comparison = compared(&v2(hard), &v2(&format!("{hard} \n allow t when.s.regex = '(?s).{{25}}'")));
    assert_eq!((comparison.verdict(), comparison.doubts[0].reason), (Unproven, "the search ran out of steps"));
    check(hard, &format!("{hard} \n allow u"), Widened);
}
