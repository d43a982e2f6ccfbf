//! The counts that scoring produces. Their serialized keys are part of the run format.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// The number of correct values, out of all values that were scored.
///
/// ```
#[doc = sample_runs!()]
/// // The topic, the list and its one item.
/// let score = run.outcomes()[0].score();
/// assert_eq!((score.correct, score.total), (3, 3));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// The number of correct values.
    #[serde(rename = "right")]
    pub correct: usize,
    /// The number of scored values.
    pub total: usize,
}

impl Score {
    /// Returns the score of a single value.
    pub(super) fn from_bool(is_correct: bool) -> Self {
        Self { correct: is_correct.into(), total: 1 }
    }

    pub(super) fn is_exact_match(self) -> bool {
        self.correct == self.total
    }

    pub(super) fn accuracy(self) -> Option<f64> {
        compute_ratio(self.correct, self.total)
    }
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.correct += other.correct;
        self.total += other.total;
    }
}

/// The item counts of a list field, which determine its precision and recall.
///
/// ```
#[doc = sample_runs!()]
/// let products = run.lists()["products"];
/// assert_eq!((products.expected, products.predicted, products.correct), (2, 3, 2));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ItemCounts {
    /// The number of items in which every expected value is correct.
    #[serde(rename = "right")]
    pub correct: usize,
    /// The number of expected items.
    pub expected: usize,
    /// The number of items in the model's output.
    #[serde(rename = "given")]
    pub predicted: usize,
    /// The number of predicted items that are not paired with an expected item.
    #[serde(rename = "surplus")]
    pub extra: usize,
}

impl ItemCounts {
    /// Returns the proportion of predicted items that are correct, or `None` if there are none.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// assert_eq!(run.lists()["products"].precision(), Some(2.0 / 3.0));
    /// ```
    pub fn precision(&self) -> Option<f64> {
        compute_ratio(self.correct, self.predicted)
    }

    /// Returns the proportion of expected items that are correct, or `None` if there are none.
    ///
    /// ```
    #[doc = sample_runs!()]
    /// assert_eq!(run.lists()["products"].recall(), Some(1.0));
    /// ```
    pub fn recall(&self) -> Option<f64> {
        compute_ratio(self.correct, self.expected)
    }
}

impl AddAssign for ItemCounts {
    fn add_assign(&mut self, other: Self) {
        self.correct += other.correct;
        self.expected += other.expected;
        self.predicted += other.predicted;
        self.extra += other.extra;
    }
}

fn compute_ratio(numerator: usize, denominator: usize) -> Option<f64> {
    (denominator > 0).then(|| numerator as f64 / denominator as f64)
}

/// An off-diagonal cell of an enum's confusion matrix: an expected variant and the actual one.
///
/// ```
#[doc = sample_runs!()]
/// let (confusion, _count) = run.confusions()[0];
/// assert_eq!([&confusion.expected, &confusion.actual], ["Delivery", "Refund"]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Confusion {
    /// The enum's field, such as `lines[].unit`.
    pub field: String,
    /// The expected variant.
    pub expected: String,
    /// The variant in the model's output.
    #[serde(rename = "got")]
    pub actual: String,
}

/// One difference between the expected and the actual output.
///
/// ```
#[doc = sample_runs!()]
/// let mismatches = run.outcomes()[1].mismatches();
/// let extra_item = mismatches.iter().find(|mismatch| mismatch.expected.is_none()).unwrap();
/// assert_eq!(extra_item.path, "products[1]");
/// assert_eq!(extra_item.actual.as_deref(), Some(r#""box""#));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// The path in the output, such as `lines[2].price`. A missing item has `[]` and no index.
    pub path: String,
    /// The expected value as JSON, or `None` for an extra item.
    pub expected: Option<String>,
    /// The actual value as JSON, or `None` for a missing value.
    #[serde(rename = "got")]
    pub actual: Option<String>,
}

/// The detailed scores of one case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ScoreBreakdown {
    /// The score of each field. A list's own entry is correct if no item is missing or extra.
    pub(super) fields: BTreeMap<String, Score>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) lists: BTreeMap<String, ItemCounts>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) confusions: Vec<Confusion>,
    #[serde(rename = "mistakes", default, skip_serializing_if = "Vec::is_empty")]
    pub(super) mismatches: Vec<Mismatch>,
}

impl ScoreBreakdown {
    /// Sums the fields that satisfy `is_included`. Each extra item counts as one incorrect value.
    pub(super) fn sum_fields(&self, is_included: impl Fn(&str) -> bool) -> Score {
        let mut sum = Score::default();
        for (_, score) in self.fields.iter().filter(|(field, _)| is_included(field)) {
            sum += *score;
        }
        for (_, counts) in self.lists.iter().filter(|(field, _)| is_included(field)) {
            sum.total += counts.extra;
        }
        sum
    }
}
