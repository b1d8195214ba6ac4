//! Live enforcement: an MCP proxy that obeys only a trusted commit.
//!
//! [`Authority`] says which commit that is, and [`terms`] what it asks. [`serve`] reads a client's messages, and
//! [`call`] takes each call through the same steps as a simulation. The [`session`] logs it, and only then hands it to
//! the [`upstream`] server, which [`launch`] sets up and a `keeper` ends. The [`exchange`] brings its answers back to
//! the [`client`].
//! The broker answers everything else itself, so nothing that a server says unasked reaches the agent.

mod authority;
mod call;
mod client;
mod credentials;
mod exchange;
mod grant;
mod home;
#[cfg(unix)]
pub mod keeper;
mod launch;
pub mod log;
mod outbox;
mod owed;
mod pipes;
mod process;
mod register;
mod remarks;
mod serve;
mod session;
mod settings;
#[cfg(unix)]
pub mod socket;
mod stamps;
mod terms;
mod threads;
mod upstream;
mod walks;
mod wire;

pub use authority::{Authority, FirstStart};
pub use grant::{LIFETIME, Waiting, waiting};
pub use home::Home;
pub use register::{Registration, register};
pub use terms::Broker;
