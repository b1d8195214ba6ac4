//! Policies and calls from a seed, in the words of each engine.
//!
//! The peers are given the easy part: a call reaches them with its host parsed out, its path clean, its
//! command alone on its line and its quota counted. `git trustline` does all of that itself.

use fastrand::Rng;
use git_trustline::Call;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Tool globs, substring and regex denies, path roots, hosts and quotas.
    Mixed,
    /// Nine rules in ten on one shell argument, as in agents' own files.
    Shell,
}

pub const SHAPES: [Shape; 2] = [Shape::Mixed, Shape::Shell];
pub const SIZES: [usize; 3] = [10, 100, 1000];

#[derive(Clone)]
pub enum Rule {
    AllowTools { prefix: String },
    DenySubstring { text: String },
    DenyInOrder { first: String, second: String },
    AllowPath { prefix: String, root: String },
    AllowHost { host: String, subdomains: bool },
    Quota { prefix: String, limit: u32 },
    Command { allow: bool, start: String },
}

#[derive(Clone)]
pub struct Policy(pub Vec<Rule>);

/// A call as the peers get it. An empty text is a missing argument.
#[derive(Default)]
pub struct Request {
    pub tool: String,
    pub path: String,
    pub host: String,
    pub text: String,
    pub command: String,
}

fn word(random: &mut Rng) -> String {
    let syllable =
        |random: &mut Rng| [b"bdfgklmnprstvz"[random.usize(..14)], b"aeiou"[random.usize(..5)]].map(char::from);
    (0..random.usize(3..5)).flat_map(|_| syllable(random)).collect()
}

impl Policy {
    pub fn draw(random: &mut Rng, shape: Shape, size: usize) -> Self {
        let mut rules = Vec::<Rule>::new();
        for number in 0..size {
            // The first rules are one of each kind, so that every edit has something to work on.
            let kind = match shape {
                Shape::Mixed if number < 6 => number,
                Shape::Shell if number < 4 => number,
                Shape::Shell if random.u32(..10) > 0 => 6,
                _ => random.usize(..6),
            };
            let [a, b, c] = [(); 3].map(|()| word(random));
            let opened = rules
                .iter()
                .rev()
                .find_map(|rule| if let Rule::AllowTools { prefix } = rule { Some(prefix.clone()) } else { None });
            rules.push(match kind {
                0 => Rule::AllowTools { prefix: format!("{a}.get_") },
                1 => Rule::DenySubstring { text: format!("--{a}") },
                2 => Rule::AllowPath {
                    prefix: ["fs.read_", "fs.write_", "git."][random.usize(..3)].to_owned(),
                    root: format!("/srv/{a}/{b}"),
                },
                3 => Rule::AllowHost { host: format!("{a}.{b}.test"), subdomains: false },
                4 => Rule::DenyInOrder { first: a, second: b },
                5 => Rule::Quota { prefix: format!("{}{c}", opened.unwrap_or_default()), limit: random.u32(5..500) },
                _ => Rule::Command { allow: random.u32(..5) > 0, start: format!("{a} {b} ") },
            });
        }
        random.shuffle(&mut rules);
        Self(rules)
    }

    /// A call that one of the rules is about, or that just misses it.
    pub fn request(&self, random: &mut Rng) -> Request {
        let (near_miss, [a, b]) = (random.u32(..4) == 0, [(); 2].map(|()| word(random)));
        let miss = if near_miss { "q" } else { "" };
        let open_tool = self
            .0
            .iter()
            .find_map(|rule| if let Rule::AllowTools { prefix } = rule { Some(format!("{prefix}{a}")) } else { None });
        let with_text = |text| Request { tool: open_tool.clone().unwrap_or_default(), text, ..Request::default() };
        match &self.0[random.usize(..self.0.len())] {
            Rule::AllowTools { prefix } | Rule::Quota { prefix, .. } => {
                Request { tool: format!("{miss}{prefix}{a}"), ..with_text(format!("about {b}")) }
            }
            Rule::DenySubstring { text } => with_text(format!("run {b} {} now", &text[usize::from(near_miss)..])),
            Rule::DenyInOrder { first, second } => {
                with_text(if near_miss { format!("{second} {b} {first}") } else { format!("{first} {b} {second}") })
            }
            Rule::AllowPath { prefix, root } => Request {
                tool: format!("{prefix}file"),
                path: format!("{root}{miss}/{a}/{b}.rs"),
                ..Request::default()
            },
            Rule::AllowHost { host, .. } => {
                Request { tool: "web.fetch".to_owned(), host: format!("{miss}{host}"), ..Request::default() }
            }
            Rule::Command { start, .. } => Request {
                tool: "shell.run".to_owned(),
                command: format!("{miss}{start}--{a} {b}"),
                ..Request::default()
            },
        }
    }

