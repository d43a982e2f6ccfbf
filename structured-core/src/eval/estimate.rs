//! 90% confidence intervals: the Wilson score interval, and Student's t interval for paired samples.

/// The 95th percentile of the standard normal distribution.
const Z: f64 = 1.644_853_627;

/// A point estimate with its two-sided 90% confidence interval.
///
/// ```
#[doc = sample_runs!()]
/// let accuracy = run.accuracy();
/// assert!(accuracy.low < accuracy.value && accuracy.value < accuracy.high);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The point estimate.
    pub value: f64,
    /// The lower bound of the confidence interval.
    pub low: f64,
    /// The upper bound of the confidence interval.
    pub high: f64,
}

impl Estimate {
    /// Returns the Wilson score interval. The sample size is the number of cases, because errors
    /// within one case are correlated.
    pub(super) fn from_proportion(value: f64, case_count: usize) -> Self {
        let weight = Z * Z / case_count.max(1) as f64;
        let center = (value + weight / 2.0) / (1.0 + weight);
        let margin =
            (weight * value * (1.0 - value) + weight * weight / 4.0).sqrt() / (1.0 + weight);
        Self {
            value,
            low: (center - margin).clamp(0.0, value),
            high: (center + margin).clamp(value, 1.0),
        }
    }

    /// Returns Student's t interval for the mean of `differences`, each between -1 and 1.
    pub(super) fn from_differences(differences: &[f64]) -> Self {
        let count = differences.len() as f64;
        let value = differences.iter().sum::<f64>() / count.max(1.0);
        if differences.len() < 2 {
            return Self { value, low: -1.0, high: 1.0 };
        }
        let squared_deviations = differences.iter().map(|difference| (difference - value).powi(2));
        let variance = squared_deviations.sum::<f64>() / (count - 1.0);
        let margin = compute_t_quantile(differences.len() - 1) * (variance / count).sqrt();
        Self { value, low: (value - margin).max(-1.0), high: (value + margin).min(1.0) }
    }
}

/// Returns the 95th percentile of Student's t, from a table or the Cornish-Fisher expansion.
fn compute_t_quantile(degrees_of_freedom: usize) -> f64 {
    const TABLE: [f64; 5] = [6.314, 2.920, 2.353, 2.132, 2.015];
    TABLE.get(degrees_of_freedom - 1).copied().unwrap_or_else(|| {
        let n = degrees_of_freedom as f64;
        Z + (Z.powi(3) + Z) / (4.0 * n)
            + (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / (96.0 * n * n)
    })
}
