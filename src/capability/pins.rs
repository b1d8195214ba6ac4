//! Whether a command downloads the program that it runs, without saying which version.

use super::commands::lookup;
use crate::programs::{self, Argument};

/// Options whose value is the package, where the operand is only one of its programs.
const PACKAGE_OPTIONS: [&str; 3] = ["--from", "--package", "--spec"];

/// The package or image that `command` fetches in whatever version is the newest.
pub fn unpinned_package(command: &str) -> Option<&str> {
    // The runner may stand behind `cmd /c`, `env` or `sh -c`, so quotes count for nothing here.
    let words = Vec::from_iter(command.split([' ', '\t', '\n', '"', '\'']).filter(|word| !word.is_empty()));
    (0..words.len()).find_map(|place| package_of(&words[place..])).filter(|package| !is_pinned(package))
}

fn package_of<'w>(words: &[&'w str]) -> Option<&'w str> {
    let name = words[0].rsplit('/').next()?;
    let known = lookup(name)?;
    let rest = known.downloads.iter().find_map(|opening| {
        let opening = Vec::from_iter(opening.split_ascii_whitespace());
        words[1..].strip_prefix(&opening[..])
    })?;
    let takes_value = |option: &str| {
        let mut entries = programs::named(name).iter();
        PACKAGE_OPTIONS.contains(&option)
            || known.values.has(option)
            || entries.any(|it| it.program().values.has(option))
    };
    for (_, argument) in programs::arguments(rest, takes_value) {
        match argument {
            Argument::Option { name, .. } if matches!(&*name, "--no-install" | "--no" | "--offline") => return None,
            Argument::Option { name, value } if PACKAGE_OPTIONS.contains(&&*name) => return value,
            Argument::Option { .. } => {}
            Argument::Operand(package) => return Some(package).filter(|it| !it.starts_with(['.', '/', '$', '~'])),
        }
    }
    None
}

/// Whether it names one release, a commit or a digest. `@1` and `@^1.2.3` are ranges.
fn is_pinned(package: &str) -> bool {
    let package = package.split('[').next().filter(|_| package.ends_with(']')).unwrap_or(package);
    let Some((name, version)) = package.rsplit_once(['@', '=', ':', '#']) else { return false };
    let is_hash = version.len() >= 40 && version.chars().all(|c| c.is_ascii_hexdigit());
    let numbers = version.trim_start_matches('v').split('.');
    let is_release = numbers.take_while(|part| part.starts_with(|c: char| c.is_ascii_digit())).count() >= 3;
    !name.ends_with(['>', '<', '~']) && (is_hash || is_release || name.ends_with('=') && !version.contains('*'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_one_release_is_a_pin() {
        let commit = format!("uvx --from git+https://example.com/tool@{} tool", "a".repeat(40));
        for (command, expected) in [
            ("npx -y @scope/server@latest --port 1", Some("@scope/server@latest")),
            ("cmd /c npx -y @scope/server", Some("@scope/server")),
            ("sh -c 'pnpm dlx server@1'", Some("server@1")),
            ("uvx --python 3.12 --from git+https://example.com/tool tool", Some("git+https://example.com/tool")),
            ("uvx tool>=1.2.3", Some("tool>=1.2.3")),
            ("docker run -i --rm -e TOKEN example.com/server", Some("example.com/server")),
            ("npx -y @scope/server@1.2.3", None),
            ("uvx tool==1.2", None),
            ("docker run -i example.com/server:v1.2.3", None),
            ("npx --no-install server", None),
            ("node server.js", None),
            (&commit, None),
        ] {
            assert_eq!(super::unpinned_package(command), expected, "{command}");
        }
    }
}
