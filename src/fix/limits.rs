//! New rules that ask or deny, as each vendor spells them. The spellings are in `limits.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::json;

use crate::formats::edit::{Addition, on_one_line};
use crate::policy::Level;

/// By the name of the format.
pub static SPELLINGS: LazyLock<BTreeMap<String, Spelling>> =
    LazyLock::new(|| toml::from_str(include_str!("limits.toml")).unwrap_or_default());

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spelling {
    pub agent: String,
    pub new: Option<String>,
    pub empty: String,
    ask: Option<String>,
    deny: Option<String>,
    starts: [String; 3],
    forms: Vec<Form>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Form {
    about: About,
    list: Option<Vec<String>>,
    item: Option<String>,
    member: Option<Vec<String>>,
    first: Option<Vec<String>>,
    value: Option<bool>,
    lines: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum About {
    Command,
    Prefix,
    Read,
    Write,
    Host,
    Tool,
    Mcp,
}

/// Some calls that are to be stopped, in no vendor's spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limit(pub About, pub String);

impl Spelling {
    /// The ways in which this format might hold the limit's calls to `level`.
    pub fn additions(&self, Limit(about, text): &Limit, level: Level) -> Vec<Addition> {
        let Some(effect) = (if level == Level::Denied { &self.deny } else { &self.ask }) else { return Vec::new() };
        let text = if matches!(about, About::Read | About::Write) { self.path(text) } else { text.clone() };
        // The user's text goes in last, so that nothing in it is taken for a placeholder.
        let filled = |template: &String| template.replace("{effect}", effect).replace("{text}", &text);
        let keys = |keys: &Vec<String>| Vec::from_iter(keys.iter().map(filled));
        let additions = self.forms.iter().filter(|form| form.about == *about).filter_map(|form| {
            let value = form.value.map_or_else(|| json!(effect), |value| json!(value));
            Some(match form {
                Form { list: Some(list), item: Some(item), .. } => Addition::Item(keys(list), filled(item).into()),
                Form { member: Some(member), .. } => Addition::Member(keys(member), value),
                Form { first: Some(first), .. } => Addition::FirstMember(keys(first), value),
                Form { lines, .. } => {
                    let lines = lines.as_ref()?.replace("{effect}", effect);
                    Addition::Lines(match lines.contains("{words}") {
                        true => lines.replace("{words}", &on_one_line(&json!(shlex::split(&text)?))),
                        false => lines.replace("{text}", &on_one_line(&json!(text))),
                    })
                }
            })
        });
        additions.collect()
    }

    fn path(&self, glob: &str) -> String {
        let [project, home, top] = &self.starts;
        match (glob.strip_prefix("~/"), glob.strip_prefix('/')) {
            (Some(rest), _) => format!("{home}{rest}"),
            (_, Some(rest)) => format!("{top}{rest}"),
            _ if glob.starts_with("**/") => glob.to_owned(),
            _ => format!("{project}{glob}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats;

    #[test]
    fn each_spelling_is_that_of_a_format_which_reads_its_new_file() {
        toml::from_str::<BTreeMap<String, Spelling>>(include_str!("limits.toml")).unwrap();
        for (name, spelling) in &*SPELLINGS {
            let format = formats::all().find(|format| format.name == name).unwrap();
            assert_eq!(format.vendor.unwrap().name, spelling.agent);
            assert!(spelling.new.as_ref().is_none_or(|path| formats::by_path(path).unwrap().name == name), "{name}");
        }
        for vendor in formats::all().filter_map(|format| format.vendor) {
            assert!(SPELLINGS.values().any(|spelling| spelling.agent == vendor.name), "{}", vendor.name);
        }
    }
}
