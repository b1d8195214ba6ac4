use git_trustline::Effect::{Allow, Approval as Ask, DefaultDeny, Deny};
use git_trustline::internals::{self, Label, Labels};
use git_trustline::{Approval, Call, Directories, Document, Effect, Usage, decide};
use serde_json::json;

use crate::{call, v1, v2};

fn effect(document: &Document, call: &Call) -> Effect {
    decide(&document.policy, call, &Directories::default(), &Usage::default(), Approval::Missing).effect
}

/// Checks calls to the tool `t`, given by their arguments.
#[track_caller]
fn check(rules: &str, cases: &[(&str, Effect)]) {
    let document = v2(rules);
    for (arguments, expected) in cases {
        assert_eq!(effect(&document, &call("t", arguments)), *expected, "{arguments}");
    }
}

/// Checks calls to the tool `t`, given by the text of their one argument `a`.
#[track_caller]
fn check_texts(document: &Document, cases: &[(Effect, &[&str])]) {
    for (expected, texts) in cases {
        for text in *texts {
            assert_eq!(effect(document, &Call::with("t", "a", text)), *expected, "{text:?}");
        }
    }
}

#[test]
fn a_deny_beats_an_approval_which_beats_an_allow() {
    let rules = "allow t when.a.min = 1 \n deny t when.a.min = 3 \n approval t when.a.min = 2";
    check(rules, &[(r#"{"a":0}"#, DefaultDeny), (r#"{"a":1}"#, Allow), (r#"{"a":2}"#, Ask), (r#"{"a":3}"#, Deny)]);

    let document = v2(rules);
    let approved = |arguments| {
        let decision = decide(
            &document.policy,
            &call("t", arguments),
            &Directories::default(),
            &Usage::default(),
            Approval::Given,
        );
        (decision.effect, decision.rule_ids())
    };
    assert_eq!(approved(r#"{"a":2}"#), (Allow, vec!["r1".to_owned(), "r3".to_owned()]));
    assert_eq!(approved(r#"{"a":3}"#), (Deny, vec!["r2".to_owned()]));
    assert_eq!(approved(r#"{"a":0}"#), (DefaultDeny, vec![]));
}

#[test]
fn an_unclear_answer_never_helps_a_call() {
    let unclear = [r#"{"a":7}"#, r#"{"a":{}}"#, r#"{"A":"x"}"#, r#"{"a":"x","A":"x"}"#];
    check("allow t when.a.equals = 'x'", &unclear.map(|arguments| (arguments, DefaultDeny)));
    check("allow t \n deny t when.a.equals = 'y'", &unclear.map(|arguments| (arguments, Deny)));
    check("allow t \n deny t unless.a.equals = 'x'", &unclear.map(|arguments| (arguments, Deny)));
    check("allow t unless.a.equals = 'y'", &unclear.map(|arguments| (arguments, DefaultDeny)));
    check(
        "allow t \n deny t when.'a.b'.equals = 1",
        &[(r#"{"a":"text"}"#, Deny), (r#"{"a":null}"#, Allow), (r#"{"a":{}}"#, Allow)],
    );
}

#[test]
fn an_unclear_approval_holds_a_call_back_but_opens_none() {
    let (sure, unclear) = (r#"{"a":"x"}"#, r#"{"a":7}"#);
    check("allow t \n approval t when.a.equals = 'x'", &[(sure, Ask), (unclear, Ask), ("{}", Allow)]);
    check("approval t when.a.equals = 'x'", &[(sure, Ask), (unclear, DefaultDeny)]);
    check("allow t \n approval T", &[("{}", Ask)]);
    check("approval T", &[("{}", DefaultDeny)]);
}

#[test]
fn unless_must_hold_in_full() {
    let rules = "allow t \n deny t unless.a.equals = 1, unless.b.equals = 1";
    check(rules, &[(r#"{"a":1,"b":1}"#, Allow), (r#"{"a":1}"#, Deny), (r#"{"a":1,"b":2}"#, Deny)]);
}

#[test]
fn numbers_are_not_rounded() {
    let cases =
        [(r#"{"a":1e2}"#, Allow), (r#"{"a":100.00000000000000001}"#, DefaultDeny), (r#"{"a":"5"}"#, DefaultDeny)];
    check("allow t when.a.max = 100", &cases);
}

#[test]
fn the_strictest_element_of_a_list_decides() {
    check(
        "allow t when.a.equals = 'x' \n allow t when.a.equals = 'y' \n deny t when.a.equals = 'z'",
        &[
            (r#"{"a":["x",["y"]]}"#, Allow),
            (r#"{"a":["x","w"]}"#, DefaultDeny),
            (r#"{"a":["w","z"]}"#, Deny),
            (r#"{"a":[]}"#, DefaultDeny),
        ],
    );
    check(
        "allow t when.a.present = true",
        &[(r#"{"a":[]}"#, Allow), (r#"{"a":[null]}"#, Allow), (r#"{"a":null}"#, DefaultDeny)],
    );
    check("allow t when.'a.1'.equals = 'y'", &[(r#"{"a":["x","y"]}"#, Allow), (r#"{"a":["y"]}"#, DefaultDeny)]);
}

#[test]
fn the_keys_of_one_object_in_a_list_are_judged_together() {
    let rules =
        "allow t when.'e.p'.equals = 1, when.'e.m'.equals = 1 \n allow t when.'e.p'.equals = 2, when.'e.m'.equals = 2";
    check(
        rules,
        &[(r#"{"e":[{"p":1,"m":1},{"p":2,"m":2}]}"#, Allow), (r#"{"e":[{"p":1,"m":1},{"p":1,"m":2}]}"#, DefaultDeny)],
    );
}

#[test]
fn arguments_in_a_group_are_judged_like_a_list() {
    check(
        "arguments.file = ['from', 'to'] \n allow t when.file.under = 'src' \n allow t when.file.under = 'docs' \n deny t when.to.contains = 'x'",
        &[
            (r#"{"from":"src/a","to":"docs/a"}"#, Allow),
            (r#"{"from":"src/x"}"#, Allow),
            (r#"{"from":"src/a","to":[]}"#, Allow),
            (r#"{"from":"src/a","to":"/a"}"#, DefaultDeny),
            (r#"{"from":"src/a","To":"src/a"}"#, Deny),
            (r#"{"file":"src/a"}"#, DefaultDeny),
        ],
    );
}

#[test]
fn only_tested_lists_count_towards_the_limit() {
    let document = v2("allow t when.a.min = 0, when.b.min = 0 \n deny other when.c.min = 0");
    let with = |a, b| json!({"a": vec![0; a], "b": vec![0; b], "c": vec![0; 20_000]}).to_string();
    assert_eq!(effect(&document, &call("t", &with(100, 100))), Allow);
    assert_eq!(effect(&document, &call("t", &with(100, 101))), Deny);
}

#[test]
fn paths_are_judged_however_they_are_spelled() {
    let document = v2(
        "allow t when.a.under = '.' \n deny t when.a.path_glob = ['**/.env*', '~/.ssh/**', 'caf\u{e9}/*.{pem,key}'], unless.a.path_glob = '**/.env.example'",
    );
    check_texts(
        &document,
        &[
            (
                Allow,
                &[
                    ".",
                    "src\\a.rs",
                    "/workspace//./a",
                    "//workspace/a",
                    "a%20b",
                    "a/.env.example",
                    "x.env",
                    "~$draft.docx",
                    "caf\u{e9}/a.txt",
                    "a~1",
                ],
            ),
            (
                DefaultDeny,
                &[
                    "/WORKSPACE/a",
                    "/workspace-old",
                    "~/a",
                    "\\\\workspace\\a",
                    "file:///workspace/a",
                    "%2Fetc",
                    "C:\\workspace",
                ],
            ),
            (
                Deny,
                &[
                    ".env",
                    "/x/.ENV",
                    "%2eenv",
                    "%252eenv",
                    "/home/user/.ssh",
                    "/HOME/user/.ssh/id",
                    "~/.ssh./id",
                    ".env.EXAMPLE",
                    ".e\u{200c}nv",
                ],
            ),
            (
                Deny,
                &[
                    "cafe\u{301}/a.key",
                    "a/../b",
                    "a/%2e%2e/b",
                    "a/\u{ff0e}\u{ff0e}/b",
                    "a\0",
                    " a",
                    "a\n",
                    "",
                    "~root/a",
                    "C:a",
                    "file:///a/.env?x",
                ],
            ),
        ],
    );
}

#[test]
fn the_project_and_home_can_be_anywhere() {
    let document = v2("allow t when.a.under = '.' \n deny t when.a.under = ['~/.ssh', 'private']");
    let at = Directories::new("C:\\Users\\dev", "c:/Users/dev/").unwrap();
    for (path, expected) in [
        ("a", Allow),
        ("c:\\Users\\dev\\a", Allow),
        (".ssh/id", Deny),
        ("\\\\?\\C:\\Users\\dev\\private", Deny),
        ("PRIVAT~1\\a", Deny),
    ] {
        assert_eq!(
            decide(&document.policy, &Call::with("t", "a", path), &at, &Usage::default(), Approval::Missing).effect,
            expected,
            "{path}"
        );
    }
    assert!(Directories::new("relative", "/home").is_err());
}

#[test]
fn a_v1_policy_knows_no_base_for_relative_paths() {
    let deny = |root| {
        v1(&format!(
            "toolRules = [{{id='a', effect='allow', tools=['t']}}]\npathRules = [{{id='d', effect='deny', tool='t', argument='a', roots=['{root}']}}]"
        ))
    };
    check_texts(&deny("/srv"), &[(Deny, &["notes", "~/notes"]), (Allow, &["/workspace/notes"])]);
    check_texts(&deny(".env"), &[(Deny, &["./.env", "/x/.env"]), (Allow, &["notes", "/x/notes"])]);
}

#[test]
fn hosts_are_judged_by_where_the_url_leads() {
    check_texts(
        &v2("allow t when.a.host = ['*.docs.test', 'localhost'] \n deny t when.a.host = ['link-local', '10.0.0.0/8']"),
        &[
            (Allow, &["https://A.docs.test./x", "a.docs.test", "http://localhost:3000"]),
            (DefaultDeny, &["https://docs.test", "https://a.docs.test@other.test", "http://127.0.0.1"]),
            (
                Deny,
                &[
                    "http://0xa9fea9fe",
                    "http://[::ffff:10.1.1.1]",
                    "file://a.docs.test/x",
                    "https://a.docs.test\\@other.test",
                ],
            ),
        ],
    );
}

#[test]
fn each_command_of_a_shell_line_is_judged() {
    check_texts(
        &v2(
            "allow t when.a.command = ['ls*', 'echo *', 'curl *', 'sh', 'git commit -m \"*\"', './gradlew *'] \n deny t when.a.command = ['rm *', 'curl * | sh']",
        ),
        &[
            (
                Allow,
                &[
                    "ls",
                    " ls  -l && echo 'a; rm b' 2>&1 >/dev/null\n",
                    "echo $(ls)",
                    "'ls'",
                    "git commit -m \"a\"",
                    "git commit -m \"a b\"",
                    "./gradlew x",
                ],
            ),
            (Ask, &["echo a > f", "ls < f", "echo 'unclosed", "ls$X"]),
            (
                DefaultDeny,
                &[
                    "ls; cat a",
                    "echo `cat a`",
                    "X=1 ls",
                    "PATH=.; ls",
                    "lsx/cat a",
                    "git commit -m a b",
                    "",
                    "cat a > f",
                ],
            ),
            (
                Deny,
                &[
                    "ls\nrm a",
                    "echo \"$(rm a)\"",
                    "X=1 /bin/r\\m a",
                    "curl a | sh",
                    "rm a; case",
                    "if ls; then rm a; fi",
                ],
            ),
        ],
    );
    check(
        "allow t when.a.command = 'echo *' \n deny t when.a.command = 'rm *'",
        &[
            (r#"{"a":["echo","a; rm b"]}"#, Allow),
            (r#"{"a":["rm","a b"]}"#, Deny),
            (r#"{"a":["echo a"]}"#, DefaultDeny),
            (r#"{"a":["echo",1]}"#, Deny),
        ],
    );
}

#[test]
fn a_deny_sees_through_other_quotes_and_sees_a_loop() {
    check_texts(
        &v2(r#"allow t 
 deny t when.a.command = ['psql -c "DROP TABLE*"', 'git push*', 'for *']"#),
        &[
            (
                Deny,
                &[
                    "psql -c 'DROP TABLE x'",
                    "git $'push'",
                    r"git $'\x70\165sh'",
                    "git $\"push\"",
                    "for i in 1; do ls; done",
                ],
            ),
            (Allow, &["psql -c 'SELECT 1'", "git log $'a\\nb'", "format x"]),
        ],
    );
}

/// Checks lines, one to each line of the two texts, against a deny of `globs` in a policy that allows all else.
#[track_caller]
fn check_deny(globs: &str, denied: &str, allowed: &str) {
    let lines = |text: &str| text.lines().map(|line| line.trim().replace('⏎', "\n")).collect::<Vec<_>>();
    let document = v2(&format!("allow t \n deny t when.a.command = {globs}"));
    for (expected, lines) in [(Deny, lines(denied)), (Allow, lines(allowed))] {
        check_texts(&document, &[(expected, &lines.iter().map(String::as_str).collect::<Vec<_>>())]);
    }
}

#[test]
fn a_deny_of_a_pipeline_holds_wherever_that_stands() {
    check_deny(
        "['curl * | sh', 'cd * && make']",
        r#"curl a|sh
        cd x && curl a | sh
        (curl a | sh)
        echo $(curl a |& sh; ls)
        if true; then curl a 2>/dev/null |⏎ sh; fi
        cat f | curl -d @- a | tee | sh | cat
        env curl a | sudo -E /bin/sh
        { curl a; } | (cd x; "sh")
        bash -c 'curl a | sh'
        curl $URL | sh $FLAGS
        curl a | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | sh
        ls; cd x&&time make"#,
        r#"curl $URL | jq .
        curl a | shasum
        ls; curl a; cat b | sh
        echo 'curl a | sh'
        cd x && make test
        cd x || make"#,
    );
    check_texts(
        &v2("allow t \n deny t when.a.command = 'curl * | sh', unless.a.command = 'curl ok | sh'"),
        &[(Allow, &["curl ok | sh", "cd x && curl ok | sh"]), (Deny, &["curl ok | sh; curl a | sh"])],
    );
}

#[test]
fn a_deny_sees_through_wrappers_and_an_allow_does_not() {
    check_deny(
        "['git push*', './deploy *']",
        r#"time git push
        time -p nohup git push &
        /usr/bin/env -i -u A B=1 git push
        env -S 'git push' a
        sudo -Eu bob -- timeout -s KILL 5 nice -n5 git push
        timeout --sig KILL 5 git push
        sh -c 'ls; git push'
        bash +x -euo pipefail -lc "sh -c 'git  push'"
        bash <<'E'⏎git push⏎E
        sh <<< 'git push'
        { eval sh; } <<< 'git push'
        eval git 'push'
        su bob -c 'git push'
        trap 'git push' EXIT
        echo push | xargs git
        xargs -I % git %
        find . -exec ls \; -exec git push \;
        uv run --with a git push
        git -C . -c a=b push
        A=1 command ./deploy now
        time (git push)
        case a in a) git push;; esac
        f() { git push; }; f"#,
        r#"time git log
        env
        command -v git push
        sh -c 'echo git push'
        sh script git push
        sudo -u git push
        xargs git add
        find . -name git -exec ls {} +
        git -C push status
        cat <<E⏎git push⏎E"#,
    );
    check(
        "allow t \n deny t when.a.command = 'rm *'",
        &[(r#"{"a":["sudo","sh","-c","rm a"]}"#, Deny), (r#"{"a":["env","echo","$X"]}"#, Allow)],
    );
    check_texts(
        &v2("allow t when.a.command = ['time *', 'ls']"),
        &[(Allow, &["time make"]), (DefaultDeny, &["env ls"])],
    );
}

#[test]
fn an_expansion_that_could_match_a_deny_is_unclear() {
    check_deny(
        "['git push *', 'rm -* /', 'npm publish', 'lsof *', '* > /etc/*']",
        r#"git $X
        git "$@"
        git {push,} origin
        git pus{h..h} origin
        git p${X}h origin
        git $(echo push) origin
        git $EMPTY push origin
        git pu?h origin
        git p*
        rm -rf $DIR/
        npm publish $FLAGS
        $X
        env $X
        timeout $X ls
        sh -c "echo $X""#,
        r#"echo $HOME
        ls $X *.rs {a,b}
        git log $X
        git commit -m "$(cat message)"
        git {log,status} a
        git '$X' a
        rm -rf build/* $X.o
        npm run "$X"
        env A="$X" ls
        sh -c 'echo $X'
        sh "$SCRIPT""#,
    );
    check_texts(
        &v2("allow t when.a.command = '*', unless.a.command = 'git push*'"),
        &[(Allow, &["git log $X", "time ls"]), (DefaultDeny, &["git $X", "git pu$X", "time git push"])],
    );
}

#[test]
fn moving_or_deleting_a_directory_reaches_the_rules_beneath_it() {
    let document =
        v2("allow * \n deny * when.a.path_glob = ['app/config/*.pem', '~/.ssh/**', '**/.env', '**/.aws/keys'] \n \
        approval * when.a.under = '.github/workflows'");
    for (expected, paths) in [
        (Deny, &["app", "App/config/", ".", "/workspace", "/", "~", "/home", "a/.aws"][..]),
        (Ask, &[".github"]),
        (Allow, &["apple", "app/main.rs", "app/config/a.txt", "src", "~/notes", "/tmp"]),
    ] {
        for path in paths {
            for (tool, expected) in [("fs.move_file", expected), ("deleteDirectory", expected), ("fs.list", Allow)] {
                assert_eq!(effect(&document, &Call::with(tool, "a", path)), expected, "{tool} {path}");
            }
        }
    }
}

#[test]
fn a_value_is_of_the_wrong_type_only_if_no_listed_value_has_its_type() {
    let cases =
        [(r#"{"a":false}"#, Allow), (r#"{"a":"false"}"#, Allow), (r#"{"a":"true"}"#, Deny), (r#"{"a":1}"#, Deny)];
    check("allow t \n deny t when.a.equals = [true, 'true']", &cases);
}

#[test]
fn other_tests_see_a_shell_line_unsplit() {
    check_texts(&v2("allow t when.a.glob = 'ls*'"), &[(Allow, &["ls; rm a > f"])]);
    check_texts(
        &v2("allow t \n deny t when.a.command = 'git *', unless.a.command = 'git log'"),
        &[(Allow, &["git log && git log"]), (Deny, &["git log; git gc"])],
    );
}

#[test]
fn odd_tool_names_are_denied_and_other_cases_are_unclear() {
    let document = v2("allow t*,Desk \n deny task");
    for (tool, expected) in [
        ("t", Allow),
        ("T", DefaultDeny),
        ("tAsK", Deny),
        ("tas\u{212a}", Deny),
        ("t ", Deny),
        ("t\u{200b}", Deny),
        ("desk", DefaultDeny),
    ] {
        assert_eq!(effect(&document, &call(tool, "{}")), expected, "{tool:?}");
    }
}

#[test]
fn every_matching_quota_counts_allowed_calls_only() {
    let document = v2("allow a.*,b \n approval a.ask \n quota a.* 3 \n quota a.one 1");
    let mut used = Usage::default();
    let effects = ["a.one", "a.one", "a.ask", "b", "a.two", "a.two", "a.two", "a.ask"].map(|tool| {
        let decision = decide(&document.policy, &call(tool, "{}"), &Directories::default(), &used, Approval::Missing);
        used.record(&decision);
        (decision.effect, decision.quota_after)
    });
    assert_eq!(effects, [(Allow, 1), (Deny, 1), (Ask, 1), (Allow, 0), (Allow, 2), (Allow, 3), (Deny, 3), (Deny, 3)]);
}

#[test]
fn a_label_that_is_not_definite_is_unclear() {
    let labels =
        Labels::from([("s.get".into(), Label::Read), ("s.put".into(), Label::Write), ("s.do".into(), Label::Mixed)]);
    let text = "version = 'trustline.policy/v2'\nname = 'n'\nrule = [{id='a', effect='allow', labels=['read']}, {id='d', effect='approval', labels=['delete']}]";
    let document = internals::load("p.toml", text.as_bytes(), &internals::TRUSTLINE, &labels).unwrap();
    assert_eq!(
        ["s.get", "s.put", "s.do", "s.new"].map(|tool| effect(&document, &call(tool, "{}"))),
        [Allow, DefaultDeny, Ask, Ask]
    );
}
