//! The broker, between a scripted client and a scripted server.

mod authority;
mod calls;
mod credentials;
mod failures;
mod grants;
mod habits;
mod logs;
mod registry;
pub mod rig;
mod server;
#[cfg(unix)]
mod socket;
