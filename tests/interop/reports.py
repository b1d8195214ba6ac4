"""Reads every report format with the parser that its consumer uses, on a change full of markup.

Usage: python3 reports.py BINARY SARIF_SCHEMA. Needs cmarkgfm and jsonschema.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import unicodedata
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
import jsonschema

BINARY, SCHEMA = Path(sys.argv[1]).resolve(), json.loads(Path(sys.argv[2]).read_text(encoding="utf-8-sig"))
POLICY = ".trustline/policies/<b>a,b:c %0A ##[x].toml"
PLAIN = [
    "<script>alert(1)</script><img src=x>",
    '</code></td></table></details><!-- " onload="x',
    "[link](https://example.invalid) ![i](x) www.example.invalid https://example.invalid",
    "a` <i>b</i> `c",
    "``` | cell | \\| <u>",
    "*em* _em_ ~~del~~ # head @someone",
    "::error::forged",
    "x ##[error]forged",
    "%0A::error::forged {0}",
]
HIDDEN = ["a\n::error::forged\r\n# head", "a\x1b[2J\x1b]8;;x\x07\x9b", "a\u202eb\u2066c\u2028d"]
MARKDOWN_TAGS = {
    "h3",
    "h4",
    "p",
    "strong",
    "code",
    "br",
    "details",
    "summary",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
}
PAGE_TAGS = MARKDOWN_TAGS | {"html", "meta", "title", "style", "header", "h1", "h2", "b", "div", "span"}


class Markup(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.attributes: set[str] = set()
        self.text = ""
        self.feed(source)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data: str) -> None:
        self.text += data


def run(top: Path, *command: str) -> str:
    environment = {"HOME": str(top), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(command, cwd=top / "work", env=environment, capture_output=True)
    assert done.returncode in (0, 1), (command, done.stderr)
    return done.stdout.decode()


def build(top: Path) -> None:
    """A protected repository, and a commit with the texts in ids, tools, arguments, fixtures, hooks and its subject."""
    work = top / "work"
    for directory in (".trustline/policies", ".trustline/fixtures", ".claude"):
        (work / directory).mkdir(parents=True)
    (top / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    policy = 'version = "trustline.policy/v2"\nname = "agent"\n'
    (work / POLICY).write_text(policy)
    run(top, "git", "init", "-q")
    run(top, str(BINARY), "init")
    run(top, "git", "add", "-A")
    run(top, "git", "commit", "-qm", "Protect")

    cases = ""
    for text in PLAIN + HIDDEN:
        quoted, tool = json.dumps(text), json.dumps(text if text in PLAIN else "tool")
        for name in (quoted, json.dumps(f"{text}2")):
            policy += f'[[rule]]\nid = {name}\neffect = "allow"\ntools = [{tool}]\nwhen.v.equals = {quoted}\n'
        cases += f'[[case]]\nname = {quoted}\ntool = {tool}\narguments = {{ v = {quoted} }}\nexpect = "deny"\n'
    (work / POLICY).write_text(policy)
    (work / ".trustline/fixtures/own.toml").write_text(cases)
    hooks = [{"matcher": text, "hooks": [{"type": "command", "command": text}]} for text in PLAIN + HIDDEN]
    (work / ".claude/settings.json").write_text(json.dumps({"hooks": {"PreToolUse": hooks}}))
    run(top, "git", "add", "-A")
    run(top, "git", "commit", "-qm", HIDDEN[1] + PLAIN[7])


def check_lines(output: str, annotated: bool) -> None:
    """Holds for every format, since any of them may be printed in a terminal or a job's log."""
    hidden = [c for c in output if c != "\n" and unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp")]
    assert not hidden and "##[" not in output, (hidden, output)
    for line in output.split("\n"):
        if line.lstrip().startswith("::"):
            assert annotated and re.match(r"::(error|warning|notice) (file=[^,:]+,line=\d+,)?title=[^,:]+::", line), (
                line
            )
            assert "%0A::" not in line, line


def check_markup(markup: Markup, tags: set[str], attributes: set[str]) -> None:
    assert markup.tags <= tags and markup.attributes <= attributes, (markup.tags - tags, markup.attributes)
    # Backticks may have become a code span; all else must be there to read.
    shown = markup.text.replace("\\u0023", "#").replace("\\u003a", ":").replace("`", "")
    for text in PLAIN:
        assert text.replace("`", "") in shown, (text, shown)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        top = Path(directory)
        build(top)
        for form in ("text", "json"):
            check_lines(run(top, str(BINARY), "log", "--format", form), annotated=False)
        for command in (["check", "HEAD~..HEAD"], ["diff", "HEAD~", "HEAD"], ["lint"]):
            forms = ("text", "json", "markdown", "html", "sarif", "github")
            output = {form: run(top, str(BINARY), *command, "--format", form) for form in forms}
            for form in forms:
                check_lines(output[form], annotated=form == "github")
            unsafe = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
            rendered = cmarkgfm.markdown_to_html_with_extensions(
                output["markdown"], unsafe, ["table", "autolink", "strikethrough"]
            )
            check_markup(Markup(rendered), MARKDOWN_TAGS, set())
            check_markup(
                Markup(output["html"]), PAGE_TAGS, {"class", "open", "lang", "charset", "name", "content", "http-equiv"}
            )

            sarif = json.loads(output["sarif"])
            jsonschema.validate(sarif, SCHEMA, format_checker=jsonschema.FormatChecker())
            results = sarif["runs"][0]["results"]
            assert len(results) >= len(PLAIN + HIDDEN)
            assert not any("](" in result["message"]["text"] for result in results)
            if command != ["lint"]:
                policies = json.loads(output["json"])["policies"]
                values = {change["witness"]["arguments"]["v"] for policy in policies for change in policy["changes"]}
                assert values == set(PLAIN + HIDDEN), values
    print("reports: 3 commands in 6 formats are inert, and the SARIF is valid")


if __name__ == "__main__":
    main()
