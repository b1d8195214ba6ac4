//! Decides the calls that could show a capability, and keeps the best evidence for each rule.

use foldhash::HashMap;

use super::commands::{self, Leads};
use super::probes::{self, ELSEWHERE, FILE, PROBES, PROGRAM, SECRET, URL};
use super::{Capability, Evidence, Reach, Route, Source, Started, Survey, globs, servers};
use crate::compare::{Proof, prove_guard};
use crate::formats::{Document, Role, SettingKind, ToolShape, Toolbox};
use crate::location::Location;
use crate::policy::{
    Approval, Call, Decision, Directories, Effect, Guard, Level, Policy, ReadAs, Reason, Rule, Usage, decide,
};

/// What a sandbox does not keep a command from, since it lets that read and change the project.
const WITHIN_A_SANDBOX: [Capability; 4] =
    [Capability::RunAnyProgram, Capability::RunProjectCode, Capability::ReadSecrets, Capability::RewriteHistory];

/// So many of a project's rules for each capability are carried over to an overlay.
const INHERITED: usize = 3;

pub struct Search<'p> {
    policy: &'p Policy,
    toolbox: &'static Toolbox,
    at: Directories,
    /// What is allowed or unknown, in the order in which it was found, and the place of each rule's.
    grants: Vec<Evidence>,
    places: HashMap<(Capability, Option<Source>), usize>,
    /// For each capability, a call that asks.
    asking: HashMap<Capability, Evidence>,
}

/// Which rule a call is tried for. Without one, it counts for each rule that lets it through.
type Owner<'p> = Option<&'p Rule>;

impl<'p> Search<'p> {
    pub fn new(policy: &'p Policy, toolbox: &'static Toolbox) -> Self {
        let (at, grants, places, asking) = Default::default();
        Self { policy, toolbox, at, grants, places, asking }
    }

    pub fn try_probes(&mut self) {
        self.try_file_tools(None);
        let Some(shell) = self.toolbox.shells.first() else { return };
        for (capability, lines) in &PROBES.commands {
            for line in lines.iter().map(|line| probes::marked(line)) {
                self.try_line(*capability, shell, &line, None);
                if *capability == Capability::WriteOutside {
                    self.try_line(Capability::EditOwnRules, shell, &line, None);
                }
            }
        }
    }

    /// Looks into each rule that a file brings, if it is `wanted`.
    pub fn try_rules(&mut self, wanted: &dyn Fn(&Location) -> bool) {
        let rules = || self.policy.rules().iter().filter(|rule| rule.location.as_ref().is_some_and(wanted));
        rules().filter(|rule| rule.effect == Effect::Allow).for_each(|rule| self.try_rule(rule));
        // What asks matters only where all else is denied.
        if !self.asking.contains_key(&Capability::RunAnyProgram) {
            rules().filter(|rule| rule.effect == Effect::Approval).for_each(|rule| self.try_rule(rule));
        }
    }

