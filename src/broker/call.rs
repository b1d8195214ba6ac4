//! The way of one tool call: registration, policy, grant, and only then credentials, the log and the server.

use serde_json::{Map, Value, json};

use crate::audit::{AuditEntry, Judged, Ruling, Treatment};
use crate::formats::registry::{Refusal, Tool};
use crate::policy::{Approval, Call, Effect};
use crate::problem::Result;
use crate::rpc::{Fault, TOOLS_CALL, ToolCall};

use super::grant::{Claim, Request};
use super::session::Session;
use super::terms::Terms;
use super::upstream::Upstream;
use super::wire::Asker;

/// The key in a refusal's `_meta` that holds the decision.
const DECISION_KEY: &str = "trustline/decision";

impl Session<'_> {
    pub fn call(&mut self, mut call: ToolCall) -> Result<()> {
        call.set_approver(None);
        let id = call.id().cloned().unwrap_or_default();
        let asker = match Asker::new(&id, TOOLS_CALL, call.parameter("_meta")) {
            Ok(asker) => asker,
            Err(error) => {
                let fault = Fault { code: Fault::INVALID_REQUEST, cause: "unsupported protocol version".to_owned() };
                let line = json!({"raw": call.into_parts().0.to_string()});
                self.record(&AuditEntry::unjudged(line, Some(fault), &self.redactor))?;
                self.client.error(&id, &error);
                return Ok(());
            }
        };

        let terms = self.terms.clone();
        let mut ruling = self.rule(&terms, &call.call, Approval::Missing);
        let mut advice = String::new();
        if ruling.effect() == Effect::Approval {
            let request = Request::new(&call.call, &terms.accepted, self.connection);
            match request.claim(&self.broker.home, &terms.accepted)? {
                Claim::Granted(operator) => {
                    call.set_approver(Some(&operator));
                    ruling = self.rule(&terms, &call.call, Approval::Given);
                }
                Claim::Absent => advice = self.hold(request, &ruling)?,
                Claim::Void(why) => advice = format!(". The grant {why}{}", self.hold(request, &ruling)?),
            }
        }
        let started = if ruling.effect() == Effect::Allow { self.start_server(&asker) } else { Ok(()) };
        if self.changed.contains(&call.call.tool) {
            ruling = Ruling::Refused(Refusal::Changed);
        }

        let params = (ruling.effect() == Effect::Allow).then(|| self.params(&call));
        let entry = AuditEntry::judged(call, &ruling, &self.redactor);
        self.record(&entry)?;
        ruling.count(&mut self.used);
        match (params, &entry.treatment) {
            (Some(params), _) => self.forward(started, asker, TOOLS_CALL, params),
            (None, Treatment::Judged(judged)) => {
                self.client.result(&asker, &refusal(judged, &ruling, &advice).to_string())
            }
            (None, _) => {}
        }
        Ok(())
    }

    fn rule<'t>(&self, terms: &'t Terms, call: &Call, approval: Approval) -> Ruling<'t> {
        if self.changed.contains(&call.tool) {
            return Ruling::Refused(Refusal::Changed);
        }
        Ruling::on(call, Some(&terms.server), &terms.document.policy, &self.broker.directories, &self.used, approval)
    }

    /// Lists the call as waiting, and says how to get it through.
    fn hold(&mut self, request: Request, ruling: &Ruling<'_>) -> Result<String> {
        let id = request.id();
        self.waiting.add(request, ruling.decision().map(|decision| decision.rule_ids()).unwrap_or_default())?;
        Ok(format!(". Ask a person to run `git trustline grant {id}`, then make the very same call again"))
    }

    /// The judged name and arguments, written anew: the server never sees the client's own bytes.
    fn params(&self, call: &ToolCall) -> Value {
        let is_stateless = self.upstream.as_ref().is_some_and(Upstream::is_stateless);
        let copied: &[&str] = if is_stateless { &["name", "requestState", "inputResponses"] } else { &["name"] };
        let copied = copied.iter().filter_map(|key| Some(((*key).to_owned(), call.parameter(key)?.clone())));
        let mut params: Map<_, _> = copied.collect();
        params.insert("arguments".to_owned(), call.call.arguments.clone().into());
        if !is_stateless && self.terms.server.tool(&call.call.tool).is_some_and(Tool::requires_task) {
            params.insert("task".to_owned(), json!({}));
        }
        params.into()
    }
}

/// The result of a call that is not allowed. It is no JSON-RPC error, since many clients keep those from the model.
fn refusal(judged: &Judged, ruling: &Ruling<'_>, advice: &str) -> Value {
    let why = match ruling {
        Ruling::Refused(refusal) => refusal.to_string(),
        Ruling::Decided(_) if judged.effect == Effect::DefaultDeny => "no rule allows this call".to_owned(),
        Ruling::Decided(_) if judged.rule_ids.is_empty() => judged.reason_codes.join(", "),
        Ruling::Decided(_) => format!("by `{}` ({})", judged.rule_ids.join("`, `"), judged.reason_codes.join(", ")),
    };
    let text = format!("{}: {why}{advice}", judged.error().1);
    json!({"content": [{"type": "text", "text": text}], "isError": true, "_meta": {DECISION_KEY: judged.to_value()}})
}
