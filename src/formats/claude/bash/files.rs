//! The files that Claude Code sees in a command, and what each needs.

use super::program_of;
use super::read_only::is_read_only;
use crate::policy::shell::{Access, Expands, Simple, Word};
use crate::policy::{Flag, Flags};
use crate::programs::FileAccess;

const READ: Flags = Flags::of(&[Flag::ReadsFile, Flag::NeedsRead]);
const WRITE: Flags = Flags::of(&[Flag::WritesFile, Flag::NeedsEdit]);
const REDIRECT: Flags = Flags::of(&[Flag::WritesFile, Flag::NeedsEdit, Flag::Redirected]);
const REMOVE: Flags = Flags::of(&[Flag::WritesFile, Flag::NeedsEdit, Flag::Removes]);
const EDIT: Flags = Flags::of(&[Flag::ReadsFile, Flag::WritesFile, Flag::NeedsEdit]);
/// What is copied must lie where it could be edited, and yet a deny of editing it does not count.
const COPY: Flags = Flags::of(&[Flag::ReadsFile, Flag::NeedsEdit]);

pub struct File {
    pub path: String,
    pub flags: Flags,
}

/// What the program makes of a command's operands.
#[derive(Default)]
pub struct Operands {
    pub files: Vec<File>,
    /// Whether it cannot tell which files the command reaches.
    pub are_unclear: bool,
}

/// `values` are those of `words`, with the variables that the program knows put in.
pub fn operands(words: &[Word<'_>], values: &[&str]) -> Operands {
    let Some((program, arguments)) = program_of(values).filter(|(program, _)| program.claude.checks_files) else {
        return Operands::default();
    };
    let access = match program.files.access {
        Some(FileAccess::Edit) if is_read_only(words, values) => FileAccess::Read,
        access => access.unwrap_or(FileAccess::Read),
    };
    let has_glob = words.iter().any(|word| word.has(Expands::Glob));
    let mut are_unclear = match access {
        FileAccess::Read => has_glob && program.files.come_first || values[0] == "cd" && arguments.len() > 1,
        FileAccess::Copy | FileAccess::Move => arguments.iter().any(|word| word.starts_with('-')),
        _ => false,
    };
    let named = program.files_in(arguments);
    let mut files = Vec::new();
    for (place, path) in named.iter().enumerate() {
        let flags = match access {
            FileAccess::Read => READ,
            FileAccess::Remove => REMOVE,
            FileAccess::Edit => EDIT,
            FileAccess::Copy if place + 1 < named.len() => COPY,
            FileAccess::Move if place + 1 < named.len() => EDIT,
            _ if *path == "/dev/null" => continue,
            _ => WRITE,
        };
        let (directory, is_glob) = before_glob(path);
        let is_elsewhere = path.starts_with('~') && !matches!(path.as_bytes().get(1), None | Some(b'/'));
        are_unclear |= is_elsewhere || path.contains(['$', '`']) || is_glob && (flags != READ || path.contains(".."));
        match access {
            // Removing all that a directory holds is as bad as removing it.
            FileAccess::Remove if is_glob && path.rsplit('/').next() != Some("*") => {}
            _ if is_glob && access != FileAccess::Remove && flags != READ => {}
            FileAccess::Remove if is_glob => {
                files.push(File { path: directory.into(), flags: Flags::of(&[Flag::Removes]) })
            }
            _ => files.push(File { path: directory.into(), flags }),
        }
    }
    Operands { files, are_unclear }
}

/// A glob counts as the directory that it starts in.
fn before_glob(path: &str) -> (&str, bool) {
    let Some(glob) = path.find(['*', '?', '[']) else { return (path, false) };
    (path[..glob].rfind('/').map_or(".", |slash| &path[..=slash]), true)
}

pub fn redirected<'s>(
    simple: &'s Simple<'_>,
    value: impl Fn(&Word<'_>) -> String + 's,
) -> impl Iterator<Item = File> + 's {
    simple.files().map(move |(access, word)| File {
        path: value(word),
        flags: if access == Access::Read { READ } else { REDIRECT },
    })
}

/// Whether the command removes what may be the root or home, however its variables turn out.
pub fn may_remove_everything(values: &[&str]) -> bool {
    let is_vital = |path: &&str| {
        let directory = path.trim_end_matches(['/', '*']);
        let is_variable = directory.starts_with('$') && !directory.contains('/');
        let is_all = directory.is_empty() && path.starts_with('/') || directory == "~";
        is_all || is_variable && path.contains('/') || *path == "$(pwd)"
    };
    matches!(values, [program, paths @ ..] if matches!(program.rsplit('/').next(), Some("rm" | "rmdir")) && paths.iter().any(is_vital))
}
