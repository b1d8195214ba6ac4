//! Judges recorded messages in order, as one connection would.

use std::borrow::Cow;

use crate::audit::{AuditEntry, Opening, Ruling};
use crate::formats::registry::{Refusal, Registry};
use crate::policy::{Approval, Call, Decision, Directories, Policy, Usage, decide};
use crate::redact::Redactor;
use crate::rpc::{Message, ToolCall};

use super::transcript::Step;

/// One run of a transcript through a policy. Quota counts last as long as it does.
pub struct Replay<'a> {
    policy: &'a Policy,
    registry: Option<&'a Registry>,
    directories: Cow<'a, Directories>,
    redactor: Redactor,
    used: Usage,
}

impl<'a> Replay<'a> {
    pub fn new(policy: &'a Policy, directories: &'a Directories) -> Self {
        Self {
            policy,
            registry: None,
            directories: Cow::Borrowed(directories),
            redactor: Redactor::new(&policy.redact_keys),
            used: Usage::default(),
        }
    }

    /// Holds calls to a registered server to its pinned tools, as the broker does.
    #[must_use]
    pub fn under(self, registry: &'a Registry) -> Self {
        Self { registry: Some(registry), ..self }
    }

    /// Judges the next message and records it.
    pub fn step(&mut self, step: Step<'_>) -> AuditEntry {
        if let Some(opening) = &step.opening {
            self.resume(opening);
        }
        let call = match step.message {
            Message::Call(call) => call,
            Message::Other(message) => return AuditEntry::unjudged(message, None, &self.redactor),
            Message::Invalid(message, fault) => return AuditEntry::unjudged(message, Some(fault), &self.redactor),
        };
        let server = step.server.and_then(|name| self.registry?.server(name));
        let ruling = if step.tool_changed {
            Ruling::Refused(Refusal::Changed)
        } else {
            Ruling::on(&call.call, server, self.policy, &self.directories, &self.used, call.claimed_approval())
        };
        ruling.count(&mut self.used);
        AuditEntry::judged(call, &ruling, &self.redactor)
    }

    /// Takes up a broker's counts, and its directories unless others were asked for.
    fn resume(&mut self, opening: &Opening) {
        self.used = opening.usage(self.policy);
        if *self.directories == Directories::default()
            && let Ok(directories) = Directories::new(&opening.root, &opening.home)
        {
            self.directories = Cow::Owned(directories);
        }
    }

    /// Decides the next call without recording it.
    pub fn decide(&mut self, call: &ToolCall) -> Decision<'a> {
        let decision = self.peek(&call.call, call.claimed_approval());
        self.used.record(&decision);
        decision
    }

    /// Leaves the counts as `times` of this call would, without making each.
    pub fn repeat(&mut self, call: &ToolCall, times: u64) {
        let first = self.peek(&call.call, call.claimed_approval());
        let limits = self.policy.quotas().iter().filter(|quota| quota.tools.include(&call.call.tool));
        self.used.record_times(&first, limits.map(|quota| quota.limit).fold(times, u64::min));
    }

    fn peek(&self, call: &Call, approval: Approval) -> Decision<'a> {
        decide(self.policy, call, &self.directories, &self.used, approval)
    }
}
