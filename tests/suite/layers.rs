//! Checks the import graph of the source: the layer order of docs/architecture.md, and no cycles.
//!
//! Each file is tokenized, and every path in it is resolved through `use` declarations to the file
//! that defines the item. A re-export is not a dependency, and `#[cfg(test)]` modules are skipped.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenTree};

type Segments = Vec<String>;

/// The paths in one file, as written.
#[derive(Default)]
struct Module {
    /// The target of each name that a `use` declaration binds.
    bindings: BTreeMap<String, Segments>,
    /// The paths in code and in private `use` declarations.
    references: Vec<Segments>,
}

impl Module {
    fn parse(source: &str) -> Self {
        let tokens: Vec<_> =
            source.parse::<proc_macro2::TokenStream>().unwrap().into_iter().collect();
        let mut module = Self::default();
        module.scan_tokens(&tokens, 0);
        module
    }

    /// `inline_depth` is the number of enclosing inline modules, each of which cancels one `super`.
    fn scan_tokens(&mut self, tokens: &[TokenTree], inline_depth: usize) {
        let text = |index: usize| tokens.get(index).map(format_token).unwrap_or_default();
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let [previous, before_previous] =
                [1, 2].map(|distance| text(index.wrapping_sub(distance)));
            let mut len = 1;
            match token {
                TokenTree::Group(group) => {
                    let depth = inline_depth + usize::from(before_previous == "mod");
                    let is_test_module = before_previous == "mod" && previous == "tests";
                    if !is_test_module {
                        self.scan_tokens(&Vec::from_iter(group.stream()), depth);
                    }
                }
                TokenTree::Ident(word) if word == "use" && text(index + 1) != "<" => {
                    len = tokens[index..]
                        .iter()
                        .take_while(|token| format_token(token) != ";")
                        .count();
                    let is_reexport =
                        previous == "pub" || before_previous == "pub" && previous == "()";
                    for (name, path) in expand_tree(&tokens[index + 1..index + len], &[]) {
                        let path = strip_inline_supers(path, inline_depth);
                        if !is_reexport {
                            self.references.push(path.clone());
                        }
                        self.bindings.insert(name, path);
                    }
                }
                TokenTree::Ident(_) if previous != "mod" && previous != "." => {
                    let mut path = vec![text(index)];
                    while text(index + len) == ":" && text(index + len + 1) == ":" {
                        let Some(TokenTree::Ident(word)) = tokens.get(index + len + 2) else {
                            break;
                        };
                        path.push(word.to_string());
                        len += 3;
                    }
                    let is_field_name = text(index + 1) == ":" && text(index + 2) != ":";
                    if !is_field_name && previous != "fn" {
                        self.references.push(strip_inline_supers(path, inline_depth));
                    }
                }
                _ => {}
            }
            index += len;
        }
    }
}

fn format_token(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis => "()".into(),
        TokenTree::Group(_) => "{}".into(),
        token => token.to_string(),
    }
}

fn strip_inline_supers(path: Segments, inline_depth: usize) -> Segments {
    let count = path.iter().take(inline_depth).take_while(|word| *word == "super").count();
    path[count..].to_vec()
}

/// Expands a use tree such as `a::{self, b as c}` to the names that it binds, with their paths.
fn expand_tree(tokens: &[TokenTree], prefix: &[String]) -> Vec<(String, Segments)> {
    let mut path = prefix.to_vec();
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => {
                let tokens = Vec::from_iter(group.stream());
                let trees = tokens
                    .split(|token| format_token(token) == ",")
                    .filter(|tree| !tree.is_empty());
                return trees.flat_map(|tree| expand_tree(tree, &path)).collect();
            }
            TokenTree::Ident(word) if word == "as" => {
                return vec![(format_token(&tokens[index + 1]), path)];
            }
            TokenTree::Ident(word) if word != "self" || path.is_empty() => {
                path.push(word.to_string())
            }
            TokenTree::Punct(glob) if glob.as_char() == '*' => return vec![("*".into(), path)],
            _ => {}
        }
    }
    path.last().cloned().map(|name| (name, path)).into_iter().collect()
}

/// A dependency of the file `from` on `item`, which the file `to` defines.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Import {
    from: Segments,
    to: Segments,
    item: String,
}

