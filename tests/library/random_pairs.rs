//! Draws pairs of policies from the whole rule model, and holds each verdict against brute force through `decide`.
//!
//! `TRUSTLINE_PAIRS=100000 cargo test --release --test library random_pairs -- --nocapture` draws more.

use fastrand::Rng;
use git_trustline::internals::{self, Direction, Label, Labels, Verdict, compare};
use git_trustline::{Approval, Call, Directories, Document, Effect, Usage, decide};
use serde_json::{Map, Value, json};

fn pick<T: Clone>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())].clone()
}

fn some_of(random: &mut Rng, items: &[&str]) -> Value {
    (0..pick(random, &[1, 1, 1, 2, 3])).map(|_| pick(random, items)).collect()
}

const TOOL_GLOBS: &[&str] = &["a.x", "a.y", "b.x", "a.*", "*.x", "*", "a.x", "A.x"];
const ROOTS: &[&str] =
    &[".", "src", "src/a", "docs", "/", "/etc", "/workspace", "/workspace/src", "~", "~/.ssh", "Src", "C:/app"];
const PATH_GLOBS: &[&str] =
    &["**/.env*", "**/*.rs", "src/**", "src/*", "*.rs", "/etc/*", "~/**/id", "**/a/**", "{src,docs}/?", "**/[a-c]"];
const HOST_NAMES: &[&str] = &["a.test", "*.a.test", "*.test", "b.test", "localhost", "10.0.0.1", "127.0.0.1"];
const HOST_RANGES: &[&str] =
    &["10.0.0.0/8", "10.0.0.0/9", "10.128.0.0/9", "private", "loopback", "link-local", "fe80::/10", "a.test"];
const COMMANDS: &[&str] = &[
    "git *",
    "git push*",
    "git push * --force",
    "git status",
    "ls*",
    "rm *",
    "*",
    "curl * | sh",
    "sh",
    "curl *",
    "./run *",
    "env *",
    "git log *",
    "git push",
    "ls && rm *",
];
const TEXTS: &[&str] = &["a", "b", "ab", "a b", "é"];
const GLOBS: &[&str] = &["a*", "*b", "a?", "*a*b*", "*", "?"];
const REGEXES: &[&str] = &["a+b", "^[ab]*$", r"\ba\b", "^.$", "(?i)A", "a|b", r"^\w{2,}", "^$"];

/// A test that suits the argument; now and then one that does not.
fn test(random: &mut Rng, argument: &str) -> (&'static str, Value) {
    let suited = if random.u32(..25) == 0 { pick(random, &["path", "url", "cmd", "n", "text"]) } else { argument };
    match (suited, random.u32(..8)) {
        (_, 0) => ("present", json!(random.bool())),
        ("path" | "to" | "file", 1..=4) => ("under", some_of(random, ROOTS)),
        ("path" | "to" | "file", _) => ("path_glob", some_of(random, PATH_GLOBS)),
        ("url", 1..=4) => ("host", some_of(random, HOST_NAMES)),
        ("url", _) => ("host", some_of(random, HOST_RANGES)),
        ("cmd", _) => ("command", some_of(random, COMMANDS)),
        ("n", _) => (pick(random, &["min", "max", "equals"]), json!(pick(random, &[0.0, 1.0, 2.5, 5.0]))),
        ("o.flag", _) => ("equals", json!(random.bool())),
        (_, 1 | 2) => ("equals", some_of(random, TEXTS)),
        (_, 3) => ("contains", some_of(random, TEXTS)),
        (_, 4 | 5) => ("glob", some_of(random, GLOBS)),
        _ => ("regex", some_of(random, REGEXES)),
    }
}

struct Drawer {
    random: Rng,
    /// Few, so that rules meet on the same arguments.
    arguments: Vec<&'static str>,
    v1: bool,
    ids: u32,
}

