//! An adaptive rate limiter that estimates the server's request rate limit from 429 responses.
//!
//! The algorithm resembles TCP congestion control. Pauses divide time into rounds, in three modes:
//!
//! 1. `Unlimited`: requests are not spaced, and a 429 only pauses all calls.
//! 2. `SlowStart`, once half of a sequence of requests is rejected: the send rate grows
//!    exponentially until that happens again.
//! 3. `Tracking`: each round ends at a 429 and yields two bounds on the limit, the average accepted
//!    rate and the final send rate. The next round starts at their geometric mean, approaches the
//!    upper bound slowly, and then accelerates beyond it.
//!
//! Some servers reject a fraction of the requests at any rate. `Tracking` would then converge to
//! zero, so it returns to `SlowStart` when the rate falls below half of the best average.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The initial rate of `SlowStart`. All rates are in requests per second.
const SLOW_START_RATE: f64 = 8.0;
const SLOW_START_DOUBLING_SECONDS: f64 = 0.25;
/// This many rejections among twice as many consecutive requests indicate an excessive rate.
const REJECTION_THRESHOLD: usize = 6;
/// A `Tracking` round reaches its upper bound after this time or `RAMP_REQUESTS`, whichever is later.
const RAMP_SECONDS: f64 = 3.0;
const RAMP_REQUESTS: f64 = 30.0;
const MIN_RATE: f64 = 1.0 / 60.0;
/// At this rate and above, requests are not spaced.
const MAX_RATE: f64 = 20_000.0;
/// A reservation expires this long after its time, so that delayed calls do not send in a burst.
const RESERVATION_TTL: Duration = Duration::from_millis(250);
/// The factor by which the pause is shortened when the rate was only slightly too high.
const SHORT_PAUSE_DIVISOR: u32 = 8;
/// The number of consecutive short pauses in `Tracking`, after which the full backoff applies.
const MAX_SHORT_PAUSES: u32 = 3;

/// The limiter of one route. Clones share their state.
#[derive(Clone, Default)]
pub(in crate::machine) struct SharedRateLimiter(Arc<Mutex<RateLimiter>>);

impl SharedRateLimiter {
    pub(in crate::machine) fn lock(&self) -> MutexGuard<'_, RateLimiter> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(in crate::machine) struct RateLimiter {
    mode: Mode,
    round_index: u64,
    round: Round,
    /// The previous round, until the next rate is computed. Its 429s can arrive during the pause.
    finished_round: Option<FinishedRound>,
    paused_until: Duration,
    next_send_time: Duration,
    /// The number of permits issued in all rounds.
    permit_count: u64,
    /// The sequence numbers of the most recently rejected requests.
    recent_rejections: VecDeque<u64>,
    /// The number of consecutive rounds whose first request was rejected.
    failed_round_count: u32,
    last_accepted: Duration,
}

#[derive(Clone, Copy, Default)]
enum Mode {
    #[default]
    Unlimited,
    SlowStart,
    Tracking {
        initial_rate: f64,
        /// The send rate at which the previous round was rejected.
        upper_bound: f64,
        /// The highest average accepted rate since `SlowStart`.
        best_average: f64,
    },
}

#[derive(Clone, Copy, Default)]
struct Round {
    /// The start of the pause that precedes the round.
    started_at: Duration,
    sent_count: u64,
    rejected_count: u64,
}

#[derive(Clone, Copy)]
struct FinishedRound {
    round: Round,
    seconds: f64,
    final_rate: f64,
    /// Whether the rejections are attributed to the send rate.
    exceeded_limit: bool,
}

/// The send time that is reserved for a waiting call.
#[derive(Clone, Copy)]
pub(super) struct Reservation {
    round_index: u64,
    send_time: Duration,
}

/// The permission to send one request, which identifies the request if it is rejected.
#[derive(Clone, Copy, Default)]
pub(super) struct Permit {
    round_index: u64,
    sequence_number: u64,
}

impl RateLimiter {
    /// Returns a permit to send now, or the time at which to try again with the same `reservation`.
    pub(super) fn try_acquire(
        &mut self,
        now: Duration,
        reservation: &mut Option<Reservation>,
    ) -> Result<Permit, Duration> {
        if self.is_paused(now) {
            return Err(self.paused_until);
        }
        if let Some(finished_round) = self.finished_round.take() {
            self.update_mode(finished_round);
        }
        let round_index = self.round_index;
        let send_time = reservation
            .take()
            .filter(|reservation| reservation.round_index == round_index)
            .map(|reservation| reservation.send_time)
            .filter(|send_time| now <= send_time.saturating_add(RESERVATION_TTL))
            .unwrap_or_else(|| self.reserve_send_time(now));
        if send_time > now {
            *reservation = Some(Reservation { round_index, send_time });
            return Err(send_time);
        }
        self.permit_count += 1;
        self.round.sent_count += 1;
        Ok(Permit { round_index, sequence_number: self.permit_count })
    }

