//! The client's side of a connection, and what the two generations of MCP spell differently.
//!
//! Up to 2025-11-25 a connection opens with `initialize`. From 2026-07-28 there is no handshake, and each
//! request carries its version. The broker speaks either to each side, whatever the other side speaks.

use std::io::Write;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::canonical;
use crate::formats::registry::Server;

use super::threads::lock;

/// Oldest first.
pub(super) const HANDSHAKE_VERSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
pub(super) const STATELESS_VERSION: &str = "2026-07-28";

pub(super) const INTERNAL_ERROR: i32 = -32603;
pub(super) const NOT_ADMITTED: i32 = -32003;
const UNSUPPORTED_VERSION: i32 = -32022;

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

/// Writes whole messages to the client, from any thread.
#[derive(Clone)]
pub(super) struct Client(Arc<Mutex<dyn Write + Send>>);

/// Who is waiting for an answer, and how to word it.
#[derive(Clone, Debug)]
pub(super) struct Asker {
    pub id: Value,
    pub progress_token: Option<Value>,
    pub stateless: bool,
    /// Whether a stateless result has to say how long it may be cached.
    cacheable: bool,
    /// The one thing that a server may ask of the client. Roots and sampling would go round the policy.
    elicitation: Option<Value>,
}

impl Asker {
    /// Or the error for a version that the broker does not speak.
    pub fn new(id: &Value, method: &str, meta: Option<&Value>) -> Result<Self, Value> {
        let meta = meta.unwrap_or(&Value::Null);
        let stateless = meta[VERSION_KEY] == STATELESS_VERSION;
        if let Some(requested) =
            meta.get(VERSION_KEY).filter(|v| !stateless && !HANDSHAKE_VERSIONS.iter().any(|h| *v == h))
        {
            let data = json!({"supported": [STATELESS_VERSION], "requested": requested});
            return Err(json!({"code": UNSUPPORTED_VERSION, "message": "unsupported protocol version", "data": data}));
        }
        Ok(Self {
            id: id.clone(),
            progress_token: meta.get("progressToken").cloned(),
            stateless: stateless || method == "server/discover",
            cacheable: method.ends_with("/list") || matches!(method, "server/discover" | "resources/read"),
            elicitation: meta[CAPABILITIES_KEY].get("elicitation").cloned(),
        })
    }
}

impl Client {
    pub fn new(output: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(output)))
    }

    pub fn send(&self, message: &Outgoing) {
        // A client that has gone is noticed where its requests are read.
        let _ = message.write_to(&mut *lock(&self.0));
    }

    pub fn result(&self, asker: &Asker, mut result: Value) {
        if !asker.stateless && result.get("resultType").is_some_and(|kind| kind != "complete") {
            return self.fail(
                &asker.id,
                INTERNAL_ERROR,
                "the server needs input that this client's protocol cannot give",
            );
        }
        if let Some(fields) = result.as_object_mut().filter(|_| asker.stateless) {
            fields.entry("resultType").or_insert("complete".into());
            if asker.cacheable {
                // The next commit may change the answer.
                fields.extend([("ttlMs".to_owned(), 0.into()), ("cacheScope".to_owned(), "private".into())]);
            }
        }
        self.send(&Outgoing::result(&asker.id, &result));
    }

    pub fn error(&self, id: &Value, error: &Value) {
        self.send(&Outgoing::error(id, error));
    }

    pub fn fail(&self, id: &Value, code: i32, message: &str) {
        self.error(id, &json!({"code": code, "message": message}));
    }
}

/// A JSON-RPC message as it is sent.
pub(super) struct Outgoing(String);

impl Outgoing {
    /// `body` is `params`, `result` or `error`, with its value.
    fn new(id: Option<&Value>, method: Option<&str>, (body, value): (&str, &Value)) -> Self {
        let mut line = String::with_capacity(4096);
        line.push_str(r#"{"jsonrpc":"2.0""#);
        if let Some(id) = id {
            line.push_str(r#","id":"#);
            canonical::write_unchanged(&mut line, id);
        }
        if let Some(method) = method {
            line.push_str(r#","method":"#);
            canonical::write_str(&mut line, method);
        }
        line.extend([",\"", body, "\":"]);
        canonical::write_unchanged(&mut line, value);
        Self(line + "}\n")
    }

    pub fn request(id: u64, method: &str, params: &Value) -> Self {
        Self::new(Some(&id.into()), Some(method), ("params", params))
    }

    pub fn notification(method: &str, params: &Value) -> Self {
        Self::new(None, Some(method), ("params", params))
    }

    pub fn result(id: &Value, result: &Value) -> Self {
        Self::new(Some(id), None, ("result", result))
    }

    pub fn error(id: &Value, error: &Value) -> Self {
        Self::new(Some(id), None, ("error", error))
    }

    /// In one write, so that the reader wakes once.
    pub fn write_to(&self, output: &mut (impl Write + ?Sized)) -> std::io::Result<()> {
        output.write_all(self.0.as_bytes()).and_then(|()| output.flush())
    }
}

pub(super) fn identity() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

/// The `_meta` of a request to a server that has no handshake.
pub(super) fn stateless_meta(asker: Option<&Asker>) -> Value {
    let elicitation = asker.and_then(|asker| asker.elicitation.as_ref());
    let capabilities = elicitation.map_or_else(|| json!({}), |modes| json!({"elicitation": modes}));
    json!({VERSION_KEY: STATELESS_VERSION, CAPABILITIES_KEY: capabilities, "io.modelcontextprotocol/clientInfo": identity()})
}

/// The result of `initialize`, with the client's `params`, or else of `server/discover`.
pub(super) fn introduction(server: &Server, params: Option<&Value>) -> Value {
    let mut result = json!({"capabilities": {"tools": {"listChanged": params.is_some()}}});
    for (prefix, capability) in [("resources/", "resources"), ("prompts/", "prompts"), ("completion/", "completions")] {
        if server.methods.iter().any(|method| method.starts_with(prefix)) {
            result["capabilities"][capability] = json!({});
        }
    }
    if let Some(instructions) = &server.instructions {
        result["instructions"] = json!(instructions);
    }
    if let Some(params) = params {
        let [.., newest] = HANDSHAKE_VERSIONS;
        let asked = HANDSHAKE_VERSIONS.into_iter().find(|version| params["protocolVersion"] == *version);
        (result["protocolVersion"], result["serverInfo"]) = (asked.unwrap_or(newest).into(), identity());
    } else {
        result["supportedVersions"] = json!([STATELESS_VERSION]);
        result["_meta"] = json!({"io.modelcontextprotocol/serverInfo": identity()});
    }
    result
}
