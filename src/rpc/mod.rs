//! JSON-RPC as MCP uses it: a stream becomes [`Line`]s, and a line becomes [`Message`]s.
//!
//! Recorded transcripts and the broker's live traffic are both read here, so they cannot be understood differently.

pub mod lenient;
mod lines;
mod message;

pub use lines::{Line, LineReader, MAX_LINE_BYTES};
pub use message::{Fault, Message, Messages, TOOLS_CALL, ToolCall};