impl Drawer {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let families: [&[&str]; 8] = [
            &["path"],
            &["file"],
            &["file", "path", "to"],
            &["url"],
            &["cmd"],
            &["n"],
            &["text"],
            &["o.flag", "o.text", "list.0"],
        ];
        let arguments = (0..random.usize(1..4)).flat_map(|_| pick(&mut random, &families)).copied().collect();
        Self { v1: random.u32(..5) == 0, random, arguments, ids: 0 }
    }

    fn tests(&mut self, count: usize) -> Value {
        let mut tests = json!({});
        for _ in 0..count {
            let argument = pick(&mut self.random, &self.arguments);
            let (name, value) = test(&mut self.random, argument);
            tests[argument][name] = value;
        }
        tests
    }

    /// A rule or quota, and the list that it goes in.
    fn item(&mut self) -> (&'static str, Value) {
        self.ids += 1;
        let random = &mut self.random;
        let (id, effect) =
            (format!("r{}", self.ids), pick(random, &["allow", "allow", "allow", "approval", "deny", "deny"]));
        let (tool, tools, limit) = (pick(random, TOOL_GLOBS), some_of(random, TOOL_GLOBS), random.u32(..4));
        match (self.v1, random.u32(..10)) {
            (true, 0) => ("quotas", json!({"id": id, "tool": tool, "limit": limit})),
            (true, 1..=3) => ("toolRules", json!({"id": id, "effect": effect, "tools": tools})),
            (true, 4..=6) => (
                "pathRules",
                json!({"id": id, "effect": effect, "tool": tool, "argument": "path", "roots": some_of(random, ROOTS)}),
            ),
            (true, 7) => (
                "hostRules",
                json!({"id": id, "effect": effect, "tool": tool, "argument": "url", "hosts": some_of(random, HOST_NAMES)}),
            ),
            (true, _) => {
                let (operator, value) =
                    (pick(random, &["present", "equals", "contains", "matches"]), pick(random, REGEXES));
                (
                    "argumentRules",
                    json!({"id": id, "effect": effect, "tool": tool, "path": "text", "operator": operator, "value": value}),
                )
            }
            (false, 0) => ("quota", json!({"id": id, "tools": tools, "limit": limit})),
            (false, _) => {
                let mut rule = json!({"id": id, "effect": effect, "tools": tools});
                if random.u32(..15) == 0 {
                    rule["labels"] = json!([pick(random, &["read", "write"])]);
                }
                for (key, count) in
                    [("when", pick(random, &[0, 1, 1, 1, 2])), ("unless", pick(random, &[0, 0, 0, 0, 0, 1, 1, 2]))]
                {
                    if count > 0 {
                        rule[key] = self.tests(count);
                    }
                }
                ("rule", rule)
            }
        }
    }

    fn draft(&mut self) -> Draft {
        Draft {
            items: (0..self.random.usize(1..8)).map(|_| self.item()).collect(),
            group: vec!["path", "to"],
            v1: self.v1,
        }
    }

    fn edited(&mut self, mut draft: Draft) -> Draft {
        for _ in 0..pick(&mut self.random, &[1, 1, 1, 2, 3]) {
            let (list, fresh) = self.item();
            let place = self.random.usize(..draft.items.len().max(1));
            match (self.random.u32(..12), draft.items.get_mut(place)) {
                (0, _) => draft.group = pick(&mut self.random, &[vec!["path"], vec!["to", "path", "other"]]),
                (1..=3, Some(_)) => drop(draft.items.remove(place)),
                (4..=8, Some((same, item))) if *same == list => {
                    let keys: Vec<&String> = fresh.as_object().unwrap().keys().collect();
                    let key = pick(&mut self.random, &keys);
                    item[key] = fresh[key].clone();
                }
                _ => draft.items.push((list, fresh)),
            }
        }
        draft
    }

    fn value(&mut self, argument: &str) -> Value {
        let random = &mut self.random;
        let texts: &[&str] =
            match if random.u32(..12) == 0 { pick(random, &["path", "url", "cmd", "text"]) } else { argument } {
                "path" | "to" | "other" => &[
                    ".",
                    "a.rs",
                    "src",
                    "src/a",
                    "src/a/b.rs",
                    "src/b",
                    "SRC/a",
                    "Src",
                    "docs/x",
                    ".env",
                    "src/.env.x",
                    "/",
                    "/etc",
                    "/etc/x",
                    "/workspace/src/a",
                    "/x/a",
                    "/home",
                    "~",
                    "~/.ssh/id",
                    "/home/user/id",
                    "src/../x",
                    "%73rc/a",
                    "src./a",
                    "src/a%2Fb",
                    "file:///etc/x",
                    " src",
                    "",
                    "c:\\app\\x",
                    "/app",
                    "\\\\etc\\x",
                    "//etc",
                ],
                "url" => &[
                    "https://a.test/",
                    "x.a.test",
                    "http://b.test",
                    "http://c.example",
                    "localhost",
                    "http://127.0.0.1",
                    "http://[::1]",
                    "http://0",
                    "10.0.0.1",
                    "10.200.0.1",
                    "192.168.0.1",
                    "169.254.0.1",
                    "http://[fe80::1]",
                    "file://a.test",
                ],
                "cmd" => &[
                    "git status",
                    "git push",
                    "git push a --force",
                    "git push a; ls --force",
                    "git log",
                    "ls",
                    "lsof",
                    "ls > f",
                    "rm a",
                    "/bin/rm a",
                    "X=1 git status",
                    "curl a",
                    "curl a | sh",
                    "sh",
                    "./run a",
                    "ls; rm a",
                    "ls 'a",
                    "make",
                    "curl a|sh",
                    "ls && (curl a | env sh)",
                    "ls && rm a",
                    "env rm a",
                    "time ./run a",
                    "sh -c 'git push'",
                    "git -C a push",
                    "git $X",
                    "git log $X",
                    "git {push,}",
                    "git p*",
                    "ls$X",
                    "$X",
                    "curl $X | sh $X",
                    "ls; case a in a) rm a;; esac",
                    "",
                ],
                _ => &["", "a", "b", "ab", "ba", "a b", "A", "é", "aab", "a\n", "c", "a+b"],
            };
        match (argument, random.u32(..14)) {
            (_, 0) => pick(random, &[json!(null), json!([]), json!({}), json!(true), json!(3)]),
            (_, 1) => json!([self.value(argument), self.value(argument)]),
            ("cmd", 2) => pick(random, &[json!(["git", "push", "a", "--force"]), json!(["ls"]), json!(["rm", "a b"])]),
            ("n", _) => json!(pick(random, &[-1.0, 0.0, 0.5, 1.0, 2.0, 2.5, 3.0, 5.0, 6.0])),
            ("flag", _) => json!(random.bool()),
            ("o", _) => json!({"flag": self.value("flag"), "text": self.value("text")}),
            ("list", _) => json!([self.value("text")]),
            _ => json!(pick(random, texts)),
        }
    }

    fn call(&mut self) -> Call {
        let mut arguments = Map::new();
        for name in ["path", "to", "other", "url", "cmd", "n", "text", "o", "list"] {
            let tested = |argument: &&str| {
                argument.starts_with(name) || *argument == "file" && ["path", "to", "other"].contains(&name)
            };
            if (self.v1 || self.arguments.iter().any(tested)) && self.random.u32(..3) > 0 {
                let key = if self.random.u32(..40) == 0 { name.to_uppercase() } else { name.to_owned() };
                arguments.insert(key, self.value(name));
            }
        }
        Call {
            tool: pick(
                &mut self.random,
                &["a.x", "a.x", "a.x", "a.y", "a.y", "b.x", "b.x", "a.move", "c", "A.x", "a.x "],
            )
            .to_owned(),
            arguments,
        }
    }
}

