//! What became of one message: the unit of the audit chain and of every report on it.

use serde_json::Value;

use crate::canonical::Number;
use crate::formats::registry::{Refusal, Server};
use crate::policy::{Approval, Call, Decision, Directories, Effect, Policy, Usage, decide};
use crate::redact::{Redacted, Redactor};
use crate::rpc::{Fault, ToolCall};

/// The answer to a call.
#[derive(Clone, Debug)]
pub enum Ruling<'p> {
    /// The registry denied it, and the policy was not asked.
    Refused(Refusal),
    Decided(Decision<'p>),
}

impl<'p> Ruling<'p> {
    /// Asks the server's registry, if there is one, and then the policy. Simulations and the broker both do just this.
    pub fn on(
        call: &Call,
        server: Option<&Server>,
        policy: &'p Policy,
        at: &Directories,
        used: &Usage,
        approval: Approval,
    ) -> Self {
        let others = match server.map_or(Ok(Vec::new()), |server| server.other_readings(call)) {
            Ok(others) => others,
            Err(refusal) => return Self::Refused(refusal),
        };
        let decided = |call| decide(policy, call, at, used, approval);
        let stricter = |one: Decision<'p>, other: Decision<'p>| {
            if other.effect.level() < one.effect.level() { other } else { one }
        };
        Self::Decided(others.iter().map(decided).fold(decided(call), stricter))
    }

    pub fn effect(&self) -> Effect {
        self.decision().map_or(Effect::Deny, |decision| decision.effect)
    }

    /// The policy's decision, if it was asked.
    pub fn decision(&self) -> Option<&Decision<'p>> {
        match self {
            Self::Refused(_) => None,
            Self::Decided(decision) => Some(decision),
        }
    }

    /// Sorted and distinct.
    pub fn reason_codes(&self) -> Vec<&'static str> {
        match self {
            Self::Refused(refusal) => vec![refusal.code()],
            Self::Decided(decision) => decision.reason_codes(),
        }
    }

    /// Counts the call against its quotas if it was allowed.
    pub fn count(&self, used: &mut Usage) {
        if let Some(decision) = self.decision() {
            used.record(decision);
        }
    }
}

/// A ruling as it is recorded: v1's decision object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judged {
    pub effect: Effect,
    /// The full name, redacted.
    pub tool: String,
    pub reason_codes: Vec<&'static str>,
    pub rule_ids: Vec<String>,
    pub quota_before: u64,
    pub quota_after: u64,
}

/// How a message was treated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Treatment {
    Judged(Judged),
    /// Valid traffic that is no tool call.
    Passthrough,
    Invalid(Fault),
}

/// A message, without its secrets, and how it was treated.
#[derive(Clone, Debug)]
pub struct AuditEntry {
    pub request: Redacted,
    pub treatment: Treatment,
}

impl AuditEntry {
    /// The entry of a call.
    pub fn judged(call: ToolCall, ruling: &Ruling<'_>, redactor: &Redactor) -> Self {
        let name = |message: &Value| message["params"]["name"].as_str().map_or(0, str::len);
        let (message, mut tool) = call.into_parts();
        tool.truncate(tool.len().saturating_sub(name(&message)));
        let decision = ruling.decision();
        let mut rule_ids = decision.map(Decision::rule_ids).unwrap_or_default();
        let request = redactor.rules(&mut rule_ids).message(spelled(message));
        tool.push_str(request.value()["params"]["name"].as_str().unwrap_or_default());
        let judged = Judged {
            effect: ruling.effect(),
            tool,
            reason_codes: ruling.reason_codes(),
            rule_ids,
            quota_before: decision.map_or(0, |decision| decision.quota_before),
            quota_after: decision.map_or(0, |decision| decision.quota_after),
        };
        Self { request, treatment: Treatment::Judged(judged) }
    }

    /// The entry of a message that no policy judges: with a fault, an invalid one.
    pub fn unjudged(message: Value, fault: Option<Fault>, redactor: &Redactor) -> Self {
        Self {
            request: redactor.message(spelled(message)),
            treatment: fault.map_or(Treatment::Passthrough, Treatment::Invalid),
        }
    }

    /// A decision, `passthrough` or `protocol-error`.
    pub fn effect(&self) -> &'static str {
        match &self.treatment {
            Treatment::Judged(judged) => judged.effect.name(),
            Treatment::Passthrough => "passthrough",
            Treatment::Invalid(_) => "protocol-error",
        }
    }
}

/// `message` with each number that some JSON reader would round as text, so that the audit keeps its digits.
fn spelled(mut message: Value) -> Value {
    fn spell(value: &mut Value) {
        match value {
            Value::Number(number) if !is_portable(number) => *value = number.as_str().into(),
            Value::Array(items) => items.iter_mut().for_each(spell),
            Value::Object(members) => members.values_mut().for_each(spell),
            _ => {}
        }
    }
    spell(&mut message);
    message
}

fn is_portable(number: &serde_json::Number) -> bool {
    let is_integer = || !number.as_str().contains(['.', 'e', 'E']);
    Number::new(number).and_then(Number::exact).is_some_and(|exact| exact.abs() <= 2_f64.powi(53) || !is_integer())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::canonical;

    #[test]
    fn an_entry_keeps_the_digits_of_its_numbers() {
        let message = canonical::parse(br#"{"id":9007199254740993,"params":{"n":[1e21,7]}}"#).unwrap();
        let entry = AuditEntry::unjudged(message, None, &Redactor::default());
        assert_eq!(
            canonical::to_string(entry.request.value()),
            r#"{"id":"9007199254740993","params":{"n":[1e+21,7]}}"#
        );
    }
}