/// The files of a crate, by module path.
struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    fn read(name: &str) -> Self {
        let mut modules = Self(BTreeMap::new());
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
        modules.read_directory(&root, &[]);
        modules
    }

    fn read_directory(&mut self, directory: &Path, parent: &[String]) {
        for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_stem().unwrap().to_str().unwrap();
            if name == "tests" {
                continue;
            }
            let mut module = parent.to_vec();
            if !["mod", "lib"].contains(&name) {
                module.push(name.into());
            }
            if path.is_dir() {
                self.read_directory(&path, &module);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                self.0.insert(module, Module::parse(&fs::read_to_string(path).unwrap()));
            }
        }
    }

    fn from_sources(sources: &[(&str, &str)]) -> Self {
        let split = |name: &str| name.split_terminator("::").map(String::from).collect();
        Self(sources.iter().map(|(name, source)| (split(name), Module::parse(source))).collect())
    }

    /// Returns the file that defines `path` as seen from `module`, or `None` for another crate's item.
    fn resolve_path(&self, module: &[String], path: &[String]) -> Option<Segments> {
        let Some((first, rest)) = path.split_first() else { return Some(module.to_vec()) };
        let child = [module, &path[..1]].concat();
        let binding = self.0.get(module)?.bindings.get(first);
        match (first.as_str(), binding) {
            ("crate", _) => self.resolve_path(&[], rest),
            ("super", _) => self.resolve_path(module.split_last()?.1, rest),
            ("self", _) => self.resolve_path(module, rest),
            // A function can have the name of a module, as in `pub use parse::parse`.
            _ if self.0.contains_key(&child) && (binding.is_none() || !rest.is_empty()) => {
                self.resolve_path(&child, rest)
            }
            (_, Some(target)) if self.is_local(module, target) => {
                self.resolve_path(module, &[target, rest].concat())
            }
            (_, Some(_)) => None,
            (_, None) => Some(module.to_vec()),
        }
    }

    fn is_local(&self, module: &[String], path: &[String]) -> bool {
        path.len() > 1
            && (["crate", "super", "self"].contains(&path[0].as_str())
                || self.0.contains_key(&[module, &path[..1]].concat()))
    }

    fn collect_imports(&self) -> BTreeSet<Import> {
        let mut imports = BTreeSet::new();
        for (from, module) in &self.0 {
            // Any other single identifier is a local name, even if a child module has that name.
            let is_path = |path: &&Segments| {
                path.len() > 1
                    || path.first().is_some_and(|name| module.bindings.contains_key(name))
            };
            for path in module.references.iter().filter(is_path) {
                if let Some(to) = self.resolve_path(from, path).filter(|to| to != from) {
                    let item = path.iter().find(|word| word.starts_with(char::is_uppercase));
                    let item = item.unwrap_or(&path[path.len() - 1]).clone();
                    imports.insert(Import { from: from.clone(), to, item });
                }
            }
        }
        imports
    }

    /// Returns the imports from a layer that comes later in the module table of docs/architecture.md.
    fn find_layer_violations(&self) -> Vec<String> {
        let page = include_str!("../../docs/architecture.md");
        let rows = page.lines().skip_while(|line| !line.starts_with("| Module")).skip(2);
        let cells = rows.map_while(|row| row.split('|').nth(1));
        let layers: Vec<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
        let rank = |module: &[String]| {
            let contains = |layer: &&str| {
                module.starts_with(&Vec::from_iter(layer.split("::").map(String::from)))
            };
            layers
                .iter()
                .position(contains)
                .unwrap_or_else(|| panic!("{module:?} is not in the table"))
        };
        let imports = self.collect_imports().into_iter();
        imports
            .filter(|Import { from, to, .. }| !from.is_empty() && rank(to) > rank(from))
            .map(|Import { from, to, item }| {
                format!("{} imports {}::{item}", from.join("::"), to.join("::"))
            })
            .collect()
    }

    /// Returns a shortest cycle through each entry that is part of one, with the imported items.
    ///
    /// An import is an edge between two entries of the deepest directory that contains both files.
    /// An entry is a subdirectory or a file, and the directory's `mod.rs` counts as a file.
    fn find_cycles(&self) -> BTreeSet<String> {
        let mut graph = Graph::new();
        for Import { from, to, item } in self.collect_imports() {
            let common_len = from.iter().zip(&to).take_while(|(left, right)| left == right).count();
            let [from, to] = [from, to].map(|mut module| {
                module.push("mod".into());
                module[..=common_len].join("/")
            });
            graph.entry(from).or_default().entry(to).or_default().insert(item);
        }
        let mut cycles = BTreeSet::new();
        for (from, targets) in &graph {
            let paths = targets.keys().filter_map(|to| find_shortest_path(&graph, to, from));
            if let Some(mut cycle) = paths.min_by_key(Vec::len) {
                let first = (0..cycle.len()).min_by_key(|index| cycle[*index]).unwrap();
                cycle.rotate_left(first);
                let steps = cycle.iter().zip(cycle.iter().cycle().skip(1)).map(|(from, to)| {
                    let items: Vec<_> = graph[*from][*to].iter().take(4).cloned().collect();
                    format!(" -> {to} ({})", items.join(", "))
                });
                cycles.insert(cycle[0].to_owned() + &steps.collect::<String>());
            }
        }
        cycles
    }
}

