//! `explain`.

use git_trustline::internals::starter;

use crate::support::Dir;

fn project() -> Dir {
    let repo = Dir::repository();
    repo.write(starter::POLICY_PATH, starter::POLICY);
    repo
}

#[test]
fn every_decision_exits_0_and_names_its_cause() {
    let repo = project();
    for (arguments, effect, cause) in [
        (
            &["fs.read_file", r#"{"path":"src/a.rs"}"#][..],
            "allow",
            "allowed by `read-project` (.trustline/policies/agent.toml:",
        ),
        (&["fs.read_file", r#"{"path":".env"}"#], "deny", "denied by `no-secrets`"),
        (&["fs.read_file", r#"{"path":"/srv/a"}"#], "default-deny", "is for this tool, but not for these arguments"),
        (&["fs.read_file", r#"{"path":"/srv/a"}"#, "--root", "/srv"], "allow", "`read-project`"),
        (&["fs.read_fil"], "default-deny", "the nearest is `*.read_file`"),
        (&["shell.run", r#"{"command":"make"}"#], "approval", "`ask-before-other-commands`"),
        (&["shell.run", r#"{"command":"make"}"#, "--approved"], "allow", "approved under `ask-before-other-commands`"),
        (&["shell.run", r#"{"command":"ls > x"}"#], "approval", "redirects to a file"),
        (&["web.fetch", r#"{"url":"https://docs.rs"}"#, "--after", "199"], "allow", "counts as call 200 of 200"),
        (&["web.fetch", r#"{"url":"https://docs.rs"}"#, "--after", "200"], "deny", "quota `fetches`"),
    ] {
        let text = repo.trustline(&[&["explain"], arguments].concat()).ok().says(cause);
        assert!(text.stdout.starts_with(&format!("{effect}  ")), "{}", text.stdout);
        assert_eq!(
            repo.trustline(&[&["explain", "--format", "json"], arguments].concat()).ok().json()["effect"],
            effect
        );
    }
}

#[test]
fn the_policy_is_the_one_with_a_rule_for_the_tool() {
    let repo = project();
    let other = "version = 'trustline.policy/v2'\nname = 'mail'\nrule = [{ id = 'r', effect = 'allow', tools = ['mail.send'] }]";
    repo.write(".trustline/policies/mail.toml", other);
    repo.trustline(&["explain", "mail.send"]).ok().says("mail.toml:3");
    repo.trustline(&["explain", "unknown"]).exits(2).says("several policies").says("--policy");
    let elsewhere = repo.beside("elsewhere");
    elsewhere.trustline(&["explain", "mail.send"]).exits(2).says("--policy");
    elsewhere.write("p", other).trustline(&["explain", "--policy", "p", "mail.send"]).ok().says("allow");
}

#[test]
fn bad_input_exits_2_and_a_secret_is_not_repeated() {
    let repo = project();
    repo.trustline(&["explain", "t", "[]"]).exits(2).says("not a JSON object");
    repo.trustline(&["explain", "t", r#"{"a":1,"a":2}"#]).exits(2).says("duplicate key");
    repo.trustline(&["explain", "--policy", "missing.toml", "t"]).exits(2).says("missing.toml");
    repo.trustline(&["explain", "t", r#"{"password":"abc"}"#]).ok().says(r#"{"password":"[REDACTED]"}"#);
}
