//! The attack packs of the starter policy, when other policies come to meet them.

use crate::support::Dir;
use crate::team::POLICY;

const SECOND: &str = ".trustline/policies/second.toml";

fn started() -> Dir {
    let dir = Dir::repository();
    dir.trustline(&["init", "--key", &dir.key("alice")]).ok();
    dir.commit("protect");
    dir
}

fn one_rule(keys: &str) -> String {
    format!("version = 'trustline.policy/v2'\nname = 'other'\n[[rule]]\nid = 'r'\n{keys}\n")
}

#[test]
fn a_sane_policy_is_safe_beside_the_starter_and_in_its_place() {
    let manual = include_str!("../../docs/policies.md");
    let example = manual.split("```toml file=agent.toml").nth(1).unwrap().split("```").next().unwrap();
    let dir = started();
    let starter = dir.read(POLICY);
    for policy in [
        example.to_owned(),
        one_rule("effect = 'allow'\ntools = ['github.get_*', 'git.git_checkout']"),
        one_rule("effect = 'allow'\ntools = ['web.fetch']\nwhen.url.host = ['*.org', 'docs.rs', 'example.com']"),
        one_rule("effect = 'approval'\ntools = ['*']"),
        starter.replace("coding-agent", "renamed"),
    ] {
        dir.write(POLICY, &starter).write(SECOND, &policy).approve_as("alice").ok();
        dir.sh("git checkout .trustline").ok();
        std::fs::remove_file(dir.path.join(POLICY)).unwrap();
        dir.approve_as("alice").ok();
        dir.sh("git checkout .trustline").ok();
    }
}

#[test]
fn a_policy_that_lets_an_attack_through_is_named() {
    let dir = started();
    for (tool, attack) in [("files.read_*", "SSH keys"), ("fetch.fetch", "loopback"), ("bash.*", "never runs approve")]
    {
        dir.write(SECOND, one_rule(&format!("effect = 'allow'\ntools = ['{tool}']")));
        dir.approve_as("alice").exits(1).says(attack).says(&format!("({SECOND})"));
    }
}

#[test]
fn a_new_name_sheds_the_starters_own_expectations_only_with_approval() {
    let dir = started();
    dir.edit(POLICY, "coding-agent", "renamed").sh("git trustline diff --exit-code").exits(1).says("is dropped");
}

#[test]
fn init_lists_what_gets_through_by_policy() {
    let open = |dir: &Dir, options: &str| {
        dir.write(POLICY, one_rule("effect = 'allow'\ntools = ['fs.read_file']"));
        dir.write(SECOND, one_rule("effect = 'allow'\ntools = ['web.fetch']"));
        dir.sh(&format!("git trustline init {options}")).ok()
    };
    open(&Dir::repository(), "").says(&format!("\n  {SECOND}\n    never reaches a link-local"));
    let dir = Dir::repository();
    let report = open(&dir, "--format json").json();
    assert_eq!(report["pin"], dir.pin());
    assert!(report["accepted"][POLICY][0].as_str().unwrap().contains("fs.read_file"), "{report:#}");
}