/// For each entry, the entries that it imports from and the names of the items.
type Graph = BTreeMap<String, BTreeMap<String, BTreeSet<String>>>;

/// Breadth-first search.
fn find_shortest_path<'a>(graph: &'a Graph, start: &'a str, end: &str) -> Option<Vec<&'a str>> {
    let mut queue = VecDeque::from([vec![start]]);
    let mut visited = BTreeSet::from([start]);
    while let Some(path) = queue.pop_front() {
        let last = path[path.len() - 1];
        if last == end {
            return Some(path);
        }
        for next in graph.get(last).into_iter().flat_map(BTreeMap::keys) {
            if visited.insert(next) {
                queue.push_back([&path[..], &[next]].concat());
            }
        }
    }
    None
}

#[test]
fn modules_import_only_earlier_layers() {
    assert_eq!(Crate::read("structured-core").find_layer_violations(), [""; 0]);
}

#[test]
fn imports_have_no_cycles() {
    let cycles =
        ["structured-core", "structured-derive"].map(|name| Crate::read(name).find_cycles());
    let cycles: Vec<_> = cycles.into_iter().flatten().collect();
    assert!(cycles.is_empty(), "import cycles:\n{}", cycles.join("\n"));
}

#[test]
fn grouped_relative_and_reexported_imports_are_resolved() {
    for source in [
        "use crate::{schema::Shape, provider::{profile::Provider as Alias}};",
        "use crate::Provider;",
        "use super::super::provider::profile::Provider;",
        "use crate::provider::profile::Provider; use std::fmt;",
        "fn f(_: &crate::Provider) {}",
        "mod inline { use super::super::super::Provider; }",
    ] {
        let modules = Crate::from_sources(&[
            ("", "pub use provider::profile::Provider;"),
            ("provider", ""),
            ("provider::profile", ""),
            ("schema", ""),
            ("schema::graph", source),
        ]);
        let expected = ["schema::graph imports provider::profile::Provider"];
        assert_eq!(modules.find_layer_violations(), expected, "{source}");
    }
}

#[test]
fn cycles_are_detected_at_every_level() {
    let find_cycles = |[parent, x, y, z]: [&str; 4]| {
        let parent = format!("pub(crate) use {{x::X, y::Y}}; {parent}");
        let sources = [("", ""), ("a", &parent), ("a::x", x), ("a::y", y), ("b", ""), ("b::z", z)];
        Vec::from_iter(Crate::from_sources(&sources).find_cycles())
    };
    let siblings = ["", "use super::Y;", "use crate::a::x::X;", ""];
    assert_eq!(find_cycles(siblings), ["a/x -> a/y (Y) -> a/x (X)"]);
    let directories = ["", "use crate::b::z::Z;", "", "fn f() { crate::a::Y::new() }"];
    assert_eq!(find_cycles(directories), ["a -> b (Z) -> a (Y)"]);
    let through_parent = ["struct A(X);", "use super::Y;", "use super::A;", ""];
    assert_eq!(find_cycles(through_parent), ["a/mod -> a/x (X) -> a/y (Y) -> a/mod (A)"]);

    let reexport_only = ["struct A;", "use super::{A, Y};", "use super::A;", "use crate::a::X;"];
    assert_eq!(find_cycles(reexport_only), [""; 0]);
    let test_only = ["", "use super::Y;", "#[cfg(test)] mod tests { use crate::a::X; }", ""];
    assert_eq!(find_cycles(test_only), [""; 0]);
}

/// A dialect is a directory of `provider` that has a request writer, `body.rs`.
#[test]
fn only_one_file_imports_the_dialects() {
    let modules = Crate::read("structured-core");
    let dialects: Vec<_> = modules
        .0
        .keys()
        .filter_map(|module| match &module[..] {
            [first, .., last] if first == "provider" && last == "body" => {
                Some(&module[..module.len() - 1])
            }
            _ => None,
        })
        .collect();
    assert!(dialects.len() >= 4);
    let importers: BTreeSet<_> = modules
        .collect_imports()
        .into_iter()
        .filter(|Import { from, to, .. }| {
            dialects.iter().any(|dialect| to.starts_with(dialect) && !from.starts_with(dialect))
        })
        .map(|import| import.from)
        .collect();
    assert_eq!(importers.len(), 1, "{importers:?}");
}
