//! Scores an output against an expectation. List items are paired by the Hungarian algorithm.

use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;
use serde_json::Value;

use super::equality::Equality;
use super::expectation::{Expectation, ListMatcher, Matcher, ObjectMatcher, Pairing};
use super::score::{Confusion, ItemCounts, Mismatch, Score, ScoreBreakdown};
use crate::path::Path;

/// Scores `output`. If there is none, every expected value is incorrect.
pub(super) fn score_output(expectation: &Expectation, output: Option<&Value>) -> ScoreBreakdown {
    let mut scorer = Scorer {
        breakdown: Some(ScoreBreakdown::default()),
        path: output.map(|_| Path::default()),
    };
    scorer.score_value(expectation, output);
    scorer.breakdown.unwrap_or_default()
}

/// Scores a candidate pair, without collecting details.
fn score_pair(expectation: &Expectation, actual: Option<&Value>) -> Score {
    Scorer { breakdown: None, path: None }.score_value(expectation, actual)
}

struct Scorer {
    breakdown: Option<ScoreBreakdown>,
    /// The path of the actual value. It is `None` below a value that is itself reported as a
    /// mismatch, so that each difference is reported once.
    path: Option<Path>,
}

impl Scorer {
    fn score_value(&mut self, expectation: &Expectation, actual: Option<&Value>) -> Score {
        let Expectation { field, value: expected, matcher } = expectation;
        let field = field.as_str();
        let (score, is_mismatch) = match matcher {
            Matcher::Scalar(equality) => {
                let is_correct = actual.is_some_and(|actual| equality.is_equal(expected, actual));
                if !is_correct && matches!(equality, Equality::Variant) {
                    self.record_confusion(field, get_variant_name(expected), actual);
                }
                (self.record_field(field, is_correct), !is_correct)
            }
            Matcher::Object(matcher) => {
                let object = actual.filter(|actual| is_same_variant(matcher, expected, actual));
                if let (None, Some(variant)) = (object, &matcher.variant_key) {
                    self.record_confusion(field, variant, actual);
                }
                (self.score_object(field, matcher, object), object.is_none())
            }
            Matcher::List(matcher) => {
                let items = actual.and_then(Value::as_array).map(Vec::as_slice);
                (self.score_list(field, matcher, items), items.is_none())
            }
        };
        if is_mismatch {
            self.record_mismatch("", Some(expected), actual);
        }
        score
    }

    fn score_object(
        &mut self,
        field: &str,
        matcher: &ObjectMatcher,
        object: Option<&Value>,
    ) -> Score {
        let mut score = Score::default();
        if matcher.variant_key.is_some() || matcher.members.is_empty() {
            score += self.record_field(field, object.is_some());
        }
        for (key, member) in &matcher.members {
            score += match object {
                Some(object) => {
                    self.score_child(member, object.get(key), |path| path.push_key(key))
                }
                None => self.score_unreported(member),
            };
        }
        score
    }

    fn score_list(&mut self, field: &str, matcher: &ListMatcher, list: Option<&[Value]>) -> Score {
        let actual_items = list.unwrap_or_default();
        let assignment = pair_items(matcher, actual_items);
        let pair_count = assignment.iter().flatten().count();
        let mut counts = ItemCounts {
            correct: 0,
            expected: matcher.items.len(),
            predicted: actual_items.len(),
            extra: actual_items.len() - pair_count,
        };
        let has_same_items = list.is_some() && pair_count == counts.expected && counts.extra == 0;
        let mut score = self.record_field(field, has_same_items);
        score.total += counts.extra;

        let mut is_extra = vec![true; actual_items.len()];
        for (item, index) in matcher.items.iter().zip(assignment) {
            let item_score = if let Some(index) = index {
                is_extra[index] = false;
                self.score_child(item, Some(&actual_items[index]), |path| path.push_index(index))
            } else {
                if list.is_some() {
                    self.record_mismatch("[]", Some(&item.value), None);
                }
                self.score_unreported(item)
            };
            score += item_score;
            counts.correct += usize::from(item_score.is_exact_match());
        }
        if let Some(breakdown) = &mut self.breakdown {
            *breakdown.lists.entry(field.into()).or_default() += counts;
            for (index, item) in
                actual_items.iter().enumerate().filter(|(index, _)| is_extra[*index])
            {
                self.record_mismatch(&format!("[{index}]"), None, Some(item));
            }
        }
        score
    }

