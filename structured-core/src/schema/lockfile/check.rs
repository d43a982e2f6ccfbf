//! Compares schemas with a lock file, and updates the file if the environment requests it.

use std::path::Path;
use std::{env, fs, io};

use super::advice::format_upgrade_steps;
use super::entry::{LockEntry, describe_schema};
use super::format::Lock;
use crate::error::{Error, ErrorKind, format_excerpt};
use crate::file::{LockedFile, build_io_error, decode_utf8};
use crate::schema::graph::SchemaGraph;

/// The environment variable that permits writing the lock file.
pub(crate) const UPDATE_VARIABLE: &str = "STRUCTURED_UPDATE";

#[derive(Clone, Copy, PartialEq)]
enum UpdateMode {
    ReadOnly,
    AddEntries,
    ReplaceEntries,
}

impl UpdateMode {
    fn from_env() -> Result<Self, Error> {
        match env::var(UPDATE_VARIABLE).unwrap_or_default().as_str() {
            "" | "0" => Ok(Self::ReadOnly),
            "1" => Ok(Self::AddEntries),
            "force" => Ok(Self::ReplaceEntries),
            value => Err(Error::config(format!(
                "{UPDATE_VARIABLE} is `{value}`; set it to `1` or `force`, or unset it"
            ))),
        }
    }
}

/// Checks each of `graphs` against the lock file at `path`. Nothing is written if any check fails.
pub(crate) fn check_lock_file(path: &Path, graphs: &[&SchemaGraph]) -> Result<(), Error> {
    let mode = UpdateMode::from_env()?;
    // Concurrent build scripts and tests can update one file, so it is locked before it is read.
    let mut file = (mode != UpdateMode::ReadOnly).then(|| LockedFile::lock(path)).transpose()?;
    let bytes = match &mut file {
        Some(file) => file.read()?,
        None => read_if_exists(path)?,
    };
    let lock_error =
        |message| Error::new(ErrorKind::Lock, format!("{}: {message}", path.display()));
    let mut lock = Lock::parse(&decode_utf8(path, &bytes)?).map_err(lock_error)?;

    let mut messages = Vec::new();
    let mut is_modified = false;
    for graph in graphs {
        let name = &*graph.name;
        let current = describe_schema(graph);
        match lock.entries.get(name) {
            Some(locked) if *locked == current => {}
            Some(locked) if mode != UpdateMode::ReplaceEntries => messages.push(format!(
                "{name} has changed, but its version has not:\n{}\
                 to add a version:\n{}\n\
                 then build once with {UPDATE_VARIABLE}=1; if {name} was never released, just build with {UPDATE_VARIABLE}=force",
                format_differences(locked, &current),
                format_upgrade_steps(graph, &lock)
            )),
            None if mode == UpdateMode::ReadOnly => messages.push(format!(
                "{name} is not in the lock; build once with {UPDATE_VARIABLE}=1, and commit the file"
            )),
            _ => {
                lock.entries.insert(name.into(), current);
                is_modified = true;
            }
        }
    }
    match file {
        _ if !messages.is_empty() => Err(lock_error(messages.join("\n"))),
        Some(mut file) if is_modified => file.replace(&lock.to_string()),
        _ => Ok(()),
    }
}

fn read_if_exists(path: &Path) -> Result<Vec<u8>, Error> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        result => result.map_err(|error| build_io_error("read", path, &error)),
    }
}

/// Returns one line for each path whose description differs.
fn format_differences(locked: &LockEntry, current: &LockEntry) -> String {
    let mut paths: Vec<_> = locked.keys().chain(current.keys()).cloned().collect();
    paths.sort_unstable();
    paths.dedup();
    let mut lines = String::new();
    for path in &paths {
        let [old, new] =
            [locked, current].map(|entry| entry.get(path).map_or("(absent)", String::as_str));
        if old != new {
            lines +=
                &format!("  {}\n", format_excerpt(&format!("{path}: {old} -> {new}"), usize::MAX));
        }
    }
    lines
}
