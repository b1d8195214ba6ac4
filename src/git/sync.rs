//! Exchanging notes with a remote. Both sides end up with all that either had, less what the caller leaves out.

use std::time::Duration;

use crate::problem::{Error, Problem, Result};

use super::{Id, NOTES_REF, Notes, Repo};

/// Each failed attempt means that someone else's push went through, so this many writers can race.
const ATTEMPTS: u32 = 30;

/// For how many commits notes were received and sent.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Synced {
    pub received: usize,
    pub sent: usize,
}

impl Repo {
    /// Fetches the remote's notes, unites them with ours, and pushes the result if it has anything new.
    ///
    /// `screen` gets the united notes and the remote's, and gives those to push, if any. They go in one new commit,
    /// since the history of our own ref may hold what it left out.
    pub fn sync_notes(
        &self,
        remote: &str,
        mut screen: impl FnMut(Notes, &Notes) -> Result<Option<Notes>>,
    ) -> Result<Synced> {
        let at_first = self.notes()?;
        let mut refused: Option<(Option<Id>, Error)> = None;
        let mut refusals_in_place = 0;
        for attempt in 0..ATTEMPTS {
            let theirs = self.fetch_notes(remote)?;
            if refused.as_ref().is_some_and(|(seen, _)| *seen == theirs) {
                // The remote has not moved, so no race was lost, unless the winner still holds its lock.
                refusals_in_place += 1;
                if refusals_in_place == 3 {
                    break;
                }
            }
            let their_notes = self.notes_at(theirs)?;
            their_notes.require_small_beyond(self, &at_first)?;
            at_first.require_small_beyond(self, &their_notes)?;
            let ours = self.unite_notes(&their_notes, theirs)?;
            let united = self.notes_at(ours)?;
            let received = Synced { received: united.changed_since(&at_first), sent: 0 };
            let (Some(ours), Some(public)) = (ours, screen(united, &their_notes)?) else { return Ok(received) };
            let outcome = if public == their_notes {
                Ok(theirs)
            } else {
                self.push_notes(remote, &public, theirs, &their_notes).map(Some)
            };
            match outcome {
                Ok(published) => {
                    let published = published.map_or_else(|| self.commit_notes(&public, &[]), Ok)?;
                    if published != ours {
                        self.replace_notes(ours, published)?;
                    }
                    return Ok(Synced { sent: public.changed_since(&their_notes), ..received });
                }
                Err(error) => refused = Some((theirs, error)),
            }
            std::thread::sleep(Duration::from_millis(u64::from(20 * (attempt + 1) + std::process::id() % 50)));
        }
        let cause = refused.map(|(_, error)| error.to_string()).unwrap_or_default();
        let remedy = match cause.contains(".lock': File exists") {
            true => format!("if no push is running, have the remote's administrator delete `{NOTES_REF}.lock` there"),
            false => format!("the remote's notes were fetched; to send yours, get the right to push `{NOTES_REF}`"),
        };
        Err(Problem::new(cause).remedy(remedy).into())
    }

    /// Pushes `notes` in one commit, and returns it. The remote's ref is at `theirs`, which holds `their_notes`.
    fn push_notes(&self, remote: &str, notes: &Notes, theirs: Option<Id>, their_notes: &Notes) -> Result<Id> {
        // A file that is taken off the remote must not stay in the history of its ref.
        let parent = theirs.filter(|_| notes.has_files_of(their_notes));
        let commit = self.commit_notes(notes, parent.as_slice())?;
        let lease =
            theirs.filter(|_| parent.is_none()).map(|theirs| format!("--force-with-lease={NOTES_REF}:{theirs}"));
        // The user's pre-push hooks are for code, and may take minutes.
        let push = ["push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
        let target = ["--", remote, &format!("{commit}:{NOTES_REF}")];
        self.run(&[&push[..], lease.as_deref().as_slice(), &target].concat())?;
        Ok(commit)
    }

    /// Fetches into no ref: there is then no lock to leave behind, and no local note to overwrite.
    fn fetch_notes(&self, remote: &str) -> Result<Option<Id>> {
        let listed = self.run_for_line(&["ls-remote", "--", remote, NOTES_REF]).map_err(|error| {
            Problem::new(error.to_string()).remedy("check the remote's name with `git remote -v`, and your access")
        })?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        let theirs = refs.find(|(_, name)| *name == NOTES_REF).and_then(|(hex, _)| self.parse_id(hex.as_bytes()));
        if theirs.is_some() && theirs != self.reference(NOTES_REF)? {
            // A partial clone would otherwise fetch each note by itself, and could not verify offline.
            let whole = ["fetch", "--quiet", "--no-filter", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"];
            self.run(&[&whole[..], &["--no-write-fetch-head", "--refmap=", "--", remote, NOTES_REF]].concat())?;
        }
        Ok(theirs)
    }
}
