//! JSON-RPC messages, read so strictly that no server can take one for something else.

use serde_json::{Map, Value, json};

use crate::canonical;
use crate::policy::{Approval, Call};

use super::lines::{Line, MAX_LINE_BYTES};

/// The method that policies judge.
pub const TOOLS_CALL: &str = "tools/call";

/// Each member of a batch gets an entry, hundreds of times the size of the smallest member.
const MAX_BATCH: usize = 1_000;

const ENVELOPE_KEYS: &[&str] = &["jsonrpc", "id", "method", "params", "result", "error"];
const CALL_KEYS: &[&str] = &["name", "arguments", "approvedBy", "_meta"];

/// Why a line is not a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The JSON-RPC error code.
    pub code: i32,
    /// In words that repeat nothing from the line.
    pub cause: String,
}

impl Fault {
    pub const PARSE_ERROR: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;

    fn invalid_request(cause: &str) -> Self {
        Self { code: Self::INVALID_REQUEST, cause: cause.to_owned() }
    }

    fn invalid_params(cause: &str) -> Self {
        Self { code: Self::INVALID_PARAMS, cause: cause.to_owned() }
    }

    /// The error's standard message.
    pub fn title(&self) -> &'static str {
        match self.code {
            Self::PARSE_ERROR => "parse error",
            Self::METHOD_NOT_FOUND => "method not found",
            Self::INVALID_PARAMS => "invalid params",
            _ => "invalid request",
        }
    }
}

/// One message, or what stood in its place.
#[derive(Clone, Debug)]
pub enum Message {
    Call(ToolCall),
    /// Another request, a notification or a response.
    Other(Value),
    /// What was sent, as `{"raw": LINE}` if it was not JSON.
    Invalid(Value, Fault),
}

/// A `tools/call` message.
#[derive(Clone, Debug)]
pub struct ToolCall {
    /// The message without its arguments, which `call` holds so that they are never copied.
    envelope: Value,
    /// What a policy judges.
    pub call: Call,
}

/// What one line holds.
pub enum Messages {
    One(Message),
    Batch(Vec<Message>),
}

impl Messages {
    /// Reads a line. With a `server`, the tool `NAME` is called `SERVER.NAME`.
    pub fn read(line: Line<'_>, server: Option<&str>) -> Self {
        let unparsed = |cause| Self::One(Message::raw(line, Fault { code: Fault::PARSE_ERROR, cause }));
        let Line::Whole(bytes) = line else {
            return unparsed(format!("the line is too long: over {} MiB", MAX_LINE_BYTES >> 20));
        };
        match canonical::parse(bytes) {
            Ok(Value::Array(batch)) if batch.len() > MAX_BATCH => {
                let cause = format!("the batch has more than {}", crate::text::counted(MAX_BATCH, "member"));
                Self::One(Message::Invalid(json!({"raw": "[TOO LONG]"}), Fault::invalid_request(&cause)))
            }
            Ok(Value::Array(batch)) if !batch.is_empty() => {
                Self::Batch(batch.into_iter().map(|member| Message::new(member, server)).collect())
            }
            Ok(value) => Self::One(Message::new(value, server)),
            Err(error) => unparsed(syntax_cause(bytes, &error)),
        }
    }
}

impl IntoIterator for Messages {
    type Item = Message;
    type IntoIter = std::iter::Chain<std::option::IntoIter<Message>, std::vec::IntoIter<Message>>;

    fn into_iter(self) -> Self::IntoIter {
        match self {
            Self::One(message) => Some(message).into_iter().chain(Vec::new()),
            Self::Batch(batch) => None.into_iter().chain(batch),
        }
    }
}

fn syntax_cause(line: &[u8], error: &serde_json::Error) -> String {
    if line.starts_with(b"<<<<<<<") || line.starts_with(b">>>>>>>") {
        "a merge conflict marker".to_owned()
    } else if std::str::from_utf8(line).is_err() {
        "not UTF-8 text".to_owned()
    } else if error.is_eof() {
        "the JSON does not end on this line".to_owned()
    } else {
        format!("not valid JSON: {}", error.to_string().replace(" at line 1 column ", " at column "))
    }
}

impl Message {
    /// A line that is recorded as text.
    pub fn raw(line: Line<'_>, fault: Fault) -> Self {
        let text = if let Line::Whole(bytes) = line { String::from_utf8_lossy(bytes) } else { "[TOO LONG]".into() };
        Self::Invalid(json!({"raw": text}), fault)
    }

    /// The id that the message gives, if any.
    pub fn id(&self) -> Option<&Value> {
        match self {
            Self::Call(call) => call.id(),
            Self::Other(message) | Self::Invalid(message, _) => message.get("id"),
        }
    }

    /// Checks a parsed message.
    pub fn new(mut value: Value, server: Option<&str>) -> Self {
        match tool_name(&value) {
            Err(fault) => Self::Invalid(value, fault),
            Ok(None) => Self::Other(value),
            Ok(Some(name)) => {
                let tool = server.map_or_else(|| name.to_owned(), |server| [server, ".", name].concat());
                let arguments = arguments_of(&mut value).map(std::mem::take).unwrap_or_default();
                Self::Call(ToolCall { envelope: value, call: Call { tool, arguments } })
            }
        }
    }
}

impl ToolCall {
    /// The message that a client would send for `call`.
    pub fn of(call: Call, id: Value) -> Self {
        let params = json!({"name": call.tool, "arguments": {}});
        Self { envelope: json!({"jsonrpc": "2.0", "id": id, "method": TOOLS_CALL, "params": params}), call }
    }

    /// The request's id. A notification has none.
    pub fn id(&self) -> Option<&Value> {
        self.envelope.get("id")
    }

