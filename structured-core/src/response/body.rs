//! Decoding a non-streaming response body, and the errors for a body that cannot be decoded.

use crate::error::{Error, ErrorKind, format_excerpt};
use crate::json::SyntaxError;
use crate::limits::Limits;
use crate::provider::{EnvelopeError, ProviderResponse, parse_api_error};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const MAX_EXCERPT_CHARS: usize = 300;

/// Decodes `body` into `response`. `status` is `None` for a plain body that arrived as a stream.
pub(super) fn decode_body(
    response: &mut ProviderResponse,
    status: Option<u16>,
    body: &[u8],
    limits: &Limits,
) -> Result<(), Error> {
    limits.check_body_size("the response body", body.len())?;
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    if status.is_some_and(|status| !(200..300).contains(&status)) {
        return Err(parse_api_error(status, &String::from_utf8_lossy(body)));
    }
    let decoded = match simdutf8::basic::from_utf8(body) {
        Ok(text) => response.parse_body(text),
        Err(_) => Err(SyntaxError::ExpectedValue.into()),
    };
    match decoded {
        Ok(()) if response.is_recognized || response.error_json.is_some() => Ok(()),
        Err(EnvelopeError::Syntax(SyntaxError::UnexpectedEnd))
            if response.is_recognized || body.trim_ascii().is_empty() || body.starts_with(b"{") =>
        {
            Err(Error::new(
                ErrorKind::Interrupted,
                "the response body is incomplete; retry the request",
            ))
        }
        Err(_) if body.starts_with(GZIP_MAGIC) => Err(build_compression_error("gzip")),
        Err(cause) if response.is_recognized && response.error_json.is_none() => {
            Err(build_malformed_error(cause, body))
        }
        _ => Err(parse_api_error(status, &String::from_utf8_lossy(body)).with_message_suffix(
            &format!(
                " (the body is not a {:?} response; check the provider and its base URL)",
                response.dialect
            ),
        )),
    }
}

/// Returns the error for a body or an event from which part of the output may have been lost.
pub(super) fn build_malformed_error(cause: EnvelopeError, bytes: &[u8]) -> Error {
    let mut message = format!("the response cannot be parsed, because {cause}");
    if !bytes.is_empty() {
        let max_bytes = MAX_EXCERPT_CHARS * size_of::<char>();
        let prefix = String::from_utf8_lossy(bytes.get(..max_bytes).unwrap_or(bytes));
        message.extend([": ", &format_excerpt(&prefix, MAX_EXCERPT_CHARS)]);
    }
    Error::new(ErrorKind::Api, message)
}

/// Returns the error for a body with a content encoding that the request did not accept.
pub(crate) fn build_compression_error(encoding: &str) -> Error {
    let message = format!(
        "the response is compressed ({}), which the request did not accept; disable compression in the server or proxy, or decompress it in the transport",
        format_excerpt(encoding, 24)
    );
    Error::new(ErrorKind::Api, message)
}
