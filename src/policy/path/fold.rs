//! A path as the most lenient server might take it: escapes decoded, case and Unicode form ignored,
//! a `file:` scheme and Windows aliases resolved.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization as _;

use super::{Form, Split};

/// Whether folding can change no more than the ASCII case of `path`.
pub fn is_plain(path: &str) -> bool {
    let bytes = path.as_bytes();
    let ends_oddly = |at: usize| {
        let is_only_a_dot = bytes[at] == b'.' && (at == 0 || bytes[at - 1] == b'/');
        !is_only_a_dot && bytes.get(at + 1).is_none_or(|next| *next == b'/')
    };
    let is_odd = |(at, byte): (usize, &u8)| match byte {
        b'%' | b':' | b'\\' | 0x80.. => true,
        b'.' | b' ' => ends_oddly(at),
        _ => false,
    };
    !path.starts_with("//") && !bytes.iter().enumerate().any(is_odd)
}

/// Decodes percent-escapes, also those that decoding reveals, and compatibility characters such as `．`.
pub fn decode(path: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(path);
    // Few servers decode twice; what is left after four rounds is treated as a name.
    for _ in 0..4 {
        let next: String = percent_encoding::percent_decode_str(&text).decode_utf8_lossy().nfkc().collect();
        if next == text {
            break;
        }
        text = next.into();
    }
    text
}

/// Whether the path has a NUL or a `..` segment, which on Windows may end in spaces.
pub fn climbs(path: &str) -> bool {
    path.contains('\0')
        || path.contains("..") && path.split(['/', '\\']).any(|segment| segment.trim_end_matches(' ') == "..")
}

pub fn is_file_url(path: &str) -> bool {
    path.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:"))
}

/// The folded path, or `None` if it could be anywhere.
pub fn fold(path: &str) -> Option<String> {
    let path = if is_file_url(path) { path.split(['?', '#']).next()? } else { path };
    // Case-insensitive file systems also skip the invisible characters.
    let cased: String = decode(path).chars().filter(|c| c.is_control() || !crate::text::is_hidden(*c)).collect();
    let text: String =
        cased.to_uppercase().chars().flat_map(char::to_lowercase).nfc().collect::<String>().replace('\\', "/");
    if super::has_control(&text) || climbs(&text) {
        return None;
    }
    let text = without_aliases(without_scheme(&text)?)?;
    let segments = text.split('/').map(|segment| {
        let file = segment.find("::$").or(segment.find(":$i30")).map_or(segment, |stream| &segment[..stream]);
        match file.trim_end_matches(['.', ' ']) {
            "" if !segment.is_empty() => ".",
            name => name,
        }
    });
    Some(segments.collect::<Vec<_>>().join("/"))
}

fn without_scheme(path: &str) -> Option<&str> {
    let Some(rest) = path.strip_prefix("file:") else { return Some(path) };
    let local = match rest.strip_prefix("//") {
        Some(rest) => rest.strip_prefix("localhost").unwrap_or(rest),
        None => rest,
    };
    match local.as_bytes() {
        [b'/', _, b':', ..] => local.get(1..),
        [b'/', ..] | [_, b':', ..] => Some(local),
        _ => None,
    }
}

/// Resolves `//?/c:/`, `//?/unc/` and a drive's administrative share. Other device paths could lead anywhere.
fn without_aliases(path: &str) -> Option<Cow<'_, str>> {
    let path = match ["//?/", "//./", "/??/"].iter().find_map(|prefix| path.strip_prefix(prefix)) {
        Some(rest) if let Some(share) = rest.strip_prefix("unc/") => Cow::Owned(format!("//{share}")),
        Some(rest) if rest.as_bytes().get(1) == Some(&b':') => return Some(rest.into()),
        Some(rest) if rest.starts_with("globalroot") || rest.starts_with("volume{") => return None,
        _ => path.into(),
    };
    let share = path.strip_prefix("//").and_then(|rest| rest.split_once('/')).map(|(_, share)| share);
    Some(match share.map(|share| (share, share.as_bytes())) {
        Some((share, [letter, b'$'] | [letter, b'$', b'/', ..])) if letter.is_ascii_alphabetic() => {
            format!("{}:/{}", char::from(*letter), &share[2..]).into()
        }
        _ => path,
    })
}

/// Whether a Windows path has a segment such as `PROGRA~1`, which can stand for any long name.
pub fn has_short_name(path: &Split<'_>, folded_view: &str) -> bool {
    let on_windows = path.form == Form::Unc || folded_view.as_bytes().get(2) == Some(&b':');
    let is_short = |segment: &&str| {
        let stem = segment.split('.').next().unwrap_or_default();
        stem.len() <= 8 && stem.rsplit_once('~').is_some_and(|(_, number)| number.parse::<u32>().is_ok())
    };
    on_windows && path.segments.iter().any(is_short)
}
