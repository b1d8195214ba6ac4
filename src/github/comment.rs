//! The one comment that a pull request gets, through GitHub's REST API.
//!
//! `curl` makes the requests: every runner has it, set up with that runner's proxy and certificates.

use std::io::Write as _;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::canonical;
use crate::problem::{Problem, Result};

/// Opens the comment, so that a later run finds it.
const MARKER: &str = "<!-- git trustline -->";
const PAGE: usize = 100;
const MOST_PAGES: usize = 100;

/// One repository's part of the API.
pub struct Api {
    /// Without a final slash.
    pub root: String,
    /// `OWNER/NAME`.
    pub repository: String,
    pub token: String,
}

impl Api {
    /// Makes the comment on a pull request say `markdown`. If there is none yet, one is added only if it is `news`.
    pub fn keep_comment(&self, pull_request: u64, markdown: &str, news: bool) -> Result<()> {
        let body = json!({"body": format!("{MARKER}\n{markdown}")});
        let issues = format!("repos/{}/issues", self.repository);
        match self.own_comment(&format!("{issues}/{pull_request}/comments"))? {
            Some(comment) if comment["body"] == body["body"] => Ok(()),
            Some(comment) => {
                let id = comment["id"].as_u64().unwrap_or_default();
                self.request("PATCH", &format!("{issues}/comments/{id}"), Some(&body)).map(drop)
            }
            None if news => self.request("POST", &format!("{issues}/{pull_request}/comments"), Some(&body)).map(drop),
            None => Ok(()),
        }
    }

    /// Anyone can write the marker, and could edit the report afterwards, so the author has to be right too.
    fn own_comment(&self, list: &str) -> Result<Option<Value>> {
        // A workflow's or an app's token is no user's, and is refused here.
        let user = self.request("GET", "user", None).ok();
        let is_own = |comment: &&Value| {
            comment["body"].as_str().is_some_and(|body| body.starts_with(MARKER))
                && match &user {
                    Some(user) => comment["user"]["login"] == user["login"],
                    None => comment["user"]["type"] == "Bot",
                }
        };
        for page in 1..=MOST_PAGES {
            let listed = self.request("GET", &format!("{list}?per_page={PAGE}&page={page}"), None)?;
            let comments = listed.as_array().map_or(&[][..], Vec::as_slice);
            let own = comments.iter().find(is_own);
            if own.is_some() || comments.len() < PAGE {
                return Ok(own.cloned());
            }
        }
        Ok(None)
    }

    fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        let unavailable = |cause: std::io::Error| Problem::new(format!("cannot run `curl`: {cause}"));
        let mut curl = Command::new("curl");
        curl.args(["--disable", "--silent", "--show-error", "--max-time", "30", "--write-out", "\n%{http_code}"]);
        curl.args(["--request", method, "--url", &format!("{}/{path}", self.root), "--header", "@-"]);
        let mut file = tempfile::NamedTempFile::new().map_err(unavailable)?;
        if let Some(body) = body {
            file.write_all(body.to_string().as_bytes()).map_err(unavailable)?;
            curl.arg("--data-binary").arg(format!("@{}", file.path().display()));
        }
        // The headers go through stdin, since any process can read another's arguments.
        let headers = format!(
            "Authorization: Bearer {}\nAccept: application/vnd.github+json\nContent-Type: application/json\n",
            self.token
        );
        let curl = curl.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let output = curl.spawn().and_then(|mut child| {
            child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(headers.as_bytes()))?;
            child.wait_with_output()
        });
        let output = output.map_err(unavailable)?;
        if !output.status.success() {
            return Err(Problem::new(String::from_utf8_lossy(&output.stderr).trim()).into());
        }
        let answer = String::from_utf8_lossy(&output.stdout);
        let (body, status) = answer.rsplit_once('\n').unwrap_or_default();
        match status {
            "200" | "201" => canonical::parse(body.as_bytes())
                .map_err(|cause| Problem::new(format!("GitHub's answer is not valid JSON: {cause}")).into()),
            "401" | "403" | "404" => Err(Problem::new(format!("the token may not comment (HTTP {status})"))
                .remedy("that is usual for a fork; otherwise give the job `pull-requests: write`")
                .into()),
            _ => Err(Problem::new(format!("GitHub answered with HTTP {status}")).into()),
        }
    }
}
