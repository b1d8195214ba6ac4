//! Changes to a file's text that leave the rest of it as it was.

use crate::location::Span;

/// `text` without the list items, members or statements at `spans`, and without the commas that they no longer need.
pub fn without(text: &str, spans: &[Span]) -> String {
    let mut spans = spans.to_vec();
    spans.sort_by_key(|span| span.bytes().start);
    let (mut kept, mut done) = (String::with_capacity(text.len()), 0);
    for bytes in spans.into_iter().map(Span::bytes) {
        let (Some(before), Some(after)) = (text.get(done..bytes.start), text.get(bytes.end..)) else { continue };
        kept.push_str(before);
        match after.trim_start().strip_prefix(',') {
            Some(rest) => done = text.len() - rest.len(),
            None => {
                // This was the last item, so the one before it now is.
                if let Some(comma) = kept.trim_end().strip_suffix(',').map(str::len) {
                    kept.remove(comma);
                }
                done = bytes.end;
            }
        }
    }
    kept + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_of_a_list_is_still_one() {
        let text = "[1, 2, 3]";
        for (items, expected) in [(&[1][..], "[ 2, 3]"), (&[7], "[1, 2 ]"), (&[4, 7], "[1  ]"), (&[1, 4, 7], "[  ]")] {
            let spans: Vec<Span> = items.iter().map(|at| Span::new(1, *at..at + 1)).collect();
            assert_eq!(without(text, &spans), expected);
        }
    }
}
