//! `fix`, on what `lint` finds.

use crate::support::Dir;

const SETTINGS: &str = ".claude/settings.json";

/// Fixes a committed file, and checks all that holds of any fix.
#[track_caller]
pub fn fixed(path: &str, before: &str) -> String {
    let dir = Dir::repository();
    dir.write(path, before).commit("rules");
    dir.trustline(&["fix", "--dry-run"]).ok();
    assert_eq!(dir.read(path), before);
    dir.trustline(&["fix"]).ok();
    let after = dir.read(path);
    dir.trustline(&["diff", "--exit-code", "HEAD"]).ok();
    assert_eq!(dir.trustline(&["fix", "--format", "json"]).ok().json()["files"], serde_json::json!([]));
    assert!(!dir.trustline(&["lint"]).stdout.contains("redundant"), "{after}");
    after
}

const UNTIDY: &str = r#"{
    "permissions": {
        "allow": [
            "Bash(npm run:*)",
            "Bash(npm run build)",

            "Write(src/**)",
            "Bash(rm -rf build)",
            "Bash(make)",
            "Bash(npm run:*)"
        ],
        "deny": ["Write(secrets/**)", "Bash(rm:*)"]
    },
    "model": "opus"
}
"#;

const TIDY: &str = r#"{
    "permissions": {
        "allow": [
            "Bash(npm run:*)",

            "Bash(make)"
        ],
        "deny": ["Edit(secrets/**)", "Bash(rm:*)"]
    },
    "model": "opus"
}
"#;

#[test]
fn duplicate_dead_and_covered_rules_go_and_a_dead_deny_is_repaired() {
    assert_eq!(fixed(SETTINGS, UNTIDY), TIDY);
}

#[test]
fn a_file_keeps_its_mark_and_each_line_its_own_end() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n").replacen("\r\n", "\n", 1).trim_end());
    assert_eq!(fixed(SETTINGS, &saved(UNTIDY)), saved(TIDY));
}

#[test]
fn a_deny_that_cannot_be_dropped_gets_what_was_meant_beside_it() {
    let after = fixed(SETTINGS, r#"{"permissions": {"deny": ["Read(**/*.{pem,key})"]}}"#);
    assert_eq!(after, r#"{"permissions": {"deny": ["Read(**/*.{pem,key})", "Read(**/*.pem)", "Read(**/*.key)"]}}"#);
}

#[test]
fn an_overridden_deny_moves_and_comments_stay() {
    let file =
        |rules: &str| format!("{{\n  // Ours.\n  \"permission\": {{\n    \"bash\": {{\n{rules}    }}\n  }}\n}}\n");
    let before = file("      \"rm *\": \"deny\",\n      \"*\": \"allow\", // trusted\n      \"ls *\": \"allow\"\n");
    let after = file("      \"*\": \"allow\", // trusted\n      \"rm *\": \"deny\"\n");
    assert_eq!(fixed("opencode.jsonc", &before), after);
}

#[test]
fn statements_go_whole() {
    let before =
        "# Git\nprefix_rule(pattern=[\"git\", \"log\"])\n\nprefix_rule(\n    pattern=[\"git\", \"log\", \"-1\"],\n)\n";
    assert_eq!(fixed(".codex/rules/a.rules", before), "# Git\nprefix_rule(pattern=[\"git\", \"log\"])\n");
    let after = fixed(".codex/rules/a.rules", "prefix_rule(pattern=['git push'], decision='forbidden')\n");
    assert!(after.contains("prefix_rule(pattern=[\"git\", \"push\"], decision='forbidden')\n"), "{after}");
}

#[test]
fn what_cannot_be_fixed_is_listed_and_left_alone() {
    let dir = Dir::repository();
    let refused = r#"{"permissions": {"allow": ["Bash(ls)", "Bash(ls)",]}}"#;
    let open = r#"{"permissions": {"allow": ["Bash(python:*)"], "deny": ["rm -rf"]}}"#;
    dir.write(".claude/settings.local.json", refused).write(SETTINGS, open);
    dir.trustline(&["fix"]).ok().says("refuses the whole file").says("run any program").says("`rm -rf` does nothing");
    assert_eq!([dir.read(".claude/settings.local.json"), dir.read(SETTINGS)], [refused, open]);
}

#[test]
fn it_shows_its_diff_without_secrets() {
    let (dir, token) = (Dir::repository(), format!("ghp_{}", "a1B2c3D4e5F6".repeat(3)));
    dir.write(SETTINGS, format!(r#"{{"permissions": {{"allow": ["Bash(gh *)", "Bash(gh api -H {token})"]}}}}"#));
    for format in ["text", "json"] {
        let run =
            dir.trustline(&["fix", "--dry-run", "--format", format]).ok().says("@@ -1,1 +1,1 @@").says("REDACTED");
        assert!(!run.stdout.contains(&token));
    }
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt as _;
    let dir = Dir::repository();
    let file = dir.write(SETTINGS, UNTIDY).path.join(SETTINGS);
    std::fs::set_permissions(&file, std::fs::Permissions::from_mode(0o400)).unwrap();
    dir.trustline(&["fix"]).exits(2).says("read-only");
    std::fs::set_permissions(&file, std::fs::Permissions::from_mode(0o600)).unwrap();
    dir.trustline(&["fix"]).ok().says("8 rules → 4");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