    fn reserve_send_time(&mut self, now: Duration) -> Duration {
        let send_time = self.next_send_time.max(now);
        let rate = self.compute_rate_at(send_time);
        if rate < MAX_RATE {
            self.next_send_time = send_time + Duration::from_secs_f64(1.0 / rate.max(MIN_RATE));
        } else if send_time == now {
            self.mode = Mode::Unlimited;
        }
        send_time
    }

    /// Returns the send rate at `time`, which is in the current round.
    fn compute_rate_at(&self, time: Duration) -> f64 {
        let seconds = time.saturating_sub(self.paused_until).as_secs_f64();
        match self.mode {
            Mode::Unlimited => f64::INFINITY,
            Mode::SlowStart => SLOW_START_RATE * (seconds / SLOW_START_DOUBLING_SECONDS).exp2(),
            Mode::Tracking { initial_rate, upper_bound, .. } => {
                let progress = seconds / RAMP_SECONDS.max(RAMP_REQUESTS / initial_rate);
                if progress < 1.0 {
                    initial_rate * (upper_bound / initial_rate).powf(progress)
                } else {
                    upper_bound * (progress - 1.0).powi(2).exp2()
                }
            }
        }
    }

    fn update_mode(&mut self, finished_round: FinishedRound) {
        let FinishedRound { round, seconds, final_rate, exceeded_limit } = finished_round;
        let accepted_count = round.sent_count.saturating_sub(round.rejected_count);
        let average = (accepted_count as f64 / seconds).clamp(MIN_RATE, final_rate.max(MIN_RATE));
        let initial_rate = (average * final_rate).sqrt();
        let tracking =
            |best_average| Mode::Tracking { initial_rate, upper_bound: final_rate, best_average };
        self.mode = match self.mode {
            Mode::Unlimited if exceeded_limit => Mode::SlowStart,
            // An outage, or a window that has not reset yet, is no measurement of the limit.
            mode if accepted_count == 0 || !exceeded_limit => mode,
            Mode::Tracking { best_average, .. } if initial_rate < best_average / 2.0 => {
                Mode::SlowStart
            }
            Mode::Tracking { best_average, .. } => tracking(best_average.max(average)),
            Mode::Unlimited | Mode::SlowStart => tracking(average),
        };
    }

    /// Records a 429 for the request with `permit`. `backoff` maps an exponent to a pause.
    pub(super) fn record_rejected(
        &mut self,
        now: Duration,
        permit: Permit,
        retry_after: Option<Duration>,
        backoff: impl Fn(u32) -> Duration,
    ) {
        let is_burst = self.push_rejection(permit.sequence_number);
        if permit.round_index == self.round_index {
            self.round.rejected_count += 1;
            let is_first_in_round =
                permit.sequence_number + self.round.sent_count == self.permit_count + 1;
            let has_long_delay = retry_after.is_some_and(|delay| delay >= Duration::from_secs(1));
            let exceeded_limit = match self.mode {
                Mode::Unlimited => is_burst,
                Mode::SlowStart => is_burst || has_long_delay,
                Mode::Tracking { .. } => true,
            };
            if exceeded_limit || is_first_in_round || matches!(self.mode, Mode::Unlimited) {
                let is_repeated = is_first_in_round && self.round_index > 0;
                self.failed_round_count = if is_repeated { self.failed_round_count + 1 } else { 0 };
                // `Retry-After` replaces the backoff, until it has proved too short.
                let pause = if retry_after.is_some() && !is_repeated {
                    Duration::ZERO
                } else {
                    self.compute_pause(backoff)
                };
                self.finish_round(now, exceeded_limit, pause);
            }
        } else if permit.round_index + 1 == self.round_index
            && let Some(finished_round) = &mut self.finished_round
        {
            finished_round.round.rejected_count += 1;
            finished_round.exceeded_limit |= is_burst;
        }
        if let Some(delay) = retry_after
            && (self.finished_round.is_some() || permit.round_index != self.round_index)
        {
            self.paused_until = self.paused_until.max(now.saturating_add(delay));
        }
    }

    /// Adds a rejected request, and returns whether `REJECTION_THRESHOLD` is reached.
    fn push_rejection(&mut self, sequence_number: u64) -> bool {
        if self.recent_rejections.len() == REJECTION_THRESHOLD {
            self.recent_rejections.pop_front();
        }
        self.recent_rejections.push_back(sequence_number);
        let is_near =
            |other: &u64| other.abs_diff(sequence_number) < 2 * REJECTION_THRESHOLD as u64;
        self.recent_rejections.len() == REJECTION_THRESHOLD
            && self.recent_rejections.iter().all(is_near)
    }

