//! The text format of the lock file: a version line, then a `[name]` section for each schema.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;

use super::entry::LockEntry;
use crate::error::format_excerpt;

const COMMENT: &str =
    "# The answers that each schema version accepts. Written by STRUCTURED_UPDATE=1; commit it.";
const MAGIC: &str = "structured-lock";
const FORMAT_VERSION: u32 = 1;
const CONFLICT_MARKERS: [&str; 3] = ["<<<<<<<", "=======", ">>>>>>>"];
const RECOVERY_ADVICE: &str = "restore the file from version control";

#[derive(Default)]
pub(super) struct Lock {
    /// The entry of each versioned schema name.
    pub(super) entries: BTreeMap<String, LockEntry>,
}

impl Lock {
    /// Parses a lock file. The error is a message that names the line.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
        let mut lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let mut lock = Self::default();
        let Some((first_line, _)) = lines.next() else { return Ok(lock) };
        check_format_version(first_line)?;

        let mut section = None;
        for (line, line_number) in lines {
            let error = |predicate| {
                Err(format!(
                    "line {line_number} {predicate}: `{}`; {RECOVERY_ADVICE}",
                    format_excerpt(line, 60)
                ))
            };
            if CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker)) {
                return error("is a merge conflict marker");
            }
            if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                let Entry::Vacant(entry) = lock.entries.entry(name.into()) else {
                    return error("has a duplicate schema name");
                };
                section = Some(entry.insert(LockEntry::new()));
            } else if let (Some(section), Some((path, description))) =
                (&mut section, line.split_once(": "))
            {
                if section.insert(path.into(), description.into()).is_some() {
                    return error("has a duplicate path");
                }
            } else {
                return error("is neither `[name]` nor `path: type`");
            }
        }
        Ok(lock)
    }
}

fn check_format_version(line: &str) -> Result<(), String> {
    match line.strip_prefix(MAGIC).and_then(|version| version.trim().parse::<u32>().ok()) {
        Some(FORMAT_VERSION) => Ok(()),
        Some(version) if version > FORMAT_VERSION => Err(format!(
            "the lock has format version {version}, but this release supports {FORMAT_VERSION}; upgrade structured-core"
        )),
        _ => Err(format!(
            "expected `{MAGIC} {FORMAT_VERSION}` as the first line, found `{}`; {RECOVERY_ADVICE}",
            format_excerpt(line, 40)
        )),
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{COMMENT}\n{MAGIC} {FORMAT_VERSION}")?;
        for (name, entry) in &self.entries {
            writeln!(f, "\n[{name}]")?;
            for (path, description) in entry {
                writeln!(f, "{path}: {description}")?;
            }
        }
        Ok(())
    }
}
