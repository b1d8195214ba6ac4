//! Names that are one and the same on macOS or Windows.

use unicode_normalization::UnicodeNormalization as _;

use crate::text::is_hidden;

/// One spelling for all the paths that some file system takes for `path`. Such systems ignore letter case, the
/// composition of accents, invisible characters, and dots and spaces at the end of a name.
pub fn folded(path: &str) -> String {
    let lower = match path.is_ascii() {
        true => path.to_ascii_lowercase(),
        false => {
            let visible = path.nfkc().filter(|c| !is_hidden(*c));
            visible.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
        }
    };
    Vec::from_iter(lower.split('/').map(|name| name.trim_end_matches(['.', ' ']))).join("/")
}
