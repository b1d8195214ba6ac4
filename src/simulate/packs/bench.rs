//! Tries the text of one case or guard on a policy, exactly as the gate will once it is in a file.

use crate::formats::{Document, toml_text};
use crate::policy::{Effect, Labels, Origin, Policy};
use crate::problem::Result;
use crate::simulate::fixture::{Fixture, Outcome, Status, Suite};

pub(super) struct Bench<'a> {
    document: &'a Document,
    labels: &'a Labels,
    without_denies: Policy,
}

impl<'a> Bench<'a> {
    pub fn new(document: &'a Document, labels: &'a Labels) -> Self {
        let without_denies =
            document.policy.keeping(|rule| (rule.effect, rule.origin) != (Effect::Deny, Origin::Written));
        Self { document, labels, without_denies }
    }

    /// How `table` fails, if it does.
    pub fn failure(&self, table: &str) -> Result<Option<Outcome>> {
        let outcomes = self.with_suite(table, |suite| suite.run())?;
        Ok(outcomes.into_iter().find(|outcome| outcome.status != Status::Passed))
    }

    /// `table`, expecting `deny` if a rule denies it that `blocked` would not miss, since an approval stands behind it.
    pub fn sharpened(&self, table: &str) -> Result<Option<String>> {
        let sharp = table.replace("\nexpect = \"blocked\"", "\nexpect = \"deny\"");
        let holds = |table: &str, policy| self.with_suite(table, |suite| suite.is_met_by(self.document, policy));
        let pays = holds(&sharp, &self.document.policy)?
            && !holds(&sharp, &self.without_denies)?
            && holds(table, &self.without_denies)?;
        Ok(pays.then_some(sharp))
    }

    fn with_suite<T>(&self, table: &str, run: impl FnOnce(&Suite<'_>) -> T) -> Result<T> {
        let text = format!("policy = {}\n{table}", toml_text::string(&self.document.path));
        let fixture = Fixture::load("attack.toml", text.as_bytes())?;
        Ok(run(&Suite::new([&fixture], [self.document], self.labels.clone())))
    }
}
