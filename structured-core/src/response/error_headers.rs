//! Parsing the HTTP headers that describe an error: retry delay, request ID and error code.

use std::time::{Duration, SystemTime};

use crate::error::{Error, ErrorKind};

const REQUEST_ID_HEADERS: [&str; 4] =
    ["x-request-id", "request-id", "apim-request-id", "x-amzn-requestid"];

/// The error details in a response's headers.
#[derive(Clone, Default)]
pub(crate) struct ErrorHeaders {
    retry_after: Option<Duration>,
    should_retry: Option<bool>,
    request_id: Option<String>,
    code: Option<String>,
}

/// Returns the trimmed value of the first header called `name`, if it is UTF-8.
pub(crate) fn find_header<'a>(headers: &[(&str, &'a [u8])], name: &str) -> Option<&'a str> {
    let (_, value) = headers.iter().find(|(candidate, _)| candidate.eq_ignore_ascii_case(name))?;
    str::from_utf8(value).ok().map(str::trim)
}

impl ErrorHeaders {
    /// Parses `headers`. A `Retry-After` date is relative to the `Date` header, or else to `now`.
    pub(crate) fn parse(headers: &[(&str, &[u8])], now: Option<SystemTime>) -> Self {
        let get_header = |name| find_header(headers, name);
        Self {
            retry_after: parse_retry_after(headers, now),
            should_retry: get_header("x-should-retry").and_then(|value| value.parse().ok()),
            request_id: REQUEST_ID_HEADERS.into_iter().find_map(get_header).map(String::from),
            code: get_header("x-amzn-errortype")
                .and_then(|error_type| error_type.split(':').next())
                .map(String::from),
        }
    }

    /// Adds the details to `error`.
    pub(crate) fn apply_to_error(self, mut error: Error) -> Error {
        if let Some(request_id) = self.request_id {
            error = error.with_request_id(request_id);
        }
        if let Some(code) = self.code.filter(|_| error.code().is_none()) {
            error = error.with_provider_code(code);
        }
        if error.kind() == ErrorKind::Api {
            if let Some(retry_after) = self.retry_after {
                error = error.with_retry_after(retry_after);
            }
            // A gateway's `x-should-retry` does not override an exhausted quota.
            let is_permanent = error.is_quota_exhausted()
                || (error.status() == Some(429) && !error.is_retryable());
            if let Some(should_retry) = self.should_retry.filter(|_| !is_permanent) {
                error = error.with_retryable(should_retry);
            }
        }
        if let Some(300..400) = error.status() {
            error = error.with_message_suffix(
                " (redirects are not followed; set the base URL to the final address)",
            );
        }
        error
    }
}

fn parse_retry_after(headers: &[(&str, &[u8])], now: Option<SystemTime>) -> Option<Duration> {
    let delay_ms =
        find_header(headers, "retry-after-ms").and_then(|value| parse_delay(value, 1e-3));
    delay_ms.or_else(|| {
        let value = find_header(headers, "retry-after")?;
        parse_delay(value, 1.0).or_else(|| {
            let parse_date = |date| httpdate::parse_http_date(date).ok();
            // `SystemTime::now` panics in a browser.
            let read_clock = || (!cfg!(target_family = "wasm")).then(SystemTime::now);
            let now =
                find_header(headers, "date").and_then(parse_date).or(now).or_else(read_clock)?;
            parse_date(value)?.duration_since(now).ok()
        })
    })
}

fn parse_delay(value: &str, seconds_per_unit: f64) -> Option<Duration> {
    let units = value.parse::<f64>().ok().filter(|units| *units >= 0.0)?;
    Some(Duration::try_from_secs_f64(units * seconds_per_unit).unwrap_or(Duration::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_seconds(headers: &[(&str, &str)]) -> Option<f64> {
        let headers: Vec<_> =
            headers.iter().map(|(name, value)| (*name, value.as_bytes())).collect();
        parse_retry_after(&headers, None).map(|delay| delay.as_secs_f64())
    }

    #[test]
    fn retry_after_ms_takes_precedence_over_retry_after() {
        assert_eq!(parse_seconds(&[("Retry-After", "9"), ("retry-after-ms", "500")]), Some(0.5));
        assert_eq!(parse_seconds(&[("Retry-After", "9"), ("retry-after-ms", "-1")]), Some(9.0));
    }

    #[test]
    fn date_is_relative_to_server_clock() {
        let headers = [
            ("date", "Thu, 01 Jan 2026 00:00:00 GMT"),
            ("retry-after", "Thu, 01 Jan 2026 00:00:30 GMT"),
        ];
        assert_eq!(parse_seconds(&headers), Some(30.0));
    }
}
