//! Agents against capabilities.

use crate::capability::{Capability, Reach};
use crate::policy::Within;
use crate::report::entry::Tone;
use crate::review::{AgentStatus, Status};
use crate::text::counted;

use super::words::qualifier;

pub(super) struct Table {
    pub columns: Vec<Column>,
}

/// One context, or several of one agent that are told of together.
pub(super) struct Column {
    pub agent: &'static str,
    pub qualifier: String,
    /// In the order of [`Capability::ALL`].
    reaches: Vec<Reach>,
    kind: &'static str,
    contexts: usize,
}

impl Table {
    /// Skills share one column, with the widest that any can do, and so do subagents. Projects and steps share one
    /// only where their answers are the same.
    pub fn of(status: &Status) -> Self {
        let mut columns: Vec<Column> = Vec::new();
        for column in status.agents.iter().filter(|agent| status.stands_out(agent)).map(Column::of) {
            let is_pooled = matches!(column.kind, "skill" | "subagent");
            let fits = |known: &&mut Column| {
                let is_alike = (known.agent, known.kind) == (column.agent, column.kind);
                is_alike && !known.qualifier.is_empty() && (is_pooled || known.reaches == column.reaches)
            };
            let Some(known) = columns.iter_mut().find(fits) else {
                columns.push(column);
                continue;
            };
            known.contexts += 1;
            if known.qualifier != column.qualifier {
                known.qualifier = format!("in {}", counted(known.contexts, known.kind));
            }
            known.reaches.iter_mut().zip(column.reaches).for_each(|(own, other)| *own = other.max(*own));
        }
        Self { columns }
    }

    pub fn widest(&self, capability: Capability) -> Reach {
        self.columns.iter().map(|column| column.reaches[capability as usize]).max().unwrap_or(Reach::Deny)
    }
}

impl Column {
    fn of(agent: &AgentStatus) -> Self {
        let context = &agent.survey.context;
        let kind = match &context.within {
            Some(Within::Step(_)) => "workflow step",
            Some(within) => within.parts().0,
            None => "project",
        };
        let reaches = agent.survey.answers().map(|answer| answer.reach).collect();
        Self { agent: context.agent, qualifier: qualifier(agent), reaches, kind, contexts: 1 }
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.agent, self.qualifier).trim_end().to_owned()
    }

    pub fn cell(&self, capability: Capability) -> (Tone, &'static str) {
        let reach = self.reaches[capability as usize];
        let word = match reach {
            Reach::Allow => "yes",
            Reach::Unknown => "unknown",
            Reach::Approval => "asks",
            Reach::Deny => "no",
        };
        (super::tone_of(capability, reach), word)
    }
}
