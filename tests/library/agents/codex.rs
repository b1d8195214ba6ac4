use git_trustline::Effect::{Allow, Approval, Deny};
use git_trustline::internals::Verdict::{Unproven, Widened};

use super::{assert_equivalent, assert_verdict, assert_wider, codex, compared, decides, effect, only_note, witnesses};
use crate::call;

const SHELL: (&str, &str) = ("shell", "command");

const RULES: &str = r#"
prefix_rule(["git"])
prefix_rule(["git", ["push", "reset"]], "prompt")
prefix_rule(pattern = ["git", "push", "--force"], decision = "forbidden", match = ["git push '--force' a"])
prefix_rule(["/opt/git", "push"])
prefix_rule(["say", "two words", "\x41\n"])
"#;

#[test]
fn the_strictest_prefix_wins() {
    let document = codex(RULES);
    decides(
        &document,
        SHELL,
        Allow,
        &["git", "git pushy", "git 'push a'", "/usr/bin/git log", "say \"two words\" 'A\n'"],
    );
    decides(&document, SHELL, Approval, &["git push", "git 'reset' a", "gitk", "say two words", "id /bin/git"]);
    decides(&document, SHELL, Deny, &["git push --force a", "'/my tools/git' push --force"]);
    decides(&document, SHELL, Allow, &["/opt/git push --force"]);
    assert_eq!(effect(&document, &call("any", r#"{"command": ["git", "push", "--force"]}"#)), Deny);
}

#[test]
fn only_plain_scripts_are_split() {
    let document = codex(RULES);
    let script = |text: &str| {
        effect(&document, &call("shell", &serde_json::json!({"command": ["/bin/zsh", "-lc", text]}).to_string()))
    };
    assert_eq!(
        ["git log && git diff | git am", "git log; id", "id || git push --force"].map(script),
        [Allow, Approval, Deny]
    );
    for opaque in ["git push --force > a", "A=1 git push --force", "git push --force $(id)", "git push --force *"] {
        assert_eq!(script(opaque), Approval, "{opaque}");
    }
}

#[test]
fn host_executable_limits_where_a_name_is_found() {
    let document = codex("prefix_rule(['git'])\nhost_executable(name = 'git', paths = ['/usr/bin/git'])");
    decides(&document, SHELL, Allow, &["git", "/usr/bin/git"]);
    decides(&document, SHELL, Approval, &["/tmp/git"]);
}

#[test]
fn changes_are_exact_and_a_dropped_prompt_widens() {
    assert_equivalent(
        &codex("prefix_rule(['a', ['b', 'c']])"),
        &codex("prefix_rule(['a', 'c'])\nprefix_rule(['a', 'b'], justification = 'x')"),
    );
    assert_wider(&codex("prefix_rule(['a'], 'prompt')"), &codex("# nothing"));
    assert_wider(&codex("prefix_rule(['a'], 'prompt')"), &codex("prefix_rule(['a', 'b'], 'prompt')"));
    assert_wider(&codex("prefix_rule(['a'], 'forbidden')"), &codex("prefix_rule(['a'], 'prompt')"));
    let added = compared(&codex(""), &codex("prefix_rule(['npm', 'test'])"));
    assert_eq!(added.changes[0].witness.call.to_string(), r#"shell {"command":"npm test"}"#);
    assert_wider(&codex(""), &codex("prefix_rule(['bash', '-lc', 'a > \"b c\"'])"));
}

#[test]
fn other_starlark_is_never_run_and_a_change_to_it_is_unproven() {
    let looping = |names: &str| format!("for name in [{names}]:\n    prefix_rule([name])\n");
    decides(&codex(&looping("'a'")), SHELL, Approval, &["a"]);
    assert_verdict(&codex(&looping("'a'")), &codex(&looping("'a', 'b'")), Unproven);
    assert_verdict(&codex(&looping("'a'")), &codex(&(looping("'a'") + "prefix_rule(['c'])")), Widened);
    for computed in
        ["prefix_rule([['a'][0]])", "prefix_rule([f'a'])", "prefix_rule(['a'] + ['b'])", "if True: prefix_rule(['a'])"]
    {
        assert_verdict(&codex(""), &codex(computed), Unproven);
    }
    let redefined = "def prefix_rule(pattern, decision):\n    pass\n";
    assert_verdict(&codex(redefined), &codex(&format!("{redefined}prefix_rule(['a'], 'forbidden')")), Unproven);
}

#[test]
fn a_file_that_codex_refuses_is_dropped_with_its_cause() {
    for (line, cause) in [
        ("prefix_rule(['a'], 'deny')", "unknown decision `deny`"),
        ("prefix_rule(['a'], not_match = ['a b'])", "matches its `not_match` example"),
        ("prefix_rule(['a'], match = [['b']])", "does not match"),
        ("prefix_rule([])", "`pattern`"),
        ("prefix_rule(['a' 'b'])", "malformed"),
        ("prefix_rule(patern = ['a'])", "unknown argument"),
        ("prefix_rule(['a']", "`)` is missing"),
        ("prefix_rule([“a”])", "outside a string"),
        ("  prefix_rule(['a'])", "indented"),
        ("prefix_rule(\t['a'])", "tabs"),
        ("<<<<<<< HEAD\nprefix_rule(['a'])\n=======\n>>>>>>> other", "conflict markers"),
    ] {
        let good = "prefix_rule(['rm'], 'forbidden')\n";
        let broken = codex(&format!("{good}{line}\n"));
        let problem = broken.dropped.as_ref().unwrap_or_else(|| panic!("{line}"));
        assert!(problem.message.contains(cause) && problem.line == Some(2), "{line}: {problem}");
        assert_verdict(&codex(good), &broken, Widened);
    }
}

#[test]
fn words_are_literal_and_lint_says_so() {
    only_note(&codex("prefix_rule(['git', 'status:*'])"), "ignored-rule", "no wildcards");
    only_note(&codex("prefix_rule(['npm publish'], 'forbidden')"), "ignored-rule", "its own place");
    only_note(&codex("# why\rprefix_rule(['rm'], 'forbidden')\r"), "ignored-rule", "carriage return");
    only_note(&codex("prefix_rule([['ls', 'python3']])"), "runs-any-program", "python3 -c");
}

#[test]
fn each_new_alternative_has_its_own_witness() {
    let old = codex("prefix_rule(['git', ['status']])");
    let new = codex("prefix_rule(['git', ['status', 'push', 'reset']])");
    assert_eq!(witnesses(&old, &new), ["push", "reset"].map(|verb| format!(r#"shell {{"command":"git {verb}"}}"#)));

    let many = codex(&format!("prefix_rule(['git', {}])", "['a', 'b', 'c'], ".repeat(12)));
    assert_eq!(witnesses(&codex(""), &many).len(), 27);
    decides(&many, SHELL, Allow, &["git c b a c b a c b a c b a"]);
}
