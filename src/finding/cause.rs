//! The finer reasons behind the gate's two codes.

use serde::Serialize;

use super::Code;

/// Why a state is unsafe, or a change unapproved. The names are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    InvalidFile,
    DroppedFile,
    FailingFixture,
    NeedsApproval,
    OtherState,
    OtherVersion,
    Rewritten,
    Unlinked,
    InvalidAllowlist,
    Unsigned,
    Stale,
    Conflict,
    Backwards,
    NoTrustFile,
    OtherRoot,
    InvalidState,
    NotPinned,
    Deletion,
}

impl Cause {
    pub fn code(self) -> Code {
        match self {
            Self::InvalidFile | Self::DroppedFile | Self::FailingFixture => Code::Unsafe,
            _ => Code::Unapproved,
        }
    }

    pub(super) fn is_mended_by_approving(self) -> bool {
        use Cause::{InvalidAllowlist, NeedsApproval, OtherState, Rewritten, Stale, Unlinked, Unsigned};
        matches!(self, NeedsApproval | OtherState | Rewritten | Unlinked | InvalidAllowlist | Unsigned | Stale)
    }
}
