//! Decodes the escape sequences of JSON strings, one at a time or one SIMD block at a time.

#[cfg(feature = "requests")]
use super::scan::{BLOCK_LEN, compute_special_byte_mask};
use super::syntax::SyntaxError;

/// Maps the second byte of a two-byte escape sequence to its decoded byte. Other entries are 0.
static SHORT_ESCAPES: [u8; 256] = {
    let encoded = b"\"\\/bfnrt";
    let decoded = b"\"\\/\x08\x0c\n\r\t";
    let mut table = [0; 256];
    let mut index = 0;
    while index < encoded.len() {
        table[encoded[index] as usize] = decoded[index];
        index += 1;
    }
    table
};

/// Decodes the bytes after a backslash. Returns the character and the number of bytes consumed.
#[inline]
pub(super) fn decode_escape(bytes: &[u8]) -> Result<(char, usize), SyntaxError> {
    let first = *bytes.first().ok_or(SyntaxError::UnexpectedEnd)?;
    match SHORT_ESCAPES[usize::from(first)] {
        0 if first == b'u' => decode_unicode_escape(bytes),
        0 => Err(SyntaxError::InvalidEscape),
        byte => Ok((byte.into(), 1)),
    }
}

/// Decodes `uXXXX`, or the surrogate pair `uXXXX\uXXXX`.
fn decode_unicode_escape(bytes: &[u8]) -> Result<(char, usize), SyntaxError> {
    let parse_code_unit = |start: usize| {
        (start..start + 4).try_fold(0, |code_unit, offset| {
            let digit = char::from(*bytes.get(offset).ok_or(SyntaxError::UnexpectedEnd)?);
            Ok(code_unit * 16 + digit.to_digit(16).ok_or(SyntaxError::InvalidEscape)?)
        })
    };
    let high = parse_code_unit(1)?;
    if let Some(character) = char::from_u32(high) {
        return Ok((character, 5));
    }
    let low = match bytes[5..] {
        [] | [b'\\'] => return Err(SyntaxError::UnexpectedEnd),
        [b'\\', b'u', ..] => parse_code_unit(7)?,
        _ => return Err(SyntaxError::InvalidEscape),
    };
    match char::decode_utf16([high as u16, low as u16]).next() {
        Some(Ok(character)) => Ok((character, 11)),
        _ => Err(SyntaxError::InvalidEscape),
    }
}

/// Decodes a string in `text` from `offset` into `out`, and returns the new offset. It stops at the
/// closing quote, at anything else that is not a two-byte escape, or two blocks before the end.
///
/// Each block is copied in full, and the bytes after an escape sequence are then copied again one
/// position earlier. That requires a byte buffer, which must be validated as UTF-8.
#[cfg(feature = "requests")]
#[inline(never)]
pub(super) fn unescape_blocks(text: &str, mut offset: usize, out: &mut String) -> usize {
    const FLUSH_LEN: usize = 1024;
    let mut buffer = [0; FLUSH_LEN + 3 * BLOCK_LEN];
    let mut is_done = false;
    while !is_done {
        let mut rest = &text.as_bytes()[offset..];
        let mut length = 0;
        while length < FLUSH_LEN && !is_done {
            let (Some(input), Some(output)) =
                (rest.first_chunk(), buffer[length..].first_chunk_mut())
            else {
                is_done = true;
                break;
            };
            let (read_len, written_len, has_stopped) = unescape_block(input, output);
            rest = &rest[read_len..];
            length += written_len;
            is_done = has_stopped;
        }
        let mut end = text.len() - rest.len();
        while !text.is_char_boundary(end) {
            end -= 1;
            length -= 1;
        }
        let Ok(decoded) = simdutf8::basic::from_utf8(&buffer[..length]) else { break };
        // Doubling would reallocate a long string often, and could leave half the capacity unused.
        if out.capacity() - out.len() < length && out.len() >= 4 * FLUSH_LEN {
            out.reserve((text.len() - offset).clamp(length, 16 * out.len()));
        }
        out.push_str(decoded);
        offset = end;
    }
    offset
}

/// Returns the numbers of bytes read and written, and whether it stopped at a special byte that does
/// not start a two-byte escape.
#[cfg(feature = "requests")]
#[inline(always)]
fn unescape_block(
    input: &[u8; 2 * BLOCK_LEN + 1],
    output: &mut [u8; 2 * BLOCK_LEN + 1],
) -> (usize, usize, bool) {
    let block = &input.as_chunks().0[0];
    output[..BLOCK_LEN].copy_from_slice(block);
    let mut mask = compute_special_byte_mask(block);
    let mut escape_count = 0;
    while mask != 0 {
        // The remainders do not change the values. They let the compiler omit the bounds checks.
        let source = mask.trailing_zeros() as usize % BLOCK_LEN;
        let target = (source - escape_count) % BLOCK_LEN;
        let byte = SHORT_ESCAPES[usize::from(input[source + 1])];
        if input[source] != b'\\' || byte == 0 {
            return (source, target, true);
        }
        output[target] = byte;
        if source == BLOCK_LEN - 1 {
            return (source + 2, target + 1, false);
        }
        output[target + 1..][..BLOCK_LEN].copy_from_slice(&input[source + 2..][..BLOCK_LEN]);
        mask &= !(3 << source);
        escape_count += 1;
    }
    (BLOCK_LEN, BLOCK_LEN - escape_count, false)
}
