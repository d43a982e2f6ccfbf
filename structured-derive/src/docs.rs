//! Converts doc comments to schema descriptions, in one pass over their Markdown lines.

/// Joins the lines of a paragraph, as Markdown does. Lists, tables and code keep their lines.
/// Doctests and link targets are for rustdoc, so they are removed.
pub(crate) fn to_description(comments: &[String]) -> String {
    let (mut text, mut separator) = (String::new(), "");
    // Inside a code block, whether it is a doctest.
    let mut code_block = None;
    for line in comments.iter().flat_map(|comment| split_lines(comment)) {
        let fence_info = line.strip_prefix("```").map(|info| info.trim_start_matches('`'));
        let is_code = code_block.is_some() || fence_info.is_some();
        let is_doctest = code_block.or(fence_info.map(is_doctest_fence)) == Some(true);
        if fence_info.is_some() {
            code_block = code_block.is_none().then_some(is_doctest);
        }
        let is_item = line.starts_with(['-', '*', '#', '|', '>'])
            || line.split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok());
        if !text.is_empty() && (line.is_empty() || is_item || is_code) {
            separator = "\n";
        }
        if is_doctest {
            remove_examples_heading(&mut text);
            separator = if text.is_empty() { "" } else { separator };
        } else if !line.is_empty() && (is_code || !is_link_definition(line)) {
            text.push_str(separator);
            if is_code {
                text.push_str(line)
            } else {
                push_without_links(&mut text, line)
            }
            separator = if fence_info.is_some() { "\n" } else { " " };
        }
    }
    text
}

fn split_lines(comment: &str) -> impl Iterator<Item = &str> {
    let is_block = comment.contains('\n');
    comment.split('\n').map(str::trim).map(move |line| match line.strip_prefix('*') {
        Some(rest) if is_block => rest.trim_start(),
        _ => line,
    })
}

/// Whether rustdoc compiles a code block whose info string is `info`.
fn is_doctest_fence(info: &str) -> bool {
    const ATTRIBUTES: &[&str] =
        &["", "rust", "no_run", "should_panic", "compile_fail", "test_harness", "standalone_crate"];
    let is_attribute = |word: &str| {
        ATTRIBUTES.contains(&word) || word.starts_with("ignore") || word.starts_with("edition")
    };
    info.split([',', ' ']).all(is_attribute) || info.starts_with("rust")
}

/// Removes a trailing `# Examples`, whose doctest is removed too.
fn remove_examples_heading(text: &mut String) {
    let start = text.rfind('\n').map_or(0, |newline| newline + 1);
    let heading = text[start..].strip_prefix('#').map(|rest| rest.trim_start_matches('#').trim());
    if matches!(heading, Some("Example" | "Examples")) {
        text.truncate(start.saturating_sub(1));
    }
}

/// Whether `line` is `[label]: target`, where `target` is a path or a URL without spaces.
fn is_link_definition(line: &str) -> bool {
    let target = line.strip_prefix('[').and_then(|rest| rest.split_once("]: "));
    target.is_some_and(|(label, target)| {
        !target.contains(' ') && (label.starts_with('`') || target.contains([':', '/']))
    })
}

/// Appends `line`, with each of `[label](target)` and ``[`Name`]`` reduced to its label. Other
/// brackets, as in `[0, 1]` or `items[0](x)`, are text.
fn push_without_links(text: &mut String, mut line: &str) {
    while let Some((before, rest)) = line.split_once('[') {
        text.push_str(before);
        let is_in_code = text.rsplit('\n').next().unwrap_or("").matches('`').count() % 2 == 1;
        let starts_word = !text.ends_with(|c: char| c.is_alphanumeric() || c == ']');
        match split_link(rest).filter(|_| starts_word && !is_in_code) {
            Some((label, after)) => {
                text.push_str(label);
                line = after;
            }
            None => {
                text.push('[');
                line = rest;
            }
        }
    }
    text.push_str(line);
}

/// For the text after a `[` that opens a link, returns the label and the text after the link.
fn split_link(text: &str) -> Option<(&str, &str)> {
    let (label, rest) = text.split_once(']')?;
    let is_code_label = label.len() > 2 && label.starts_with('`') && label.ends_with('`');
    let inline = rest.strip_prefix('(').and_then(|rest| {
        // A function's path may end in `()`.
        let end = rest.find(')')?;
        let end = if rest[..end].ends_with('(') { end + 1 } else { end };
        Some((&rest[..end], rest.get(end..)?.strip_prefix(')')?))
    });
    let reference = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    match (inline, reference) {
        (Some((target, after)), _) if !target.contains([' ', '|']) => Some((label, after)),
        (_, Some((target, after))) if is_code_label || target.contains("::") => {
            Some((label, after))
        }
        _ => is_code_label.then_some((label, rest)),
    }
}

#[cfg(test)]
mod tests {
    /// Converts `text` as if each of its lines were a `///` comment.
    fn convert_doc_comment(text: &str) -> String {
        super::to_description(&Vec::from_iter(text.lines().map(|line| format!(" {line}"))))
    }

    #[test]
    fn paragraph_lines_are_joined() {
        assert_eq!(convert_doc_comment("\nOne\ntwo.\n\n\nThree.\n"), "One two.\nThree.");
        assert_eq!(convert_doc_comment(""), "");
    }

    #[test]
    fn lists_and_tables_keep_line_breaks() {
        let text = "Levels:\n- low\n* high\n1. first\n| a | b |\n> quote";
        assert_eq!(convert_doc_comment(text), text);
        assert_eq!(convert_doc_comment("- one\n  item"), "- one item");
    }

    #[test]
    fn block_comment_asterisks_are_removed() {
        let comment = "\r\n * One\r\n * two.\r\n *\r\n * Three.\r\n ".to_owned();
        assert_eq!(super::to_description(&[comment]), "One two.\nThree.");
    }

    #[test]
    fn doctests_and_their_heading_are_removed() {
        for info in ["", "rust", "no_run", "rust,ignore", "edition2021", "ignore-windows"] {
            let text = format!("Before.\n\n# Examples\n\n```{info}\nlet x = 1;\n```\nAfter.");
            assert_eq!(convert_doc_comment(&text), "Before.\nAfter.", "{info}");
        }
        assert_eq!(convert_doc_comment("# Example\n```\nrun();\n```\nAfter."), "After.");
    }

    #[test]
    fn other_code_blocks_are_kept() {
        let text = "Format:\n```text\n[a](b)\nc\n```\nAfter.";
        assert_eq!(convert_doc_comment(text), text);
    }

    #[test]
    fn links_are_reduced_to_labels() {
        assert_eq!(convert_doc_comment("See [ISO 4217](https://example.com/a)."), "See ISO 4217.");
        assert_eq!(convert_doc_comment("A [`Line`] or [one][crate::Line]."), "A `Line` or one.");
        assert_eq!(convert_doc_comment("Call [`new`](Self::new()) first."), "Call `new` first.");
        assert_eq!(convert_doc_comment("A [`Line`].\n\n[`Line`]: crate::Line"), "A `Line`.");
    }

    #[test]
    fn other_brackets_are_kept() {
        for text in ["In [0, 1].", "items[0](x)", "`[a](b)`", "[a-z][0-9]", "[note]: be brief", "["]
        {
            assert_eq!(convert_doc_comment(text), text);
        }
    }
}
