//! The requests that a server still owes an answer to, and how long it has kept them waiting.
//!
//! A server may work through its requests one at a time. So a request is not late while those that could be ahead of it
//! are moving, and only the oldest one has to be watched.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::wire::Asker;

/// Who gets an answer.
pub(super) enum Waiter {
    Client(Asker, Stage),
    /// The broker itself. It gets the `result`, or the message of an error as `refusal`, or else why there is no answer.
    Broker(mpsc::Sender<Result<Value, String>>),
}

/// What the server's next answer to a client's request is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Result,
    /// The id of a task, whose result the broker then asks for.
    NewTask,
    /// The result of the task with this id.
    ResultOfTask(Value),
}

struct Request {
    waiter: Waiter,
    /// When it was sent, or last made progress.
    since: Instant,
    /// How many signs of life the server had given when it was sent. Requests with the same count came in one burst,
    /// and may be taken in any order.
    burst: u64,
}

pub(super) enum Late {
    /// The server has gone on with other requests, and left out the one with this id.
    Request(u64),
    Server,
}

/// The server sees only ids that were given out here, so it can answer nothing that it was not asked.
#[derive(Default)]
pub(super) struct Owed {
    requests: BTreeMap<u64, Request>,
    last_id: u64,
    signs_of_life: u64,
    last_sign: Option<Instant>,
    /// The last sign of life for a request that the oldest one may have been waiting behind.
    queue_moved: Option<Instant>,
    /// Why the server is no longer spoken to.
    pub closed: Option<String>,
    /// Whether anyone waits for the last answer. Signalling that costs a system call.
    pub is_awaited: bool,
}

impl Owed {
    /// Gives out the id for a request. With no waiter, no answer is owed.
    pub fn add(&mut self, waiter: Option<Waiter>, now: Instant) -> u64 {
        self.last_id += 1;
        let request = waiter.map(|waiter| (self.last_id, Request { waiter, since: now, burst: self.signs_of_life }));
        self.requests.extend(request);
        self.last_id
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn was_given_out(&self, id: u64) -> bool {
        (1..=self.last_id).contains(&id)
    }

    /// Notes an answer to `id`, or its progress, and gives whoever still waits for it.
    pub fn heard_of(&mut self, id: u64, now: Instant) -> Option<&mut Waiter> {
        let burst = self.requests.get(&id).map(|request| request.burst);
        if self.requests.first_key_value().is_some_and(|(first, oldest)| id < *first || burst == Some(oldest.burst)) {
            self.queue_moved = Some(now);
        }
        (self.signs_of_life, self.last_sign) = (self.signs_of_life + 1, Some(now));
        let request = self.requests.get_mut(&id)?;
        request.since = now;
        Some(&mut request.waiter)
    }

    pub fn remove(&mut self, id: u64) -> Option<Waiter> {
        self.requests.remove(&id).map(|request| request.waiter)
    }

    pub fn remove_all(&mut self) -> impl Iterator<Item = Waiter> + use<> {
        std::mem::take(&mut self.requests).into_values().map(|request| request.waiter)
    }

    /// The broker's id for the request that the client knows as `theirs`.
    pub fn id_for(&self, theirs: &Value) -> Option<u64> {
        let is_it = |request: &Request| matches!(&request.waiter, Waiter::Client(asker, _) if asker.id == *theirs);
        self.requests.iter().find(|(_, request)| is_it(request)).map(|(id, _)| *id)
    }

    pub fn late(&self, timeout: Duration, now: Instant) -> Option<Late> {
        let (id, oldest) = self.requests.first_key_value()?;
        let since = self.queue_moved.map_or(oldest.since, |moved| moved.max(oldest.since));
        let late = if self.last_sign.is_some_and(|sign| sign > since) { Late::Request(*id) } else { Late::Server };
        (now.saturating_duration_since(since) > timeout).then_some(late)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(3);

    fn add(owed: &mut Owed, now: Instant) -> u64 {
        owed.add(Some(Waiter::Broker(mpsc::channel().0)), now)
    }

    fn answer(owed: &mut Owed, id: u64, now: Instant) {
        owed.heard_of(id, now);
        owed.remove(id);
    }

    #[test]
    fn a_queue_that_moves_is_not_late_in_whatever_order_it_is_taken() {
        for order in [[1, 2, 3, 4, 5], [5, 4, 3, 2, 1]] {
            let (mut owed, mut now) = (Owed::default(), Instant::now());
            assert_eq!(order.map(|_| add(&mut owed, now)), [1, 2, 3, 4, 5]);
            // The server still works on a request that was cancelled.
            owed.remove(1);
            for id in order {
                now += Duration::from_secs(2);
                assert!(owed.late(TIMEOUT, now).is_none(), "{id}");
                answer(&mut owed, id, now);
            }
        }
    }

    #[test]
    fn later_traffic_does_not_hide_a_request_that_hangs() {
        let (mut owed, mut now) = (Owed::default(), Instant::now());
        add(&mut owed, now);
        assert!(matches!(owed.late(TIMEOUT, now + 2 * TIMEOUT), Some(Late::Server)));
        for _ in 0..5 {
            now += Duration::from_secs(1);
            let id = add(&mut owed, now);
            answer(&mut owed, id, now);
        }
        assert!(matches!(owed.late(TIMEOUT, now), Some(Late::Request(1))));
    }
}
