//! Results go to stdout; messages and progress go to stderr.

use std::io::{self, IsTerminal as _, Write};
use std::process::Child;

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::Value;

use crate::problem::{Error, Problem, Result};
use crate::report::Secrets;
use crate::text::inert;

const ERROR: Style = AnsiColor::Red.on_default().bold();

/// The `--format` of a command that reports as text or JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum TextOrJson {
    #[default]
    Text,
    Json,
}

/// The process's output. Colour is dropped unless the stream is a terminal that wants it.
pub struct Console {
    paging: Paging,
}

enum Paging {
    Off,
    /// A pager starts with the first result, so that messages before it are not hidden.
    Wanted,
    Running(Child, AutoStream<Box<dyn Write>>),
}

impl Console {
    pub fn new() -> Self {
        Self { paging: Paging::Off }
    }

    /// Sends results through Git's pager, if they would go to a terminal.
    pub fn page(&mut self) {
        if io::stdout().is_terminal() {
            self.paging = Paging::Wanted;
        }
    }

    /// Waits until the user has left the pager.
    pub fn close_pager(&mut self) {
        if let Paging::Running(mut pager, input) = std::mem::replace(&mut self.paging, Paging::Off) {
            drop(input);
            // How the pager ended has no bearing on the command's answer.
            let _ = pager.wait();
        }
    }

    /// Prints a result. The caller has made the user's text in it [`inert`].
    pub fn print(&mut self, text: &str) -> Result<()> {
        if let Paging::Wanted = self.paging {
            self.paging = crate::git::start_pager().map_or(Paging::Off, |(pager, input)| {
                Paging::Running(pager, AutoStream::new(Box::new(input), AutoStream::choice(&io::stdout())))
            });
        }
        let output: &mut dyn Write = match &mut self.paging {
            Paging::Running(_, input) => input,
            Paging::Off | Paging::Wanted => &mut anstream::stdout().lock(),
        };
        match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
            // A reader such as `head` has seen enough; the exit status still gives the answer.
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Problem::new(format!("cannot write the output: {cause}")).into())
            }
            _ => Ok(()),
        }
    }

    /// Prints a result as indented JSON, with hidden characters escaped.
    pub fn json(&mut self, result: &impl Serialize) -> Result<()> {
        let text = serde_json::to_string_pretty(result)
            .map_err(|cause| Problem::new(format!("cannot write JSON: {cause}")))?;
        self.print(&text.lines().flat_map(|line| [inert(line), "\n".into()]).collect::<String>())
    }

    /// Prints a result in the form that was asked for. The `findings` of the JSON lose their secrets.
    pub fn report(&mut self, format: TextOrJson, text: &str, json: &Value) -> Result<()> {
        match format {
            TextOrJson::Text => self.print(text),
            TextOrJson::Json => self.json(&Secrets::default().result(json)),
        }
    }

    /// Prints one line of a message. The caller has made the user's text in it [`inert`].
    pub fn say(&mut self, line: &str) {
        // With stderr gone there is nobody left to tell.
        let _ = writeln!(anstream::stderr(), "{line}");
    }

    /// Prints findings as a message.
    pub fn findings(&mut self, findings: &[crate::finding::Finding]) {
        crate::report::findings_text(findings).lines().for_each(|line| self.say(line));
    }

    /// Asks a question on the terminal. Anything but a clear yes is a no.
    pub fn confirm(&mut self, question: &str) -> bool {
        let _ = write!(anstream::stderr(), "{question} [y/N] ");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).is_ok() && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
    }

    pub fn error(&mut self, error: &Error) {
        let mut secrets = Secrets::default();
        for mut problem in error.clone().into_problems() {
            secrets.problem(&mut problem);
            self.say(&format!("{ERROR}error:{ERROR:#} {problem}"));
        }
    }
}
