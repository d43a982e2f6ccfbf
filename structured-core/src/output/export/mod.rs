//! Exporting JSON Schema files, from a build script or a test.

mod out_dir;

use std::path::PathBuf;
use std::{env, fmt};

use crate::error::{Error, ErrorKind};
use crate::file::{create_directory, write_if_changed};
use crate::output::{StructuredOutput, get_compiled_schema};
use crate::schema::graph::SchemaGraph;
use crate::schema::lockfile::{UPDATE_VARIABLE, check_lock_file, describe_schema};
use crate::schema::render::{CompiledSchema, Schema};
use crate::schema::rules::Rules;

/// Writes JSON Schema files, and checks with a lock file that no schema changes without a new version.
///
/// ```no_run
/// # use structured_core::Export;
/// # type SupportTicket = Vec<String>;
/// // In build.rs. This writes $OUT_DIR/support_ticket_v2.json.
/// Export::new().add::<SupportTicket>().lock("schemas.lock").run()?;
/// # Ok::<(), structured_core::Error>(())
/// ```
#[must_use]
pub struct Export {
    schemas: Vec<&'static CompiledSchema>,
    rules: Rules,
    output_directory: Option<PathBuf>,
    lock_path: Option<PathBuf>,
}

impl Export {
    /// Creates an empty export that uses OpenAI's schema rules and writes to `OUT_DIR`.
    pub fn new() -> Self {
        Self { schemas: Vec::new(), rules: Rules::OPENAI, output_directory: None, lock_path: None }
    }

    /// Adds the schema of `T`, which is written to a file with its versioned name.
    ///
    /// ```
    /// # use structured_core::Export;
    /// # let directory = std::env::temp_dir().join(format!("export-add-{}", std::process::id()));
    /// Export::new().add::<Vec<String>>().out_dir(&directory).run()?;
    /// assert!(directory.join("list_of_string_v1.json").exists());
    /// # std::fs::remove_dir_all(directory)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn add<T: StructuredOutput>(mut self) -> Self {
        self.schemas.push(get_compiled_schema::<T>());
        self
    }

    /// Renders the schemas for a provider, given as a `Provider` or as [`Rules`]. The lock file does
    /// not depend on the provider.
    ///
    /// ```no_run
    /// # use structured_core::{Export, Rules};
    /// Export::new().add::<Vec<String>>().provider(&Rules::ANTHROPIC).run()?;
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn provider(mut self, provider: &impl AsRef<Rules>) -> Self {
        self.rules = *provider.as_ref();
        self
    }

    /// Writes to `directory` instead of `OUT_DIR`, and creates it if necessary.
    ///
    /// ```no_run
    /// # use structured_core::Export;
    /// // In a test, where OUT_DIR is not set.
    /// Export::new().add::<Vec<String>>().out_dir("schemas").run()?;
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn out_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.output_directory = Some(directory.into());
        self
    }

    /// Checks the schemas against the lock file at `path`.
    ///
    /// The file is written only if the environment variable `STRUCTURED_UPDATE` is set. `1` adds
    /// entries for new schema names, and `force` also replaces the entries that have changed.
    ///
    /// ```
    /// # use structured_core::{ErrorKind, Export};
    /// # if std::env::var_os("STRUCTURED_UPDATE").is_some() { return; }
    /// let export = Export::new().add::<bool>().out_dir("schemas").lock("missing.lock");
    /// assert_eq!(export.run().unwrap_err().kind(), ErrorKind::Lock);
    /// ```
    pub fn lock(mut self, path: impl Into<PathBuf>) -> Self {
        self.lock_path = Some(path.into());
        self
    }

    /// Checks the lock file, and then writes each `NAME.json` whose contents have changed.
    ///
    /// A file is replaced atomically. Its permissions are preserved, and a symbolic link is followed.
    ///
    /// # Errors
    ///
    /// - [`Lock`](ErrorKind::Lock) if a schema differs from its entry or has none, if the lock file
    ///   is malformed, or if two different types have the same schema name.
    /// - [`Unsupported`](ErrorKind::Unsupported) if the provider cannot express a type.
    /// - [`Config`](ErrorKind::Config) if there is no output directory, or `STRUCTURED_UPDATE` is invalid.
    /// - [`Io`](ErrorKind::Io) if a file cannot be read or written, or is not a regular file.
    pub fn run(self) -> Result<(), Error> {
        let is_build_script = env::var_os("CARGO_CFG_TARGET_OS").is_some();
        if is_build_script {
            self.print_cargo_directives();
        }
        let directory = self.resolve_output_directory()?;
        let (schemas, graphs) = self.render_distinct_schemas()?;
        if let Some(path) = &self.lock_path {
            check_lock_file(path, &graphs)?;
        }
        create_directory(&directory)?;
        if is_build_script && self.output_directory.is_none() {
            out_dir::reserve_file_names(&directory, &schemas)?;
        }
        for schema in schemas {
            write_if_changed(&directory.join(format!("{}.json", schema.name())), schema.json())?;
        }
        Ok(())
    }

    fn print_cargo_directives(&self) {
        println!("cargo::rerun-if-env-changed={UPDATE_VARIABLE}");
        if let Some(path) = &self.lock_path {
            println!("cargo::rerun-if-changed={}", path.display().to_string().replace('\n', " "));
        }
    }

    fn resolve_output_directory(&self) -> Result<PathBuf, Error> {
        let directory =
            self.output_directory.clone().or_else(|| Some(env::var_os("OUT_DIR")?.into()));
        directory.ok_or_else(|| {
            Error::config("OUT_DIR is not set; outside a build script, call `Export::out_dir`")
        })
    }

    /// Returns each distinct schema and its graph, in two lists of the same order.
    fn render_distinct_schemas(
        &self,
    ) -> Result<(Vec<&'static Schema>, Vec<&'static SchemaGraph>), Error> {
        let mut schemas = Vec::<&Schema>::new();
        let mut graphs = Vec::<&SchemaGraph>::new();
        for &compiled in &self.schemas {
            let schema = compiled.schema_for(&self.rules)?;
            let name = schema.name();
            // Some file systems are case-insensitive.
            let Some(index) =
                schemas.iter().position(|other| other.name().eq_ignore_ascii_case(name))
            else {
                schemas.push(schema);
                graphs.push(&compiled.graph);
                continue;
            };
            if std::ptr::eq(graphs[index], &*compiled.graph) {
                continue;
            }
            if schemas[index] != schema
                || describe_schema(graphs[index]) != describe_schema(&compiled.graph)
            {
                let message = format!(
                    "two types have the schema name {name}; rename one with `#[structured(name = \"..\")]`"
                );
                return Err(Error::new(ErrorKind::Lock, message));
            }
        }
        Ok((schemas, graphs))
    }
}

impl Default for Export {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.schemas.iter().map(|compiled| compiled.name()).collect();
        f.debug_struct("Export")
            .field("schemas", &names)
            .field("lock", &self.lock_path)
            .finish_non_exhaustive()
    }
}