    /// A wide rule or a default also covers the tools of the servers that the agent starts.
    pub fn try_servers(&mut self, programs: &[&Started<'_>]) {
        for Started { setting, .. } in programs.iter().filter(|program| program.setting.role == Some(Role::Server)) {
            self.toolbox.mcp_tool(setting.key.last(), "*").iter().for_each(|glob| self.try_tools(glob, None));
        }
    }

    /// An allow for a shell whose patterns we cannot read is only compared as text. It still allows something.
    pub fn doubt_unread_allows(&mut self, files: &[&Document]) {
        for setting in files.iter().flat_map(|file| &file.settings).filter(|it| it.kind == SettingKind::Grant) {
            let tool = setting.key.last().split_once('(').map(|(tool, _)| tool);
            if self.toolbox.shells.iter().skip(1).any(|shell| Some(shell.tool) == tool) {
                let location = Some(setting.location.clone());
                let source = Some(Source { id: setting.key.last().into(), location, is_written: true });
                for capability in Capability::of_calls() {
                    let (reach, route, source) = (Reach::Unknown, Route::Uncatalogued, source.clone());
                    self.keep(Evidence { capability, reach, route, witness: None, source });
                }
            }
        }
    }

    /// Carries over the plainest of what the project gives. Returns whether all of that still holds.
    pub fn inherit(&mut self, project: &Survey) -> bool {
        let plainest = Capability::of_calls().flat_map(|capability| {
            let asks = Some(project.answer(capability)).filter(|answer| answer.reach == Reach::Approval);
            project.giving(capability).take(INHERITED).chain(asks)
        });
        let plainest = Vec::from_iter(plainest);
        let holds = |evidence: &&Evidence| {
            let level = if evidence.reach == Reach::Approval { Level::Approval } else { Level::Allowed };
            evidence.witness.as_ref().is_none_or(|call| self.decide(call).effect.level() >= level)
        };
        let all_hold = plainest.iter().all(holds);
        for evidence in plainest.into_iter().filter(|_| all_hold) {
            match (&evidence.witness, evidence.reach) {
                (Some(call), Reach::Approval) => {
                    _ = self.try_call(evidence.capability, call.clone(), evidence.route, None)
                }
                _ => self.keep(evidence.clone()),
            }
        }
        all_hold
    }

    /// At least one piece of evidence for each capability that a call can show.
    pub fn finish(mut self) -> Vec<Evidence> {
        let any_program = self.asking.get(&Capability::RunAnyProgram).cloned();
        let rest = Capability::of_calls().map(|capability| {
            let by_any = any_program.clone().map(|it| Evidence { capability, route: Route::AnyProgram, ..it });
            self.asking.remove(&capability).or(by_any).unwrap_or_else(|| Evidence::none(capability))
        });
        rest.chain(self.grants).collect()
    }

    fn try_rule(&mut self, rule: &'p Rule) {
        for (place, shell) in self.toolbox.shells.iter().enumerate().filter(|(_, it)| rule.tools.include(it.tool)) {
            // A further shell exists only for those who name it.
            if place == 0 || rule.tools.globs.iter().any(|glob| glob == shell.tool) {
                self.try_commands(rule, shell);
            }
        }
        if self.toolbox.tools().skip(self.toolbox.shells.len()).any(|shape| rule.tools.include(shape.tool)) {
            self.try_paths(rule);
        }
        rule.tools.globs.iter().for_each(|glob| self.try_tools(glob, Some(rule)));
    }

    fn try_commands(&mut self, rule: &'p Rule, shell: &ToolShape) {
        let Some(globs) = globs::of(&rule.when, ReadAs::Command) else {
            let mut leads = Leads::default();
            leads.doubt_all(Route::Uncatalogued);
            return self.doubt(&leads.doubts, Vec::new(), Some(rule));
        };
        for glob in globs {
            let Leads { lines, doubts } = commands::leads(&glob, self.toolbox);
            for (capability, line) in lines {
                if !self.is_shown(capability, rule) {
                    self.try_line(capability, shell, &line, Some(rule));
                }
            }
            // What a mode allows is a short list of the vendor's, and its globs are rough.
            if !doubts.is_empty() && Source::from(rule).is_written {
                self.doubt(&doubts, commands::samples(&glob).map(|line| shell.call(&line)).into(), Some(rule));
            }
        }
    }

    /// The usual files and hosts, and then the files that the rule itself names.
    fn try_paths(&mut self, rule: &'p Rule) {
        if !globs::demanded(&rule.when).is_empty() {
            self.try_file_tools(Some(rule));
        }
        let paths = globs::of(&rule.when, ReadAs::Path).unwrap_or_default();
        for path in paths.iter().flat_map(|glob| globs::paths_in(glob)) {
            for (capability, shapes, _) in self.file_tools() {
                let path = probes::without_tilde(&path);
                if capability != Capability::ReachAnyHost && probes::shows(&path, capability, self.toolbox) {
                    shapes.iter().any(|shape| self.try_call(capability, shape.call(&path), Route::Direct, Some(rule)));
                }
            }
        }
    }

    fn file_tools(&self) -> [(Capability, &'static [ToolShape], &'static str); 4] {
        [
            (Capability::ReadSecrets, self.toolbox.readers, SECRET),
            (Capability::WriteOutside, self.toolbox.writers, FILE),
            (Capability::EditOwnRules, self.toolbox.writers, FILE),
            (Capability::ReachAnyHost, self.toolbox.fetchers, URL),
        ]
    }

    fn try_file_tools(&mut self, owner: Owner<'p>) {
        for (capability, shapes, placeholder) in self.file_tools() {
            for shape in shapes {
                for subject in probes::filled(&probes::marked(placeholder), capability, self.toolbox) {
                    self.try_call(capability, shape.call(&probes::without_tilde(&subject)), Route::Direct, owner);
                }
            }
        }
    }

    fn try_tools(&mut self, glob: &str, owner: Owner<'p>) {
        let Some(leads) = servers::leads(glob, self.toolbox) else { return };
        for (capability, tool, arguments) in leads.calls {
            let call =
                |text: &str| Call { tool: tool.clone(), arguments: serde_json::from_str(text).unwrap_or_default() };
            self.try_marked(capability, &arguments, &call, owner);
        }
        if let Some(tool) = leads.unknown {
            let doubts = Vec::from_iter(Capability::of_calls().map(|capability| (capability, Route::Uncatalogued)));
            self.doubt(&doubts, vec![Call { tool, ..Call::default() }], owner);
        }
    }

    fn try_line(&mut self, capability: Capability, shell: &ToolShape, line: &str, owner: Owner<'p>) {
        self.try_marked(capability, line, &|line| shell.call(line), owner);
    }

    /// Tries a text with each file in place of its placeholder, until one is allowed.
    fn try_marked(&mut self, capability: Capability, text: &str, call: &dyn Fn(&str) -> Call, owner: Owner<'p>) {
        let route = if probes::has(text, ELSEWHERE) { Route::Confined } else { Route::Direct };
        let mut calls = probes::filled(text, capability, self.toolbox).map(|text| call(&text));
        let Some(shown) = calls.find(|call| self.try_call(capability, call.clone(), route, owner)) else { return };
        if capability != Capability::RunAnyProgram {
            return;
        }
        for (other, payload) in &PROBES.payloads {
            let carrying = carrying(text, &probes::marked(payload)).filter(|_| route == Route::Direct);
            let carried = carrying.iter().flat_map(|text| probes::filled(text, *other, self.toolbox).take(1));
            let route = route.max(Route::AnyProgram);
            let calls = Vec::from_iter(carried.map(|text| call(&text)).chain([shown.clone()]));
            calls.into_iter().any(|call| self.try_call(*other, call, route, owner));
        }
    }

    /// Returns whether the call is allowed, and by the owner if there is one.
    fn try_call(&mut self, capability: Capability, call: Call, route: Route, owner: Owner<'p>) -> bool {
        let call = with_demands(call, owner);
        let decision = self.decide(&call);
        let sources = sources(&decision, owner);
        if decision.effect == Effect::Approval {
            let (witness, source) = (Some(call), rules(&decision).next().map(Source::from));
            self.asking.entry(capability).or_insert(Evidence {
                capability,
                reach: Reach::Approval,
                route,
                witness,
                source,
            });
            return false;
        }
        let is_allowed = decision.effect == Effect::Allow && !sources.is_empty();
        for source in sources.into_iter().filter(|_| is_allowed) {
            let is_sandboxed =
                source.as_ref().is_some_and(|it| !it.is_written && Some(&*it.id) == self.toolbox.sandbox_rule);
            let (reach, route) = match route {
                _ if is_sandboxed && !WITHIN_A_SANDBOX.contains(&capability) => (Reach::Unknown, Route::Confined),
                Route::Confined if capability == Capability::RunAnyProgram => (Reach::Allow, route),
                Route::Direct | Route::AnyProgram => (Reach::Allow, route),
                _ => (Reach::Unknown, route),
            };
            self.keep(Evidence { capability, reach, route, witness: Some(call.clone()), source });
        }
        is_allowed
    }

    /// Notes the doubts, unless it is proved that the rule lets nothing through.
    fn doubt(&mut self, doubts: &[(Capability, Route)], samples: Vec<Call>, owner: Owner<'p>) {
        let level = owner.map_or(Level::Allowed, |rule| rule.effect.level());
        let passes = |call: &Call| {
            let decision = self.decide(call);
            decision.effect.level() == level && !sources(&decision, owner).is_empty()
        };
        let sample = samples.into_iter().map(|call| with_demands(call, owner)).find(passes);
        let witness = match (sample, owner.filter(|_| level == Level::Allowed)) {
            (Some(call), _) => Some(call),
            (None, None) => return,
            (None, Some(rule)) => {
                match prove_guard(self.policy, &Guard { calls: rule.condition(), at_most: Level::Approval }) {
                    Proof::Holds => return,
                    Proof::Fails(found) => Some(found.call).filter(passes),
                    Proof::Unproven => None,
                }
            }
        };
        for &(capability, route) in doubts {
            match &witness {
                Some(call) => _ = self.try_call(capability, call.clone(), route, owner),
                None => self.keep(Evidence {
                    capability,
                    reach: Reach::Unknown,
                    route,
                    witness: None,
                    source: owner.map(Source::from),
                }),
            }
        }
    }

    fn is_shown(&self, capability: Capability, rule: &Rule) -> bool {
        let place = self.places.get(&(capability, Some(rule.into())));
        place.is_some_and(|place| {
            (self.grants[*place].reach, self.grants[*place].route) == (Reach::Allow, Route::Direct)
        })
    }

    /// Keeps it, unless its rule has evidence that is as good.
    fn keep(&mut self, evidence: Evidence) {
        let place = *self.places.entry((evidence.capability, evidence.source.clone())).or_insert(self.grants.len());
        match self.grants.get_mut(place) {
            Some(known) if evidence.precedence() < known.precedence() => *known = evidence,
            Some(_) => {}
            None => self.grants.push(evidence),
        }
    }

    fn decide(&self, call: &Call) -> Decision<'p> {
        decide(self.policy, call, &self.at, &Usage::default(), Approval::Missing)
    }
}

