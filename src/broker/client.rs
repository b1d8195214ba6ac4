//! The client's end of a connection: sending it answers, and telling when it has left.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::outbox::{MOST_QUEUED_BYTES, Outbox};
use super::pipes;
use super::wire::{Asker, INTERNAL_ERROR, Outgoing};

/// How long a server has to answer and to exit once the client has left. With the keeper's own grace, it is gone
/// within the two seconds for which the official clients wait.
pub(super) const LAST_ANSWERS: Duration = Duration::from_secs(1);

/// Sends whole messages to the client, from any thread and without waiting. The default is nobody, who never leaves.
#[derive(Clone, Default)]
pub(super) struct Client(Option<Arc<Connection>>);

struct Connection {
    /// Only looked at here. The session reads it.
    input: File,
    output: Outbox,
    is_script: AtomicBool,
    left: OnceLock<Instant>,
}

impl Client {
    pub fn new(input: File, output: File) -> Self {
        let output = Outbox::new(output);
        Self(Some(Arc::new(Connection { input, output, is_script: false.into(), left: OnceLock::new() })))
    }

    pub fn send(&self, message: Outgoing) {
        if let Some(connection) = &self.0 {
            connection.output.send(message.into_line());
        }
    }

    /// `result` is the text of a JSON object.
    pub fn result(&self, asker: &Asker, result: &str) {
        match asker.worded(result) {
            Some(result) => self.send(Outgoing::result(&asker.id, &result)),
            None => {
                self.fail(&asker.id, INTERNAL_ERROR, "the server needs input that this client's protocol cannot give");
            }
        }
    }

    pub fn error(&self, id: &Value, error: &Value) {
        self.send(Outgoing::error(id, &error.to_string()));
    }

    pub fn fail(&self, id: &Value, code: i32, message: &str) {
        self.error(id, &json!({"code": code, "message": message}));
    }

    /// Whether so much is unread that the client is better off without news of progress.
    pub fn is_behind(&self) -> bool {
        self.0.as_ref().is_some_and(|connection| connection.output.queued_bytes() > MOST_QUEUED_BYTES / 8)
    }

    /// Whether answers can no longer be sent.
    pub fn is_deaf(&self) -> bool {
        self.0.as_ref().is_some_and(|connection| connection.output.is_broken())
    }

    /// Waits until the client has taken all that was sent, or never will.
    pub fn flush(&self) {
        if let Some(connection) = &self.0 {
            connection.output.drain_to(0);
        }
    }

    /// To be called before the first answer. Input that is complete by then comes from a file or a pipeline, where its
    /// end does not mean that the answers are no longer wanted.
    pub fn note_first_message(&self) {
        if let Some(Connection { input, is_script, .. }) = self.0.as_deref() {
            let is_complete = input.metadata().is_ok_and(|input| input.is_file()) || pipes::has_no_writer(input);
            is_script.store(is_complete, Ordering::SeqCst);
        }
    }

    pub fn note_end_of_input(&self) {
        if let Some(connection) = self.0.as_ref().filter(|connection| !connection.is_script.load(Ordering::SeqCst)) {
            connection.left.get_or_init(Instant::now);
        }
    }

    /// Whether the client left at least [`LAST_ANSWERS`] ago. It asks the system, since the session may be waiting for
    /// the server and not reading.
    pub fn is_long_gone(&self) -> bool {
        let Some(connection) = &self.0 else { return false };
        if connection.output.is_unheard() {
            connection.left.get_or_init(Instant::now);
        } else if pipes::has_no_writer(&connection.input) {
            self.note_end_of_input();
        }
        connection.left.get().is_some_and(|left| left.elapsed() >= LAST_ANSWERS)
    }
}