    /// A parameter other than the arguments.
    pub fn parameter(&self, name: &str) -> Option<&Value> {
        self.envelope.get("params")?.get(name)
    }

    /// Whether the message says that somebody approved it. Only a simulation takes its word for that.
    pub fn claimed_approval(&self) -> Approval {
        let approver = self.parameter("approvedBy").and_then(Value::as_str);
        if approver.is_some_and(|name| !name.trim().is_empty()) { Approval::Given } else { Approval::Missing }
    }

    /// Records who approved the call, in place of whatever it claimed.
    pub fn set_approver(&mut self, approver: Option<&str>) {
        if let Some(params) = self.envelope.get_mut("params").and_then(Value::as_object_mut) {
            params.remove("approvedBy");
            params.extend(approver.map(|name| ("approvedBy".to_owned(), name.into())));
        }
    }

    /// The whole message again, and the tool's full name.
    pub fn into_parts(mut self) -> (Value, String) {
        if let Some(arguments) = arguments_of(&mut self.envelope) {
            *arguments = self.call.arguments;
        }
        (self.envelope, self.call.tool)
    }
}

fn arguments_of(message: &mut Value) -> Option<&mut Map<String, Value>> {
    message.get_mut("params")?.get_mut("arguments")?.as_object_mut()
}

/// The tool that a valid message calls, if any.
fn tool_name(message: &Value) -> Result<Option<&str>, Fault> {
    let invalid = |cause| Err(Fault::invalid_request(cause));
    let Some(message) = message.as_object().filter(|message| message.get("jsonrpc").is_some_and(|v| v == "2.0")) else {
        return invalid("not an object with `\"jsonrpc\": \"2.0\"`");
    };
    if has_case_twin(message, ENVELOPE_KEYS) {
        return invalid("a key of the envelope is in another letter case");
    }
    if message.get("id").is_some_and(|id| !matches!(id, Value::Null | Value::Number(_) | Value::String(_))) {
        return invalid("`id` is neither text nor a number");
    }
    let method = match (message.get("method"), message.contains_key("result"), message.contains_key("error")) {
        (Some(Value::String(method)), false, false) if !method.trim().is_empty() => method,
        (None, true, false) if message.contains_key("id") => return Ok(None),
        (None, false, true) => return Ok(None),
        _ => return invalid("it needs exactly one of `method`, `result` and `error`"),
    };
    let params = message.get("params");
    if method != TOOLS_CALL {
        let visible: String = method.chars().filter(|c| !crate::text::is_hidden(*c)).collect();
        return match params {
            _ if folds_to(visible.trim(), TOOLS_CALL) => invalid("the method is another spelling of `tools/call`"),
            None | Some(Value::Null | Value::Object(_) | Value::Array(_)) => Ok(None),
            Some(_) => invalid("`params` is neither an object nor a list"),
        };
    }
    let params = params.and_then(Value::as_object).ok_or_else(|| Fault::invalid_params("`params` is not an object"))?;
    if has_case_twin(params, CALL_KEYS) {
        return invalid("a key of `params` is in another letter case");
    }
    if params.get("arguments").is_some_and(|arguments| !arguments.is_object()) {
        return Err(Fault::invalid_params("`arguments` is not an object"));
    }
    let name = params.get("name").and_then(Value::as_str).filter(|name| !name.trim().is_empty());
    name.map(Some).ok_or_else(|| Fault::invalid_params("the call names no tool"))
}

/// Some decoders, Go's among them, match keys whatever their case.
fn has_case_twin(object: &Map<String, Value>, known: &[&str]) -> bool {
    object.keys().any(|key| !known.contains(&key.as_str()) && known.iter().any(|word| folds_to(key, word)))
}

fn folds_to(text: &str, word: &str) -> bool {
    let folded = text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    folded.eq(word.chars().map(|c| c.to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Vec<String> {
        let describe = |message| match message {
            Message::Call(call) => call.call.tool,
            Message::Other(_) => "other".to_owned(),
            Message::Invalid(_, fault) => fault.code.to_string(),
        };
        let line = line.replace('{', r#"{"jsonrpc":"2.0","#).replace('<', "{").replace('>', "}");
        Messages::read(Line::Whole(line.as_bytes()), Some("s")).into_iter().map(describe).collect()
    }

    #[test]
    fn a_message_is_a_call_or_other_traffic_or_a_fault() {
        for (line, expected) in [
            (r#"{"method":"tools/call","params":<"name":"t">}"#, "s.t"),
            (r#"{"id":1,"method":"ping"}"#, "other"),
            (r#"{"id":1,"result":<>}"#, "other"),
            (r#"{"id":1,"id":2,"method":"ping"}"#, "-32700"),
            (r#"{"id":1,"method":"ping","Method":"tools/call"}"#, "-32600"),
            (r#"{"id":1,"method":"Tools/call "}"#, "-32600"),
            (r#"{"id":[],"method":"ping"}"#, "-32600"),
            (r#"{"id":1,"result":1,"method":"tools/call"}"#, "-32600"),
            (r#"{"method":"tools/call","params":<"name":"t","argumentſ":<>>}"#, "-32600"),
            (r#"{"method":"tools/call","params":<"name":" ">}"#, "-32602"),
            (r#"{"method":"tools/call","params":<"name":"t","arguments":null>}"#, "-32602"),
            ("[]", "-32600"),
        ] {
            assert_eq!(read(line), [expected], "{line}");
        }
    }

    #[test]
    fn each_member_of_a_batch_is_read() {
        assert_eq!(
            read(r#"[{"method":"tools/call","params":<"name":"t">},7,{"method":"x"}]"#),
            ["s.t", "-32600", "other"]
        );
    }
}
