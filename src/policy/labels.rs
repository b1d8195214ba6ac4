use std::collections::BTreeMap;

/// What a reviewer says that a registered tool does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    Read,
    Write,
    Create,
    Delete,
    Administrative,
    Mixed,
    Unknown,
}

impl Label {
    /// Each label's spelling; the first five are those that a rule may name.
    pub const NAMES: [(&str, Self); 7] = [
        ("read", Self::Read),
        ("write", Self::Write),
        ("create", Self::Create),
        ("delete", Self::Delete),
        ("administrative", Self::Administrative),
        ("mixed", Self::Mixed),
        ("unknown", Self::Unknown),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    pub fn is_definite(self) -> bool {
        !matches!(self, Self::Mixed | Self::Unknown)
    }
}

/// The label of each registered tool, by its full name. Any other tool counts as [`Label::Unknown`].
pub type Labels = BTreeMap<String, Label>;
