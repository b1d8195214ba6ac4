//! Makes the smallest edit that meets each failing guard.
//!
//! Say a guard wants `helm upgrade *` blocked. An allow for just that is removed. One for `helm *` stays, and gets a rule
//! beside it that asks before `helm upgrade`. Only where the file cannot say that does the wider allow go.

use super::aims;
use super::draft::{EditedFiles, Version};
use super::limits::{Limit, SPELLINGS};
use super::{Action, Step};
use crate::capability::{Reach, Source};
use crate::compare::compare_policies;
use crate::fixtures::{AgentGuard, Breach, Contexts, Judged, Status, Target};
use crate::formats::edit::Edit;
use crate::formats::{self, Toolbox, Vendor};
use crate::policy::{Approval, Call, Context, Directories, Level, Policy, Rule, Usage, decide};
use crate::review::Documents;

/// Edits the draft for each guard that fails and is not accepted. It gives what the guards found before that.
pub fn meet<'g>(draft: &mut EditedFiles<'_>, guards: &[&'g AgentGuard], agents: &[&'static Vendor]) -> Vec<Judged<'g>> {
    if guards.is_empty() {
        return Vec::new();
    }
    let judged = contexts(&draft.documents).judge(guards, agents);
    let mut failing = Vec::from_iter(judged.iter().filter(|it| it.outcome().status == Status::Failed));
    // A deny meets a guard that only wants the same calls blocked, too.
    failing.sort_by_key(|it| it.breach.as_ref().map(|breach| breach.at_most));
    for Judged { guard, context, .. } in failing {
        // Each edit removes an allow, or adds one of a few limits which was not there. So this ends.
        while let Some(breach) = breach(&draft.documents, guard, context) {
            let mender = Mender { guard, context, breach: &breach };
            let Some((version, step)) = mender.best_edit(draft) else { break };
            draft.accept(version, [step]);
        }
    }
    judged
}

fn breach<'g>(documents: &Documents, guard: &'g AgentGuard, context: &Context) -> Option<Breach<'g>> {
    contexts(documents).breach(guard, context)
}

fn contexts(documents: &Documents) -> Contexts<'_> {
    Contexts::new(documents.values().map(AsRef::as_ref))
}

/// Looks for an edit against one breach.
struct Mender<'a> {
    guard: &'a AgentGuard,
    context: &'a Context,
    breach: &'a Breach<'a>,
}

type Proposal = (Version, Step);

