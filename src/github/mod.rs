//! What the GitHub action needs: the event, the runner's files, the comment, and the workflow that starts it.

mod comment;
mod event;
pub mod runner;
mod workflow;

pub use comment::Api;
pub use event::Event;
pub use workflow::Workflow;