#[derive(Clone)]
struct Draft {
    items: Vec<(&'static str, Value)>,
    group: Vec<&'static str>,
    v1: bool,
}

impl Draft {
    fn load(&self) -> Document {
        let mut policy = match self.v1 {
            true => json!({"version": "trustline.policy/v1", "name": "n", "defaultEffect": "deny", "toolRules": []}),
            false => json!({"version": "trustline.policy/v2", "name": "n", "arguments": {"file": self.group}}),
        };
        for (list, _) in &self.items {
            policy[list] = self.items.iter().filter(|(other, _)| other == list).map(|(_, item)| item.clone()).collect();
        }
        let labels =
            Labels::from([("a.x".into(), Label::Read), ("a.y".into(), Label::Write), ("b.x".into(), Label::Mixed)]);
        internals::load("p.json", policy.to_string().as_bytes(), &internals::TRUSTLINE, &labels)
            .unwrap_or_else(|error| panic!("{error}\n{policy}"))
    }
}

/// A call that widens and one that narrows, among random histories of calls that both sides allow.
fn brute_force(drawer: &mut Drawer, sides: [&Document; 2], places: &[Directories]) -> [Option<String>; 2] {
    let mut found = [None, None];
    for _ in 0..40 {
        let (at, mut used) = (&places[drawer.random.usize(..places.len())], [Usage::default(), Usage::default()]);
        for _ in 0..10 {
            let call = drawer.call();
            let both = |used: &[Usage; 2], approval| {
                [0, 1].map(|side| decide(&sides[side].policy, &call, at, &used[side], approval))
            };
            let [old, new] = both(&used, Approval::Missing).map(|decision| decision.effect.level());
            if old != new {
                found[usize::from(new < old)]
                    .get_or_insert_with(|| format!("{call} in {} and {}, after {used:?}", at.root(), at.home()));
            }
            let approved = both(&used, Approval::Given);
            if approved.iter().all(|decision| decision.effect == Effect::Allow) {
                used.iter_mut().zip(&approved).for_each(|(used, decision)| used.record(decision));
            }
        }
    }
    found
}

/// Checks the pair that `seed` draws, and returns its verdict.
#[expect(clippy::print_stdout, reason = "a long run lists the pairs that are unproven")]
fn check_pair(seed: u64, places: &[Directories]) -> Verdict {
    let mut drawer = Drawer::new(seed);
    let draft = drawer.draft();
    let (old, new) = (draft.load(), drawer.edited(draft.clone()).load());
    let context = || format!("seed {seed}\n{}\n{}", old.declared(), new.declared());

    let comparison = compare(&old, &new, &[]);
    for change in &comparison.changes {
        let replayed = [&old, &new].map(|side| change.witness.replay(&side.policy).effect);
        assert!(replayed == [change.from, change.to] && change.from.level() != change.to.level(), "{}", context());
    }
    for (direction, example) in
        [Direction::Wider, Direction::Narrower].into_iter().zip(brute_force(&mut drawer, [&old, &new], places))
    {
        let mut admitted = comparison
            .changes
            .iter()
            .map(|change| change.direction())
            .chain(comparison.doubts.iter().map(|doubt| doubt.direction));
        assert!(
            example.is_none() || admitted.any(|admitted| admitted == direction),
            "missed {direction:?}: {example:?}\n{}",
            context()
        );
    }
    if comparison.verdict() == Verdict::Unproven {
        println!("{:?} {}", comparison.doubts, context());
    }

    let mut shuffled = draft;
    drawer.random.shuffle(&mut shuffled.items);
    assert_eq!(compare(&old, &shuffled.load(), &[]).verdict(), Verdict::Equivalent, "{}", context());
    comparison.verdict()
}

#[test]
fn verdicts_agree_with_brute_force() {
    let pairs: u64 = std::env::var("TRUSTLINE_PAIRS").map_or(200, |count| count.parse().unwrap());
    let places = [
        ("/workspace", "/home/user"),
        ("/workspace", "/home/user"),
        ("/home/user/.ssh", "/home/user"),
        ("/", "/etc"),
        ("C:/app", "/workspace/src"),
    ];
    let places = places.map(|(root, home)| Directories::new(root, home).unwrap());
    let mut counts = std::collections::BTreeMap::<String, u64>::new();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let places = &places;
    std::thread::scope(|scope| {
        let share = move |first: usize| {
            (first as u64..pairs).step_by(threads).map(|seed| check_pair(seed, places)).collect::<Vec<_>>()
        };
        let running: Vec<_> = (0..threads).map(|first| scope.spawn(move || share(first))).collect();
        for verdict in running.into_iter().flat_map(|thread| thread.join().unwrap()) {
            *counts.entry(verdict.to_string()).or_default() += 1;
        }
    });
    println!("{pairs} pairs: {counts:?}");
    assert!(counts.get("unproven").copied().unwrap_or(0) * 100 <= pairs, "{counts:?}");
    assert!(
        ["equivalent", "narrowed", "widened", "mixed"].iter().all(|verdict| counts[*verdict] * 50 > pairs),
        "{counts:?}"
    );
}
