//! The public view of a finished evaluation.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

use super::comparison::Comparison;
use super::estimate::Estimate;
use super::expectation::Expectation;
use super::outcome::Outcome;
use super::report::{render_run_page, write_run_tables};
use super::results::Results;
use super::score::{Confusion, ItemCounts};
use super::store::{load_results, save_results};
use crate::error::Error;
use crate::usage::Usage;

/// The outcomes of all cases of an [`Evaluation`](super::Evaluation). `Display` formats them as tables.
///
/// The examples use the [sample runs](super#the-sample-runs).
///
/// ```
#[doc = sample_runs!()]
/// assert!(run.to_string().contains("exact matches"));
/// ```
pub struct Run {
    results: Results,
    /// The expectation of each outcome, for rescoring a baseline. It is empty in a loaded run.
    expectations: AssertUnwindSafe<Arc<[Expectation]>>,
}

impl Run {
    pub(super) fn new(results: Results, expectations: Vec<Expectation>) -> Self {
        Self { results, expectations: AssertUnwindSafe(expectations.into()) }
    }

    /// Loads a run that this or an earlier release saved or stored.
    ///
    /// ```no_run
    /// # use structured_core::eval::Run;
    /// println!("{}", Run::open("evals/baseline.jsonl")?);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be read, and
    /// [`Config`](crate::ErrorKind::Config) if it is not a run or the run is unfinished.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self::new(load_results(path.as_ref())?, Vec::new()))
    }

    /// Writes the run to `path`, for use as a baseline. An existing file is replaced atomically, and
    /// its permissions are preserved.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// # use structured_core::eval::Run;
    /// # let path = std::env::temp_dir().join(format!("baseline-{}.jsonl", std::process::id()));
    /// run.save(&path)?;
    /// assert_eq!(Run::open(&path)?, run);
    /// # std::fs::remove_file(path)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Io`](crate::ErrorKind::Io) if the file cannot be written, is not a regular file, or is
    /// locked by another writer. [`TooLarge`](crate::ErrorKind::TooLarge) if an output is nested
    /// more than about 300 levels deep.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        save_results(path.as_ref(), &self.results)
    }

    /// Returns the versioned name of the schema.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// assert_eq!(run.schema_name(), "ticket_v1");
    /// ```
    pub fn schema_name(&self) -> &str {
        &self.results.metadata.schema_name
    }

    /// Returns a hash of the server, the model, and the prompt, schema and options of every request.
    pub fn fingerprint(&self) -> &str {
        &self.results.metadata.fingerprint
    }

    /// Returns one outcome for each case, in the order of the cases.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.results.outcomes
    }

    /// Returns the proportion of correct values, averaged over the cases. A failed call scores 0.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// assert_eq!(run.accuracy().value, (1.0 + 0.25) / 2.0);
    /// ```
    pub fn accuracy(&self) -> Estimate {
        self.results.estimate_accuracy()
    }

    /// Returns the accuracy of each field, such as `lines[].price`. A list itself is correct if no
    /// item is missing or extra.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// assert_eq!(run.fields()["topic"].value, 0.5);
    /// assert_eq!(run.fields()["products[]"].value, 1.0);
    /// ```
    pub fn fields(&self) -> BTreeMap<&str, Estimate> {
        self.results.estimate_field_accuracies()
    }

    /// Returns the item counts of each list field, which give its precision and recall.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// assert_eq!(run.lists()["products"].extra, 1);
    /// ```
    pub fn lists(&self) -> BTreeMap<&str, ItemCounts> {
        self.results.count_items()
    }

    /// Returns each pair of confused enum variants with its count, the most frequent first.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// let (confusion, count) = run.confusions()[0];
    /// assert_eq!((confusion.field.as_str(), count), ("topic", 1));
    /// ```
    pub fn confusions(&self) -> Vec<(&Confusion, usize)> {
        self.results.count_confusions()
    }

    /// Returns the token usage of all cases, or `None` if the provider reported none.
    pub fn usage(&self) -> Option<Usage> {
        self.results.sum_usage()
    }

    /// Renders a self-contained HTML page with the accuracy of each field, and every case that is
    /// not an exact match.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// assert!(run.html().contains("Where is my lamp?"));
    /// ```
    pub fn html(&self) -> String {
        render_run_page(&self.results)
    }

    /// Compares the run with `baseline`, case by case. The two can have different schema versions.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// assert_eq!(run.compare(&baseline).difference().value, -0.375);
    /// ```
    pub fn compare<'a>(&'a self, baseline: &'a Self) -> Comparison<'a> {
        Comparison::new(&self.results, &self.expectations, &baseline.results)
    }

    /// Asserts that the run is not significantly worse than `baseline`, as a regression test.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// // Two cases are too few for this decrease to be significant.
    /// run.assert_no_worse_than(&baseline);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics with the comparison if the run [is worse](Comparison::is_worse). It also panics if
    /// the comparison could hide a regression: a baseline case is missing, expected values or
    /// scoring rules have changed, or there is only one case.
    #[track_caller]
    pub fn assert_no_worse_than(&self, baseline: &Self) {
        let comparison = self.compare(baseline);
        if let Some(reason) = comparison.find_gate_failure() {
            panic!("{reason}\n\n{comparison}");
        }
    }
}

impl Clone for Run {
    fn clone(&self) -> Self {
        let expectations = AssertUnwindSafe(Arc::clone(&self.expectations));
        Self { results: self.results.clone(), expectations }
    }
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.results == other.results
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("metadata", &self.results.metadata)
            .field("outcomes", &self.results.outcomes)
            .finish_non_exhaustive()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_run_tables(f, &self.results)
    }
}
