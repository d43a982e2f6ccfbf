//! Bookkeeping for Cargo's `OUT_DIR`, which several exports share and which Cargo never empties.

use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::error::Error;
use crate::file::build_io_error;
use crate::schema::render::Schema;

/// The schemas that this run of the build script has exported to `OUT_DIR`.
static EXPORTED: Mutex<Vec<&Schema>> = Mutex::new(Vec::new());

/// Reserves the file names of `schemas`, and removes the files of their other versions.
///
/// An `include_str!` of a removed version then fails, as it would in a clean build.
pub(super) fn reserve_file_names(
    directory: &Path,
    schemas: &[&'static Schema],
) -> Result<(), Error> {
    let mut exported = EXPORTED.lock().unwrap_or_else(PoisonError::into_inner);
    for &schema in schemas {
        let name = schema.name();
        if exported.iter().any(|other| other.name() == name && *other != schema) {
            return Err(Error::config(format!(
                "another export has written a different {name}.json; set a separate `out_dir` for one of them"
            )));
        }
    }
    exported.extend(schemas);
    let is_stale = |name: &str| {
        exported.iter().all(|schema| schema.name() != name)
            && schemas.iter().any(|schema| strip_versions(schema.name()).eq(strip_versions(name)))
    };
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_string_lossy().strip_suffix(".json").is_some_and(is_stale) {
            fs::remove_file(&path).map_err(|error| build_io_error("remove", &path, &error))?;
        }
    }
    Ok(())
}

/// Iterates over the parts of a schema name that are between its version numbers.
fn strip_versions(name: &str) -> impl Iterator<Item = &str> {
    name.split("_v").map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()))
}