    fn compute_pause(&self, backoff: impl Fn(u32) -> Duration) -> Duration {
        let count = self.failed_round_count;
        match self.mode {
            Mode::Tracking { .. } if count < MAX_SHORT_PAUSES => {
                backoff(count) / SHORT_PAUSE_DIVISOR
            }
            Mode::Tracking { .. } => backoff(count - MAX_SHORT_PAUSES),
            Mode::SlowStart if count == 0 => backoff(0) / SHORT_PAUSE_DIVISOR,
            Mode::SlowStart | Mode::Unlimited => backoff(count),
        }
    }

    fn finish_round(&mut self, now: Duration, exceeded_limit: bool, pause: Duration) {
        self.finished_round = Some(FinishedRound {
            round: self.round,
            seconds: now.saturating_sub(self.round.started_at).as_secs_f64().max(1e-3),
            final_rate: self.compute_rate_at(now).min(MAX_RATE),
            exceeded_limit,
        });
        self.round = Round { started_at: now, ..Round::default() };
        self.round_index += 1;
        self.paused_until = now.saturating_add(pause);
        self.next_send_time = now;
    }

    /// Records a response with a status other than 429.
    pub(in crate::machine) fn record_accepted(&mut self, now: Duration) {
        self.last_accepted = now;
    }

    pub(in crate::machine) fn is_paused(&self, now: Duration) -> bool {
        now < self.paused_until
    }

    pub(super) fn last_accepted(&self) -> Duration {
        self.last_accepted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn millis(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    fn compute_backoff(exponent: u32) -> Duration {
        millis(400 << exponent.min(4))
    }

    /// Sends and rejects `count` concurrent requests at time zero.
    fn reject_requests(count: usize, retry_after: Option<Duration>) -> RateLimiter {
        let mut limiter = RateLimiter::default();
        let permits: Vec<_> =
            (0..count).map(|_| limiter.try_acquire(millis(0), &mut None).unwrap()).collect();
        for permit in permits {
            limiter.record_rejected(millis(0), permit, retry_after, compute_backoff);
        }
        limiter
    }

    #[test]
    fn isolated_rejection_pauses_without_spacing() {
        let mut limiter = reject_requests(1, None);
        assert_eq!(limiter.try_acquire(millis(1), &mut None).err(), Some(millis(400)));
        assert!((0..1000).all(|_| limiter.try_acquire(millis(400), &mut None).is_ok()));
    }

    #[test]
    fn retry_after_replaces_first_backoff() {
        let mut limiter = reject_requests(1, Some(millis(20)));
        assert_eq!(limiter.try_acquire(millis(1), &mut None).err(), Some(millis(20)));
    }

    #[test]
    fn consecutive_failed_rounds_double_the_pause() {
        let mut limiter = reject_requests(1, None);
        let permit = limiter.try_acquire(millis(400), &mut None).unwrap();
        limiter.record_rejected(millis(400), permit, None, compute_backoff);
        assert_eq!(limiter.try_acquire(millis(401), &mut None).err(), Some(millis(1200)));
    }

    #[test]
    fn burst_of_rejections_starts_spacing() {
        let mut limiter = reject_requests(REJECTION_THRESHOLD, None);
        let mut reservation = None;
        assert!(limiter.try_acquire(millis(400), &mut None).is_ok());
        for now in [400, 500] {
            assert_eq!(limiter.try_acquire(millis(now), &mut reservation).err(), Some(millis(525)));
        }
        assert!(limiter.try_acquire(millis(525), &mut reservation).is_ok());
    }

    #[test]
    fn rate_converges_to_token_bucket_limit() {
        const SERVER_RATE: f64 = 50.0;
        let mut limiter = RateLimiter::default();
        let mut reservation = None;
        let mut now = Duration::ZERO;
        let (mut tokens, mut refilled_at) = (5.0_f64, now);
        let (mut accepted_count, mut rejected_count) = (0, 0);
        while now < Duration::from_secs(60) {
            match limiter.try_acquire(now, &mut reservation) {
                Err(retry_at) => now = retry_at,
                Ok(permit) => {
                    tokens = (tokens + (now - refilled_at).as_secs_f64() * SERVER_RATE).min(5.0);
                    refilled_at = now;
                    if tokens >= 1.0 {
                        tokens -= 1.0;
                        accepted_count += 1;
                    } else {
                        rejected_count += 1;
                        limiter.record_rejected(now, permit, None, |_| millis(20));
                    }
                }
            }
        }
        assert!(accepted_count > 2400, "accepted {accepted_count} of at most 3005");
        assert!(rejected_count < accepted_count / 10, "rejected {rejected_count}");
    }
}
