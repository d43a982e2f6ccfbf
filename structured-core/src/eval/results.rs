//! The stored data of a run, and the aggregates over its outcomes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::estimate::Estimate;
use super::outcome::Outcome;
use super::rule::AppliedRule;
use super::score::{Confusion, ItemCounts, Score};
use crate::usage::{Usage, add_usage};

/// The description of what was evaluated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RunMetadata {
    #[serde(rename = "schema")]
    pub(super) schema_name: String,
    pub(super) provider: String,
    pub(super) model: String,
    pub(super) fingerprint: String,
    #[serde(rename = "cases")]
    pub(super) case_count: usize,
    /// The scoring rules. It is `None` in a run from version 0.2.0, which did not store them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) rules: Option<BTreeSet<AppliedRule>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Results {
    pub(super) metadata: RunMetadata,
    pub(super) outcomes: Vec<Outcome>,
}

impl Results {
    pub(super) fn estimate_accuracy(&self) -> Estimate {
        let sum: f64 = self.outcomes.iter().map(Outcome::accuracy).sum();
        Estimate::from_proportion(sum / self.outcomes.len().max(1) as f64, self.outcomes.len())
    }

    pub(super) fn estimate_field_accuracies(&self) -> BTreeMap<&str, Estimate> {
        let mut sums = BTreeMap::<&str, (Score, usize)>::new();
        for (field, score) in self.outcomes.iter().flat_map(|outcome| &outcome.breakdown.fields) {
            let (sum, case_count) = sums.entry(field).or_default();
            *sum += *score;
            *case_count += 1;
        }
        let estimates = sums.into_iter().map(|(field, (sum, case_count))| {
            (field, Estimate::from_proportion(sum.accuracy().unwrap_or(0.0), case_count))
        });
        estimates.collect()
    }

    pub(super) fn count_items(&self) -> BTreeMap<&str, ItemCounts> {
        let mut sums = BTreeMap::<&str, ItemCounts>::new();
        for (field, counts) in self.outcomes.iter().flat_map(|outcome| &outcome.breakdown.lists) {
            *sums.entry(field).or_default() += *counts;
        }
        sums
    }

    /// Returns each confusion with its count, in descending order of count.
    pub(super) fn count_confusions(&self) -> Vec<(&Confusion, usize)> {
        let confusions = self.outcomes.iter().flat_map(|outcome| &outcome.breakdown.confusions);
        let mut counts = count_occurrences(confusions);
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        counts
    }

    /// Returns each failure kind with its count.
    pub(super) fn count_failures(&self) -> Vec<(&str, usize)> {
        let failures = self.outcomes.iter().filter_map(|outcome| outcome.failure.as_ref());
        count_occurrences(failures.map(|failure| failure.kind.as_str()))
    }

    pub(super) fn sum_usage(&self) -> Option<Usage> {
        self.outcomes.iter().fold(None, |sum, outcome| add_usage(sum, outcome.usage))
    }

    /// Returns a percentile of the latencies, by the nearest-rank method.
    pub(super) fn compute_latency_percentile(&self, percentile: usize) -> Duration {
        let mut latencies: Vec<_> = self.outcomes.iter().map(Outcome::latency).collect();
        latencies.sort_unstable();
        let rank = (latencies.len() * percentile).div_ceil(100);
        latencies.get(rank.saturating_sub(1)).copied().unwrap_or_default()
    }
}

fn count_occurrences<T: Ord>(items: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts.into_iter().collect()
}
