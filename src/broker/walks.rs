//! One trust walk that lasts as long as the broker, so that a new commit costs only itself.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use crate::canonical::Digest;
use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::review::Walker;

type Job = Box<dyn FnOnce(Result<&mut Walker<'_>>) + Send>;

/// A walker borrows its repository and cannot move between threads, so both live on a thread of their own.
pub(super) struct Walks {
    project: PathBuf,
    /// The pin of the walker that is running, and the way to it.
    running: Option<(Digest, mpsc::Sender<Job>)>,
}

impl Walks {
    pub fn new(project: &Path) -> Self {
        Self { project: project.to_owned(), running: None }
    }

    /// Asks the walker from `pin`. If one that has run before fails, a new one is asked, since Git may have moved
    /// objects in the meantime.
    pub fn ask<T, F>(&mut self, pin: Digest, question: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(&mut Walker<'_>) -> Result<T> + Copy + Send + 'static,
    {
        if let Some((_, jobs)) = self.running.as_ref().filter(|(running, _)| *running == pin)
            && let Ok(answer) = answer(jobs, question)
        {
            return Ok(answer);
        }
        let jobs = start(self.project.clone(), pin);
        let answer = answer(&jobs, question);
        self.running = answer.is_ok().then_some((pin, jobs));
        answer
    }
}

fn start(project: PathBuf, pin: Digest) -> mpsc::Sender<Job> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let serve = move || {
        let repo = Repo::open(&project).map(Repo::without_fetching);
        let mut walker = repo.as_ref().map_err(Clone::clone).and_then(|repo| Walker::new(repo, Some(pin)));
        jobs.into_iter().for_each(|job| job(walker.as_mut().map_err(|error| error.clone())));
    };
    // If no thread starts, asking it fails.
    let _ = std::thread::Builder::new().stack_size(crate::cores::STACK_BYTES).spawn(serve);
    sender
}

fn answer<T: Send + 'static>(
    jobs: &mpsc::Sender<Job>,
    question: impl FnOnce(&mut Walker<'_>) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, answer) = mpsc::channel();
    let _ = jobs.send(Box::new(move |walker| drop(sender.send(walker.and_then(question)))));
    answer.recv().map_err(|_| Problem::new("the walk of the history has stopped"))?
}
