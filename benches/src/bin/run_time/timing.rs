//! Interleaved timing, and formatting of the results.

use std::array::from_fn;
use std::time::{Duration, Instant};

const ROUND_COUNT: usize = 15;
const BATCH_DURATION: Duration = Duration::from_millis(4);

/// Returns the median seconds per call of each operation. The samples are interleaved, so that
/// noise affects all operations equally.
pub fn measure_interleaved<const N: usize>(mut operations: [&mut dyn FnMut(); N]) -> [f64; N] {
    let measure_batch = |operation: &mut dyn FnMut(), call_count: u32| {
        let start = Instant::now();
        (0..call_count).for_each(|_| operation());
        start.elapsed().as_secs_f64() / f64::from(call_count)
    };
    let call_count = operations.each_mut().map(|operation| {
        measure_batch(operation, 1);
        (BATCH_DURATION.as_secs_f64() / measure_batch(operation, 2)).ceil() as u32
    });
    let rounds: [[f64; N]; ROUND_COUNT] =
        from_fn(|_| from_fn(|index| measure_batch(operations[index], call_count[index])));
    from_fn(|index| median(rounds.map(|round| round[index])))
}

pub fn median<const N: usize>(mut samples: [f64; N]) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[N / 2]
}

pub fn format_duration(seconds: f64) -> String {
    let (value, unit) = [(1.0, "s"), (1e3, "ms"), (1e6, "µs")]
        .into_iter()
        .find(|(scale, _)| seconds * scale >= 1.0)
        .unwrap_or((1e9, "ns"));
    format!("{:.*} {unit}", usize::from(seconds * value < 100.0), seconds * value)
}

pub fn format_ratio(ratio: f64) -> String {
    format!("{ratio:.*}x", usize::from(ratio < 20.0))
}
