//! Leaves `metadata.managedFields` out of YAML before it is parsed. It is half the text of a pod
//! that a server has stored, and parsing is nearly all the cost of reading YAML.

use std::borrow::Cow;
use std::ops::Range;

/// One document, with the lines of its `managedFields` left empty.
pub fn blank_out(text: &str) -> Cow<'_, str> {
    // An anchor in there could be named elsewhere.
    let Some(block) = find(text).filter(|block| !text[block.clone()].contains('&')) else {
        return text.into();
    };
    let lines = memchr::memchr_iter(b'\n', text[block.clone()].as_bytes()).count();
    [&text[..block.start], &"\n".repeat(lines), &text[block.end..]].concat().into()
}

/// Follows keys by their exact indentation, so it never looks into a block scalar.
fn find(text: &str) -> Option<Range<usize>> {
    memchr::memmem::find(text.as_bytes(), b" managedFields:")?;
    let mut lines = lines(text).peekable();
    let top = lines.peek()?.indentation;
    lines.find(|line| line.indentation == top && line.content == "metadata:")?;
    let inner = lines.peek()?.indentation;
    let mut metadata = lines.by_ref().take_while(|line| line.indentation > top);
    let key =
        metadata.find(|line| line.indentation == inner && line.content == "managedFields:")?;
    let value = lines.take_while(|line| {
        line.indentation > inner || (line.indentation == inner && line.content.starts_with("- "))
    });
    Some(key.end..value.last()?.end)
}

struct Line<'a> {
    indentation: usize,
    content: &'a str,
    /// Where the next line starts.
    end: usize,
}

/// The lines that have content.
fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    let all = memchr::memchr_iter(b'\n', text.as_bytes()).map(move |newline| {
        let line = &text[std::mem::replace(&mut start, newline + 1)..newline];
        let indentation = super::split::spaces(line.as_bytes());
        Line { indentation, content: line[indentation..].trim_ascii_end(), end: start }
    });
    all.filter(|line| !matches!(line.content, "" | "---") && !line.content.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_the_block_and_keeps_the_lines() {
        let pod = |block: &str| format!("---\nmetadata:\n  managedFields:\n{block}  name: a\n");
        assert_eq!(blank_out(&pod("  - a:\n      b: {}\n  - c: 1\n")), pod("\n\n\n"));
    }

    #[test]
    fn leaves_anchors_and_lookalikes() {
        for text in [
            "metadata:\n  managedFields:\n  - time: &t now\n",
            "metadata:\n  annotations:\n    a: |\n      managedFields:\n      - b\n",
            "metadata:\n  name: a\nspec:\n  managedFields:\n  - b\n",
            "data: |\n  metadata:\n    managedFields:\n    - b\n",
        ] {
            assert_eq!(blank_out(text), text);
        }
    }
}
