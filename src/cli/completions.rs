//! `completions`: tab completion, made from the command line's own definition.

use clap::CommandFactory as _;
use clap_complete::Shell;

use crate::problem::Result;

use super::console::Console;
use super::{Answer, Cli};

/// Git's own completion calls this function for `git trustline`, with its words in `words` and `cword`.
const THROUGH_GIT: &str = r#"
_git_trustline() {
    local COMP_WORDS=(git-trustline "${words[@]:__git_cmd_idx+1}") COMP_CWORD=$((cword - __git_cmd_idx))
    _trustline git-trustline "$cur" "$prev"
}
complete -F _trustline -o bashdefault -o default git-trustline
"#;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  git trustline completions bash > ~/.local/share/bash-completion/completions/git-trustline
  git trustline completions zsh > ~/.zfunc/_git-trustline
  git trustline completions fish > ~/.config/fish/completions/git-trustline.fish")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, console: &mut Console) -> Result<Answer> {
        let mut script = Vec::new();
        // The script for bash loses track of subcommands where the program's name has a hyphen.
        let name = if self.shell == Shell::Bash { "trustline" } else { "git-trustline" };
        clap_complete::generate(self.shell, &mut Cli::command(), name, &mut script);
        console.print(&String::from_utf8_lossy(&script))?;
        if self.shell == Shell::Bash {
            console.print(THROUGH_GIT)?;
        }
        Ok(Answer::Fine)
    }
}
