//! Checks of the manual that doctests do not cover: links and ignored code blocks.

use std::fs;
use std::path::PathBuf;

fn read_pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir("../docs").unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.chain(["../README.md".into()]).filter(|path| path.extension().unwrap() == "md");
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn links_resolve_to_files_and_headings() {
    let to_anchor = |line: &str| {
        line.trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
            .replace(['\'', ','], "")
    };
    for (path, text) in read_pages() {
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.contains(':'))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && to_anchor(line) == heading)
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "broken link {link} in {}",
                path.display()
            );
        }
    }
}

#[test]
fn ignored_code_block_is_compiled_in_an_example() {
    let manual: String = read_pages().into_iter().map(|(_, text)| text).collect();
    let blocks: Vec<_> = manual
        .split("```rust,ignore\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    assert!(
        blocks.len() == 1 && include_str!("../../examples/cloud_tokens.rs").contains(blocks[0])
    );
}

/// Rustdoc redirects a reference such as `[text][types.md]` to a module, which it cannot do for an
/// inline link.
#[test]
fn pages_link_by_defined_references_and_are_in_the_rustdoc() {
    let guide = include_str!("../../structured-core/src/guide.rs");
    for (path, text) in read_pages().into_iter().filter(|(path, _)| path.starts_with("../docs")) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(guide.split_whitespace().any(|word| word == name), "{name} is not in guide.rs");
        assert!(!text.contains(".md)") && !text.contains(".md#"), "inline link in {name}");
        let labels = text.split("][").skip(1).filter_map(|rest| rest.split_once(']'));
        for (file, _) in labels.filter(|(label, _)| label.ends_with(".md")) {
            let is_defined = text.contains(&format!("\n[{file}]: {file}\n"));
            assert!(
                is_defined && path.with_file_name(file).exists(),
                "broken link {file} in {name}"
            );
        }
    }
}
