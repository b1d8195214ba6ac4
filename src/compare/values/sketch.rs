//! Readings of text whose views are chosen one by one. Every real reading is among them.

use std::sync::LazyLock;

use smallvec::SmallVec;

use super::super::budget::Bounded;
use super::super::strings::{Demand, Frame};
use super::{Requirements, Values};
use crate::policy::pattern::Expr;
use crate::policy::{Fact, Flag, Flags, Pattern, ReadAs, Reading, View, host, path};

/// The views and flags that text can have together in one role. A command may have any further views of its role.
type Shape = (&'static [View], Flags);

const fn shapes(role: ReadAs) -> &'static [Shape] {
    use View::{Command, FoldedPath, Host, Path, Text};
    const NONE: Flags = Flags::NONE;
    match role {
        ReadAs::Value => &[(&[Text], NONE)],
        ReadAs::Path => {
            const {
                &[
                    (&[Path], NONE),
                    (&[Path, FoldedPath], NONE),
                    (&[FoldedPath], NONE),
                    (&[], Flags::of(&[Flag::UnclearPath])),
                    (&[], Flags::of(&[Flag::UnclearPath, Flag::BlankPath])),
                ]
            }
        }
        ReadAs::Url => const { &[(&[Host], NONE), (&[], Flags::of(&[Flag::UnclearHost]))] },
        ReadAs::Command => const { &[(&[Command], NONE), (&[], Flags::of(&[Flag::UnclearCommand]))] },
    }
}

/// Whether the flag goes with any shape.
fn is_free(flag: Flag) -> bool {
    matches!(flag, Flag::OddName | Flag::Traversal | Flag::HoldsProject | Flag::HoldsHome)
        || flag.read_as() == ReadAs::Command && flag != Flag::UnclearCommand
}

/// What is true of every view of this kind.
pub(super) fn bounds(view: View, strict: bool) -> &'static [Demand] {
    fn demands((within, outside): (Expr, Expr)) -> [Demand; 2] {
        [Demand::new(&Pattern::new(within), true), Demand::new(&Pattern::new(outside), false)]
    }
    static STRICT_PATHS: LazyLock<[Demand; 2]> = LazyLock::new(|| demands(path::all_views(true)));
    static LENIENT_PATHS: LazyLock<[Demand; 2]> = LazyLock::new(|| demands(path::all_views(false)));
    static HOSTS: LazyLock<[Demand; 2]> = LazyLock::new(|| demands(host::all_views()));
    match view {
        View::Path | View::FoldedPath if strict => &*STRICT_PATHS,
        View::Path | View::FoldedPath => &*LENIENT_PATHS,
        View::Host => &*HOSTS,
        _ => &[],
    }
}

impl Values {
    pub(super) fn sketch_text(&mut self, required: Requirements<'_>) -> Bounded<Option<Reading<'static>>> {
        let mut reading = Reading::flagged(Flags::TEXT);
        required.flags().filter(|flag| is_free(*flag)).for_each(|flag| reading.flags.set(flag, true));
        for role in [ReadAs::Value, ReadAs::Path, ReadAs::Url, ReadAs::Command] {
            if (role == ReadAs::Value || required.roles.has(role)) && !self.sketch_role(required, role, &mut reading)? {
                return Ok(None);
            }
        }
        Ok(Some(reading))
    }

    /// Gives `reading` the first shape of `role` that can meet the requirements.
    fn sketch_role(
        &mut self,
        required: Requirements<'_>,
        role: ReadAs,
        reading: &mut Reading<'static>,
    ) -> Bounded<bool> {
        let strict = self.dialect.strict;
        // Where the text is fixed, its host is known, and its path but for the directories.
        let fixed =
            required.demands(View::Text, &Frame::default()).find_map(|demand| demand.only_text().map(str::to_owned));
        let follows: Vec<(View, Expr)> = match (fixed.filter(|_| strict), role) {
            (Some(text), ReadAs::Url) => {
                Vec::from_iter(host::read(&text, strict).map(|host| (View::Host, Expr::text(&host))))
            }
            (Some(text), ReadAs::Path) => path::views_of(&text)
                .map_or(Vec::new(), |(exact, folded)| vec![(View::Path, exact), (View::FoldedPath, folded)]),
            _ => Vec::new(),
        };
        let follows: Vec<_> =
            follows.into_iter().map(|(view, expr)| (view, Demand::new(&Pattern::new(expr), true))).collect();
        for (views, flags) in shapes(role).iter().filter(|(views, _)| strict || !views.contains(&View::FoldedPath)) {
            if follows.first().is_some_and(|(view, _)| !views.contains(view)) {
                continue;
            }
            let is_further =
                |view: &View| *views == [View::Command] && view.read_as() == role && required.needs_view(*view);
            let views: SmallVec<[View; 4]> =
                View::ALL.into_iter().filter(|view| views.contains(view) || is_further(view)).collect();
            let flags = reading.flags | *flags;
            let fits =
                required.facts.iter().filter(|(fact, _)| fact.read_as() == role).all(|(fact, wanted)| match fact {
                    Fact::Is(flag) => flags.has(*flag) == *wanted,
                    Fact::Matches(view, _) => !wanted || views.contains(view),
                    Fact::AtLeast(_) | Fact::AtMost(_) => true,
                });
            let mut texts = Vec::new();
            for view in views.iter().filter(|_| fits) {
                let known = follows
                    .iter()
                    .filter(|(seen, _)| seen == view)
                    .map(|(_, demand)| demand)
                    .chain(bounds(*view, strict));
                let Some(text) = self.text(required.demands(*view, &Frame::default()).chain(known.cloned()))? else {
                    break;
                };
                texts.push((*view, text));
            }
            if fits && texts.len() == views.len() {
                reading.flags = flags;
                texts.into_iter().for_each(|(view, text)| reading.set(view, text));
                return Ok(true);
            }
        }
        Ok(false)
    }
}
