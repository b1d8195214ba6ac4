//! What the broker's threads share: the line to the operator, and the way to take a lock.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Shows the operator one line, which is safe for a terminal.
pub type Say = fn(&str);

/// A thread that panicked has left nothing half done that another could be misled by.
pub(super) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
