//! A team's repository: a bare `origin`, a clone with the hook, and keys by name.

use std::collections::BTreeMap;

use crate::support::{Dir, Run};

pub const POLICY: &str = ".trustline/policies/agent.toml";
pub const FIXTURE: &str = ".trustline/fixtures/own.toml";
pub const TRUST: &str = ".trustline/trust.toml";
pub const ALLOWLIST: &str = ".trustline/allowlist";
pub const FIRST_ALLOWLIST: &str = ".trustline/allowlist.toml";

pub const NO_SHELL: &str = "[[case]]\nname = \"no shell\"\ntool = \"app.shell\"\narguments = {}\nexpect = \"deny\"\n";

/// A policy that allows the tool `app.X` for each word X.
pub fn allowing(words: &str) -> String {
    let rule = |word| format!("\n[[rule]]\nid = \"{word}\"\neffect = \"allow\"\ntools = [\"app.{word}\"]\n");
    format!("version = \"trustline.policy/v2\"\nname = \"agent\"\n{}", words.split(' ').map(rule).collect::<String>())
}

impl Dir {
    /// A clone of an empty `origin`, both made with these options of `git init`.
    pub fn empty_clone(options: &str) -> Self {
        let dir = Self::new();
        dir.beside("origin").sh(&format!("git init -q --bare {options}")).ok();
        dir.sh(&format!("git init -q {options} && git remote add origin ../origin")).ok();
        dir
    }

    /// A protected and pushed `main` that allows `a`, `b` and `c`. Its one key is alice's, under the name `test`.
    pub fn team() -> Self {
        Self::empty_clone("").protected()
    }

    pub fn protected(self) -> Self {
        self.init().commit("protect");
        self.sh("git push -q -u origin main").ok();
        self
    }

    pub fn init(&self) -> &Self {
        self.allow("a b c").write(FIXTURE, NO_SHELL).trustline(&["init", "--key", &self.key("alice")]).ok();
        self
    }

    /// Runs commands that are joined by ` && `, each split at its spaces, until one fails.
    pub fn sh(&self, commands: &str) -> Run {
        let mut runs = commands.split(" && ").map(|command| {
            let words: Vec<&str> = command.split_whitespace().collect();
            Run::of(self.command(words[0]).args(&words[1..]), b"")
        });
        let mut last = runs.next().unwrap();
        while let Some(next) = (last.status == Some(0)).then(|| runs.next()).flatten() {
            last = next;
        }
        last
    }

    /// The path of a private key, made on first use.
    pub fn key(&self, name: &str) -> String {
        let keys = self.beside("keys");
        if !keys.path.join(name).exists() {
            keys.trustline(&["key", "generate", name]).ok();
        }
        keys.path.join(name).to_str().unwrap().to_owned()
    }

    pub fn add_key(&self, name: &str, role: &str) -> &Self {
        self.trustline(&["key", "add", name, &format!("{}.pub", self.key(name)), "--role", role]).ok();
        self
    }

    pub fn allow(&self, words: &str) -> &Self {
        self.write(POLICY, allowing(words))
    }

    #[track_caller]
    pub fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        let text = self.read(file);
        assert!(text.contains(from), "no {from:?} in {text}");
        self.write(file, text.replace(from, to))
    }

    pub fn append(&self, file: &str, more: &str) -> &Self {
        self.write(file, self.read(file) + more)
    }

    /// The text of each file of the allowlist, by its path.
    pub fn allowlist(&self) -> BTreeMap<String, String> {
        let paths = self.sh(&format!("git ls-files --cached --others {ALLOWLIST}")).ok().stdout;
        paths.lines().map(|path| (path.to_owned(), self.read(path))).collect()
    }

    pub fn approve_as(&self, name: &str) -> Run {
        self.trustline(&["approve", "--yes", "--key", &self.key(name)])
    }

    /// Has alice approve the working tree, and commits it.
    #[track_caller]
    pub fn approved(&self) -> String {
        self.approve_as("alice").ok();
        self.commit("approve")
    }

    /// Commits a change to a file that is no part of the state.
    pub fn innocent(&self, name: &str) -> String {
        self.write(&format!("src/{name}"), name).commit(name)
    }

    /// Pushes the current branch.
    pub fn push(&self) -> Run {
        self.sh("git push origin HEAD")
    }

    pub fn pin(&self) -> String {
        self.trustline(&["pin", "--format", "json"]).ok().json()["pin"].as_str().unwrap().to_owned()
    }

    /// Another clone of `origin`, with no pin and no hook.
    pub fn fresh_clone(&self, name: &str, options: &str) -> Self {
        let clone = self.beside(name);
        clone.sh(&format!("git clone -q --no-local {options} ../origin .")).ok();
        clone
    }

    /// Another clone, set up as a team member's.
    pub fn colleague(&self, name: &str) -> Self {
        let clone = self.fresh_clone(name, "");
        clone.sh(&format!("git trustline pin {} && git trustline hook install", self.pin())).ok();
        clone
    }

    /// Pushes `main`, and has a fresh clone verify it from the pin: the gate accepts nothing that `verify` would not.
    #[track_caller]
    pub fn lands(&self) {
        self.sh("git push origin main && git trustline attest main && git trustline sync").ok();
        let tip = self.sh("git rev-parse main").ok().stdout;
        let auditor = self.fresh_clone(&format!("auditor-{}", tip.trim()), "");
        auditor.sh(&format!("git trustline sync && git trustline verify --pin {}", self.pin())).ok();
    }

    /// Asserts that both the hook and `check` refuse `main`, the latter for this cause, and returns the hook's run.
    #[track_caller]
    pub fn blocked(&self, cause: &str) -> Run {
        let report = self.sh("git trustline check origin/main..main --format json").exits(1).json();
        assert_eq!(report["ok"], false);
        assert!(report["findings"].as_array().unwrap().iter().any(|finding| finding["cause"] == cause), "{report:#}");
        self.sh("git push --force origin main").exits(1).says("is blocked")
    }
}