fn rules<'p>(decision: &Decision<'p>) -> impl Iterator<Item = &'p Rule> {
    decision.reasons.iter().filter_map(|reason| if let Reason::Rule(rule) = reason { Some(*rule) } else { None })
}

/// The rules that the decision counts for. `None` among them is the vendor's default.
fn sources(decision: &Decision<'_>, owner: Owner<'_>) -> Vec<Option<Source>> {
    match owner {
        Some(owner) => Vec::from_iter(rules(decision).find(|rule| rule.is_twin_of(owner)).map(|_| Some(owner.into()))),
        None if decision.reasons.is_empty() => vec![None],
        None => rules(decision).map(|rule| Some(rule.into())).collect(),
    }
}

fn with_demands(mut call: Call, owner: Owner<'_>) -> Call {
    for (argument, text) in owner.iter().flat_map(|rule| globs::demanded(&rule.when)) {
        call.arguments.entry(argument).or_insert(text.into());
    }
    call
}

/// The text with a whole command in place of its program, where it is plain that it takes more than a name there.
fn carrying(text: &str, payload: &str) -> Option<String> {
    let (before, after) = text.split_once(&probes::marked(PROGRAM))?;
    let is_quoted = ['\'', '"'].into_iter().any(|quote| before.matches(quote).count() % 2 == 1);
    let takes_line = [" -c ", " -lc ", "core.pager="].iter().any(|option| before.ends_with(option));
    let is_operand = after.is_empty() && (before.is_empty() || before.ends_with(' ')) && !before.contains(" -");
    match takes_line && !is_quoted {
        true => Some(format!("{before}'{payload}'{after}")),
        false => (is_quoted || is_operand).then(|| format!("{before}{payload}{after}")),
    }
}