    fn score_child(
        &mut self,
        expectation: &Expectation,
        actual: Option<&Value>,
        push_segment: impl FnOnce(&mut Path),
    ) -> Score {
        if let Some(path) = &mut self.path {
            push_segment(path);
        }
        let score = self.score_value(expectation, actual);
        if let Some(path) = &mut self.path {
            path.pop();
        }
        score
    }

    /// Scores a missing value whose mismatch the caller reports.
    fn score_unreported(&mut self, expectation: &Expectation) -> Score {
        let path = self.path.take();
        let score = self.score_value(expectation, None);
        self.path = path;
        score
    }

    fn record_field(&mut self, field: &str, is_correct: bool) -> Score {
        let score = Score::from_bool(is_correct);
        if let Some(breakdown) = &mut self.breakdown {
            *breakdown.fields.entry(field.into()).or_default() += score;
        }
        score
    }

    fn record_confusion(&mut self, field: &str, expected: &str, actual: Option<&Value>) {
        if let (Some(breakdown), Some(actual)) = (&mut self.breakdown, actual) {
            breakdown.confusions.push(Confusion {
                field: field.into(),
                expected: expected.into(),
                actual: get_variant_name(actual).into(),
            });
        }
    }

    fn record_mismatch(
        &mut self,
        path_suffix: &str,
        expected: Option<&Value>,
        actual: Option<&Value>,
    ) {
        if let (Some(breakdown), Some(path)) = (&mut self.breakdown, &self.path) {
            breakdown.mismatches.push(Mismatch {
                path: format!("{path}{path_suffix}"),
                expected: expected.map(Value::to_string),
                actual: actual.map(Value::to_string),
            });
        }
    }
}

/// Returns whether `actual` is an object and, for an enum, the same variant as `expected`.
fn is_same_variant(matcher: &ObjectMatcher, expected: &Value, actual: &Value) -> bool {
    actual.as_object().is_some_and(|object| {
        matcher.variant_key.iter().all(|key| object.contains_key(key))
            && (!matcher.is_closed || object.keys().all(|key| expected.get(key).is_some()))
    })
}

/// Returns the index in `actual_items` of each expected item. Unless items are paired by index, two
/// items with no value in common stay unpaired.
fn pair_items(matcher: &ListMatcher, actual_items: &[Value]) -> Vec<Option<usize>> {
    let ListMatcher { pairing, items } = matcher;
    if *pairing == Pairing::ByIndex || actual_items.is_empty() || items.is_empty() {
        return (0..items.len())
            .map(|index| (index < actual_items.len()).then_some(index))
            .collect();
    }
    let unpaired_totals: Vec<_> =
        items.iter().map(|item| score_pair(item, None).total as i64 + 1).collect();
    let column_count = items.len().max(actual_items.len());
    let weights = Matrix::from_fn(items.len(), column_count, |(row, column)| {
        let Some(actual) = actual_items.get(column) else { return 0 };
        if *pairing == Pairing::ByKey && !has_same_key(&items[row], actual) {
            return 0;
        }
        let score = score_pair(&items[row], Some(actual));
        if score.correct == 0 {
            return 0;
        }
        // The weight orders lexicographically: correct values, exact matches, fewest incorrect values.
        ((score.correct as i64) << 40)
            + (i64::from(score.is_exact_match()) << 24)
            + (unpaired_totals[row] - score.total as i64)
    });
    let (_, columns) = kuhn_munkres(&weights);
    let pairs = columns.into_iter().enumerate();
    pairs.map(|(row, column)| (weights[(row, column)] > 0).then_some(column)).collect()
}

/// Returns whether two map entries have the same key, or the expected entry specifies none.
fn has_same_key(entry: &Expectation, actual: &Value) -> bool {
    let Matcher::Object(matcher) = &entry.matcher else { return true };
    let key = matcher.members.iter().find(|(name, _)| name == "key");
    key.is_none_or(|(_, key)| score_pair(key, actual.get("key")).is_exact_match())
}

fn get_variant_name(value: &Value) -> &str {
    match value {
        Value::String(name) => name,
        Value::Null => "null",
        Value::Object(members) => members.keys().next().map_or("(no name)", String::as_str),
        _ => "(no name)",
    }
}