impl Mender<'_> {
    fn best_edit(&self, draft: &mut EditedFiles<'_>) -> Option<Proposal> {
        let Breach { target, source, reach, is_doubt, .. } = self.breach;
        let toolbox: &Toolbox = formats::vendor(self.context.agent).ok().filter(|_| !is_doubt)?.toolbox();
        let grant = source.as_ref().filter(|_| *reach > Reach::Approval);
        let allow = grant.filter(|source| source.is_written);
        // A capability has more commands than could be listed, so an allow that gives it cannot stay.
        let takes_limit = allow.is_none() || !matches!(target, Target::Capability(_));
        let limit = takes_limit.then(|| self.limit(draft, &aims::exact(target, toolbox))).flatten();
        let is_needless = |allow: &&Source| limit.as_ref().is_none_or(|(it, _)| self.overrides(draft, it, allow));
        let withdrawal = allow.filter(is_needless).and_then(|allow| self.withdrawal(draft, allow));
        // A hook or a server is no rule, and is not ours to take away. A mode goes only if nothing else will do.
        let mode = grant.filter(|source| !source.is_written && self.breach.witness.is_some());
        (withdrawal.or(limit))
            .or_else(|| self.limit(draft, &aims::broad(self.breach, toolbox, self.allows_any_program(draft, toolbox))))
            .or_else(|| self.withdrawal(draft, mode?).filter(|(version, _)| self.is_stopped(&draft.with(version))))
    }

    /// Removes the allow. Where the vendor's default would then allow the same, it turns it into a limit.
    fn withdrawal(&self, draft: &EditedFiles<'_>, allow: &Source) -> Option<Proposal> {
        let at = allow.location.as_ref()?;
        let step = |action| Step { action, message: format!("`{}` breaks the guard `{}`", allow.id, self.guard.name) };
        let removed = draft.try_edits(&at.path, &[Edit::Remove(at.span)]).map(|it| (it, step(Action::Removed)));
        if removed.as_ref().is_some_and(|(version, _)| self.is_stopped(&draft.with(version))) {
            return removed;
        }
        let effect = if self.breach.at_most == Level::Denied { "deny" } else { "ask" };
        let turned = draft.try_edits_if(&at.path, &[Edit::Decide(at.span, effect)], |files| self.is_stopped(files));
        turned.map(|version| (version, step(Action::Repaired))).or(removed)
    }

    /// The first of `limits` that some file of the context can take, and that stops the witness. Asking comes first.
    fn limit(&self, draft: &mut EditedFiles<'_>, limits: &[Limit]) -> Option<Proposal> {
        let files = self.files_for_limits(draft);
        let levels = [Level::Approval, Level::Denied].into_iter().filter(|level| *level <= self.breach.at_most);
        let mut ways = limits.iter().flat_map(|limit| levels.clone().map(move |level| (limit, level)));
        ways.find_map(|(limit, level)| {
            let additions = |(path, format): &(String, &str)| {
                let (additions, path) = (SPELLINGS[*format].additions(limit, level), path.clone());
                additions.into_iter().map(move |addition| (path.clone(), Edit::Add(addition)))
            };
            let mut edits = files.iter().flat_map(additions);
            let version =
                edits.find_map(|(path, edit)| draft.try_edits_if(&path, &[edit], |it| self.is_stopped(it)))?;
            let kind = if level == Level::Denied { "denies" } else { "asks before" };
            let message = format!("a rule that {kind} `{}`, for the guard `{}`", limit.1, self.guard.name);
            Some((version, Step { action: Action::Added, message }))
        })
    }

    /// The context's files that can hold a limit, with their formats: first the one at fault, and last any new ones.
    fn files_for_limits(&self, draft: &mut EditedFiles<'_>) -> Vec<(String, &'static str)> {
        let loaded =
            |stack: formats::Stack<'_>| Vec::from_iter(stack.files.iter().map(|it| (it.path.clone(), it.format.name)));
        let mut files = contexts(&draft.documents).stack(self.context).map(loaded).unwrap_or_default();
        files.retain(|(_, format)| SPELLINGS.contains_key(*format));
        let at_fault = self.breach.source.as_ref().and_then(|source| source.location.as_ref());
        files.sort_by_key(|(path, _)| at_fault.is_none_or(|at| *at.path != **path));
        for (format, spelling) in SPELLINGS.iter().filter(|(_, spelling)| spelling.agent == self.context.agent) {
            let Some(path) = spelling.new.as_ref().map(|name| format!("{}{name}", self.context.project)) else {
                continue;
            };
            if files.iter().all(|(_, own)| own != format) && draft.open(&path, &spelling.empty) {
                files.push((path, format));
            }
        }
        files
    }

    fn policy(&self, documents: &Documents) -> Option<Policy> {
        Some(contexts(documents).stack(self.context)?.combine().policy)
    }

    fn allows_any_program(&self, draft: &EditedFiles<'_>, toolbox: &Toolbox) -> bool {
        let call = toolbox.shells.first().map(|shell| shell.call("any-program"));
        call.and_then(|call| self.level(&draft.documents, &call)) == Some(Level::Allowed)
    }

    fn is_stopped(&self, documents: &Documents) -> bool {
        match &self.breach.witness {
            Some(call) => self.level(documents, call).is_some_and(|level| level <= self.breach.at_most),
            // What could not be proved may be plain once a rule says it in the guard's own words.
            None => breach(documents, self.guard, self.context)
                .is_none_or(|now| now.is_doubt || !std::ptr::eq(now.target, self.breach.target)),
        }
    }

    fn level(&self, documents: &Documents, call: &Call) -> Option<Level> {
        let policy = self.policy(documents)?;
        Some(decide(&policy, call, &Directories::default(), &Usage::default(), Approval::Missing).effect.level())
    }

    /// Whether no call is found that the allow still decides beside the new limit. It was then only for what is guarded.
    fn overrides(&self, draft: &EditedFiles<'_>, limited: &Version, allow: &Source) -> bool {
        let path = |location: &Option<crate::location::Location>| location.as_ref().map(|at| at.path.clone());
        let is_the_allow = |rule: &Rule| {
            rule.effect.level() == Level::Allowed
                && rule.id == allow.id
                && path(&rule.location) == path(&allow.location)
        };
        self.policy(&draft.with(limited)).is_some_and(|policy| {
            // Other allows would hide what this one does.
            let alone = policy.keeping(|rule| is_the_allow(rule) || rule.effect.level() < Level::Allowed);
            let found = compare_policies(&alone.keeping(|rule| !is_the_allow(rule)), &alone, &|_, _| false);
            found.changes.is_empty()
        })
    }
}
