//! Users' text, made safe for a page or a Markdown document. Hidden characters are shown as escapes.

use std::borrow::Cow;

use crate::text::inert;

const STYLE: &str = include_str!("page.css");

/// The start of every page, up to its body. The page can load nothing and run nothing.
pub fn page_opening(title: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{}</title>\n<style>\n{STYLE}</style>\n",
        html(title)
    )
}

/// Text for an HTML element or a quoted attribute.
pub fn html(text: &str) -> Cow<'_, str> {
    replaced(inert(text), |c| match c {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        '"' => Some("&quot;"),
        '\'' => Some("&#39;"),
        _ => None,
    })
}

/// Text within a line of Markdown, table cells included. It makes no markup, link, mention or reference.
pub fn markdown(text: &str) -> Cow<'_, str> {
    // GitHub finds links and mentions after it has undone escapes, so a comment has to split them.
    let escaped = replaced(inert(text), |c| match c {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        '\\' => Some("\\\\"),
        '`' => Some("\\`"),
        '*' => Some("\\*"),
        '_' => Some("\\_"),
        '~' => Some("\\~"),
        '$' => Some("\\$"),
        '[' => Some("\\["),
        ']' => Some("\\]"),
        '|' => Some("\\|"),
        '#' => Some("\\#<!---->"),
        '@' => Some("@<!---->"),
        _ => None,
    });
    if escaped.contains("://") || escaped.contains("www.") {
        return escaped.replace("://", ":<!---->//").replace("www.", "www<!---->.").into();
    }
    escaped
}

/// A code span that shows `text` as it is, outside a table.
pub fn markdown_code(text: &str) -> String {
    let text = inert(text);
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let padding = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A code span for a table cell, which a bare `|` would end even inside the span.
pub fn markdown_code_cell(text: &str) -> String {
    // Renderers disagree on a backslash before the escaped bar, so that rare text is not set as code.
    if text.contains("\\|") { markdown(text).into_owned() } else { markdown_code(text).replace('|', "\\|") }
}

fn replaced(text: Cow<'_, str>, replacement: impl Fn(char) -> Option<&'static str>) -> Cow<'_, str> {
    if !text.chars().any(|c| replacement(c).is_some()) {
        return text;
    }
    let mut escaped = String::with_capacity(text.len() * 2);
    for c in text.chars() {
        match replacement(c) {
            Some(replacement) => escaped.push_str(replacement),
            None => escaped.push(c),
        }
    }
    escaped.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_a_page() {
        assert_eq!(html("<a b=\"c\">&\u{202e}"), "&lt;a b=&quot;c&quot;&gt;&amp;\\u202e");
    }

    #[test]
    fn text_stays_text_in_markdown() {
        assert_eq!(markdown("[a](http://b) <i> @c\n|"), "\\[a\\](http:<!---->//b) &lt;i&gt; @<!---->c\\\\n\\|");
        assert_eq!(markdown_code("a `` b"), "``` a `` b ```");
        assert_eq!(markdown_code_cell("a | b"), "`a \\| b`");
        assert_eq!(markdown_code_cell("a \\| b"), "a \\\\\\| b");
    }
}
