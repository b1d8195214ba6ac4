//! Many [`Needle`]s that each stand at a known place, sorted so that those which fit a text are quick to find.

use super::needle::Needle;

/// Needles, each with a number.
#[derive(Debug, Default)]
pub struct Prefixes(Vec<(Needle, u32)>);

impl FromIterator<(Needle, u32)> for Prefixes {
    fn from_iter<I: IntoIterator<Item = (Needle, u32)>>(needles: I) -> Self {
        let mut needles = Vec::from_iter(needles);
        needles.sort_unstable();
        Self(needles)
    }
}

impl Prefixes {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Gives `found` each needle that the blurred `text` starts with, or that starts with it.
    /// Among the last `few`, it looks at only one more byte.
    pub fn agreeing(&self, text: impl IntoIterator<Item = u8>, few: usize, mut found: impl FnMut(u32)) {
        let mut rest = &self.0[..];
        for (depth, byte) in text.into_iter().enumerate() {
            if rest.len() <= few {
                let fitting = rest.iter().filter(|(needle, _)| needle.get(depth).is_none_or(|own| *own == byte));
                return fitting.for_each(|(_, number)| found(*number));
            }
            while let [(needle, number), longer @ ..] = rest
                && needle.len() == depth
            {
                found(*number);
                rest = longer;
            }
            rest = &rest[rest.partition_point(|(needle, _)| needle[depth] < byte)..];
            rest = &rest[..rest.partition_point(|(needle, _)| needle[depth] == byte)];
        }
        rest.iter().for_each(|(_, number)| found(*number));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_just_the_needles_that_agree_with_the_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || -> Needle { (0..random.usize(..5)).map(|_| random.u8(..3)).collect() };
        let needles: Vec<Needle> = (0..60).map(|_| word()).collect();
        let prefixes: Prefixes = needles.iter().cloned().zip(0..).collect();
        for text in (0..200).map(|_| word()) {
            let agrees = |(needle, _): &(&Needle, u32)| needle.starts_with(&text) || text.starts_with(needle);
            let expected: Vec<u32> = needles.iter().zip(0..).filter(agrees).map(|(_, number)| number).collect();
            let [exact, rough] = [0, 3].map(|few| {
                let mut found = std::collections::BTreeSet::new();
                prefixes.agreeing(text.clone(), few, |number| assert!(found.insert(number)));
                Vec::from_iter(found)
            });
            assert_eq!(exact, expected, "{text:?}");
            assert!(expected.iter().all(|number| rough.contains(number)) && rough.len() <= expected.len() + 3);
        }
    }
}