    pub fn trustline(&self) -> String {
        let rules = self.0.iter().enumerate().map(|(number, rule)| {
            let (effect, tools, test) = match rule {
                Rule::Quota { prefix, limit } => {
                    return format!("\n[[quota]]\nid = \"q{number}\"\ntools = [\"{prefix}*\"]\nlimit = {limit}\n");
                }
                Rule::AllowTools { prefix } => ("allow", format!("{prefix}*"), String::new()),
                Rule::DenySubstring { text } => ("deny", "*".to_owned(), format!("when.text.contains = \"{text}\"\n")),
                Rule::DenyInOrder { first, second } => {
                    ("deny", "*".to_owned(), format!("when.text.regex = \"(?s){first}.*{second}\"\n"))
                }
                Rule::AllowPath { prefix, root } => {
                    ("allow", format!("{prefix}*"), format!("when.path.under = [\"{root}\"]\n"))
                }
                Rule::AllowHost { host, subdomains } => {
                    let more = if *subdomains { format!(", \"*.{host}\"") } else { String::new() };
                    ("allow", "web.fetch".to_owned(), format!("when.url.host = [\"{host}\"{more}]\n"))
                }
                Rule::Command { allow, start } => (
                    if *allow { "allow" } else { "deny" },
                    "shell.run".to_owned(),
                    format!("when.command.command = \"{start}*\"\n"),
                ),
            };
            format!("\n[[rule]]\nid = \"r{number}\"\neffect = \"{effect}\"\ntools = [\"{tools}\"]\n{test}")
        });
        format!("version = \"trustline.policy/v2\"\nname = \"benchmark\"\n{}", rules.collect::<String>())
    }

    pub fn cedar(&self) -> String {
        let rules = self.0.iter().map(|rule| {
            let (allow, test) = match rule {
                Rule::AllowTools { prefix } => (true, format!("context.tool like \"{prefix}*\"")),
                Rule::DenySubstring { text } => (false, format!("context.text like \"*{text}*\"")),
                Rule::DenyInOrder { first, second } => (false, format!("context.text like \"*{first}*{second}*\"")),
                Rule::AllowPath { prefix, root } => {
                    (true, format!("context.tool like \"{prefix}*\" && (context.path == \"{root}\" || context.path like \"{root}/*\")"))
                }
                Rule::AllowHost { host, subdomains } => {
                    let more = if *subdomains { format!(" || context.host like \"*.{host}\"") } else { String::new() };
                    (true, format!("context.tool == \"web.fetch\" && (context.host == \"{host}\"{more})"))
                }
                Rule::Quota { prefix, limit } => (false, format!("context.tool like \"{prefix}*\" && context.used >= {limit}")),
                Rule::Command { allow, start } => (*allow, format!("context.tool == \"shell.run\" && context.command like \"{start}*\"")),
            };
            format!("{} (principal, action, resource) when {{ {test} }};\n", if allow { "permit" } else { "forbid" })
        });
        rules.collect()
    }

    pub fn rego(&self) -> String {
        let rules = self.0.iter().map(|rule| match rule {
            Rule::AllowTools { prefix } => format!("permit if startswith(input.tool, \"{prefix}\")\n"),
            Rule::DenySubstring { text } => format!("forbid if contains(input.text, \"{text}\")\n"),
            // OPA caches only a hundred compiled regular expressions, so this is its quicker spelling.
            Rule::DenyInOrder { first, second } => {
                format!("forbid if {{ at := indexof(input.text, \"{first}\"); at >= 0; contains(substring(input.text, at + {}, -1), \"{second}\") }}\n", first.len())
            }
            Rule::AllowPath { prefix, root } => format!("permit if {{ startswith(input.tool, \"{prefix}\"); startswith(input.path, \"{root}/\") }}\n"),
            Rule::AllowHost { host, .. } => format!("permit if {{ input.tool == \"web.fetch\"; input.host == \"{host}\" }}\n"),
            Rule::Quota { prefix, limit } => format!("forbid if {{ startswith(input.tool, \"{prefix}\"); input.used >= {limit} }}\n"),
            Rule::Command { allow, start } => {
                format!("{} if {{ input.tool == \"shell.run\"; startswith(input.command, \"{start}\") }}\n", if *allow { "permit" } else { "forbid" })
            }
        });
        format!(
            "package policy\ndefault allow := false\nallow if {{ permit; not forbid }}\n{}",
            rules.collect::<String>()
        )
    }
}

pub const CEDAR_SCHEMA: &str = "entity Agent; entity Server;
action call appliesTo { principal: Agent, resource: Server,
    context: { tool: String, path: String, host: String, text: String, command: String, used: Long } };";

impl Request {
    pub fn call(&self) -> Call {
        let url = if self.host.is_empty() { String::new() } else { format!("https://{}/docs/index.html", self.host) };
        let arguments = [("path", &self.path), ("url", &url), ("text", &self.text), ("command", &self.command)];
        let given = arguments
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| (name.to_owned(), value.as_str().into()));
        Call { tool: self.tool.clone(), arguments: given.collect() }
    }

    pub fn context(&self) -> Value {
        json!({"tool": self.tool, "path": self.path, "host": self.host, "text": self.text, "command": self.command, "used": 0})
    }
}

/// One JSON-RPC line that makes the call.
pub fn line(id: usize, call: &Call) -> String {
    format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": call.tool, "arguments": call.arguments}})
    )
}

pub fn transcript(policy: &Policy, random: &mut Rng, calls: usize) -> String {
    (0..calls).map(|id| line(id, &policy.request(random).call())).collect()
}
