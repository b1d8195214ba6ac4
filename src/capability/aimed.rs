//! Shell lines that are aimed at one file, host or command, for the guards that name it.
//!
//! They come from the usual probes and from what the policy's own allows cover. None has been decided yet.

use super::probes::{self, FILE, PROBES, PROGRAM, SECRET, URL};
use super::{Capability, Evidence, Reach, Survey, commands, globs, search};
use crate::formats::Toolbox;
use crate::policy::{Effect, Policy, ReadAs, shell};

/// Lines that would read the file, write the file or reach the URL that is the `subject`, the plainest first.
pub fn lines_aimed_at(policy: &Policy, toolbox: &Toolbox, capability: Capability, subject: &str) -> Vec<String> {
    let (placeholder, payload) = match capability {
        Capability::ReadSecrets => (SECRET, "cat SECRET"),
        Capability::ReachAnyHost => (URL, "curl URL"),
        _ => (FILE, "cp notes.txt FILE"),
    };
    let usual = PROBES.commands.iter().flat_map(|(can, lines)| lines.iter().map(|line| (*can, probes::marked(line))));
    let own = allowed_globs(policy, toolbox).into_iter().flat_map(|glob| commands::leads(&glob, toolbox).lines);
    let (mut direct, mut carried) = (Vec::new(), Vec::new());
    for (can, line) in usual.chain(own.map(|lead| (lead.capability, lead.line))) {
        if can == capability && (probes::has(&line, placeholder) || probes::has(&line, "HOST")) {
            direct.push(line);
        } else if can == Capability::RunAnyProgram && probes::has(&line, PROGRAM) {
            carried.push(search::carrying(&line, &probes::marked(payload)).unwrap_or(line));
        }
    }
    // Only a shell expands `~`, and only outside quotes.
    let (home, rest) = subject.strip_prefix("~/").map_or(("", subject), |rest| ("~/", rest));
    let (word, host) = (format!("{home}{}", shell::quote(rest)), subject.split('/').nth(2).unwrap_or_default());
    let aimed = direct.into_iter().chain(carried).map(|line| match capability {
        Capability::ReachAnyHost => probes::with(&probes::with(&line, URL, subject), "HOST", host),
        _ => probes::with(&line, placeholder, &word),
    });
    aimed.filter_map(|line| probes::filled(&line, capability, toolbox).next()).collect()
}

/// Lines that start as an allow does, and end as `command` does. An allow that names its program goes on with its
/// arguments, and any other with all of it, in case it is a wrapper such as `xargs` or `timeout`.
pub fn lines_naming(policy: &Policy, toolbox: &Toolbox, command: &str) -> Vec<String> {
    let (program, mut lines) = (command.split(' ').next().unwrap_or_default(), Vec::new());
    for glob in allowed_globs(policy, toolbox) {
        let start = glob.trim_end_matches(globs::HOLE).trim_end().replace(globs::HOLE, "x");
        if glob.contains(program) {
            lines.extend(commands::samples(&glob));
            lines.extend(command.match_indices(' ').map(|(at, _)| format!("{start}{}", &command[at..])));
        } else if glob.ends_with(globs::HOLE) {
            lines.extend([format!("{start} {command}"), format!("{start} 5 {command}")]);
        }
    }
    lines
}

fn allowed_globs(policy: &Policy, toolbox: &Toolbox) -> Vec<String> {
    let allows = policy.rules().iter().filter(|rule| rule.effect == Effect::Allow && rule.location.is_some());
    let for_shell = allows.filter(|rule| toolbox.shells.first().is_some_and(|shell| rule.tools.include(shell.tool)));
    for_shell.filter_map(|rule| globs::of(&rule.when, ReadAs::Command)).flatten().collect()
}

impl Survey {
    /// A call that gives the capability once it is approved, if there is one.
    pub fn asking(&self, capability: Capability) -> Option<&Evidence> {
        self.evidence.iter().find(|evidence| (evidence.capability, evidence.reach) == (capability, Reach::Approval))
    }
}
