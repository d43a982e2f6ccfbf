//! A zero-copy pull parser over JSON text.

use std::borrow::Cow;

use super::escape::decode_escape;
use super::kind::JsonKind;
use super::literal::Literal;
use super::number::parse_short_number;
use super::scan::{BLOCK_LEN, count_plain_bytes};
use super::syntax::SyntaxError;

/// JSON text and a byte offset in it. Copy the cursor to look ahead.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub(crate) text: &'a str,
    pub(crate) offset: usize,
}

// Tokens and containers.
impl<'a> Cursor<'a> {
    #[inline]
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, offset: 0 }
    }

    /// Returns the bytes that have not been consumed.
    #[inline]
    pub(crate) fn remaining_bytes(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.offset..).unwrap_or_default()
    }

    #[inline]
    fn current_byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    /// Skips whitespace and returns the next byte without consuming it.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Result<u8, SyntaxError> {
        match self.current_byte() {
            Some(byte) if byte > b' ' => Ok(byte),
            _ => self.peek_after_whitespace(),
        }
    }

    fn peek_after_whitespace(&mut self) -> Result<u8, SyntaxError> {
        let mut rest = self.remaining_bytes();
        while let [b' ' | b'\n' | b'\r' | b'\t', tail @ ..] = rest {
            // Skip indentation up to eight spaces at a time.
            let non_space_bits = tail
                .first_chunk()
                .map_or(1, |chunk| u64::from_le_bytes(*chunk) ^ u64::from_ne_bytes([b' '; 8]));
            rest = &tail[non_space_bits.trailing_zeros() as usize / 8..];
        }
        self.offset = self.text.len() - rest.len();
        rest.first().copied().ok_or(SyntaxError::UnexpectedEnd)
    }

    /// Skips whitespace, and consumes `byte` if it is next.
    #[inline]
    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        let is_match = self.peek() == Ok(byte);
        if is_match {
            self.offset += 1;
        }
        is_match
    }

    /// Consumes `text` if the remaining input starts with it.
    #[inline]
    pub(crate) fn eat_text(&mut self, text: &str) -> bool {
        let is_match = self.remaining_bytes().starts_with(text.as_bytes());
        if is_match {
            self.offset += text.len();
        }
        is_match
    }

    /// The fast path of [`Self::eat_literal`]. It returns `false` for a literal that is longer than a
    /// block, and when less than a block of input remains.
    #[inline(always)]
    pub(crate) fn eat_short_literal(&mut self, literal: &Literal) -> bool {
        let is_match =
            self.remaining_bytes().first_chunk().is_some_and(|block| literal.is_prefix_of(block));
        if is_match {
            self.offset += literal.as_str().len();
        }
        is_match
    }

    /// Consumes `literal` if the remaining input starts with it.
    #[inline(always)]
    pub(crate) fn eat_literal(&mut self, literal: &Literal) -> bool {
        if self.remaining_bytes().len() >= BLOCK_LEN && literal.as_str().len() <= BLOCK_LEN {
            self.eat_short_literal(literal)
        } else {
            self.eat_text(literal.as_str())
        }
    }

    /// Skips whitespace and consumes `byte`, or returns `error` if another byte is next.
    #[inline]
    pub(crate) fn expect(&mut self, byte: u8, error: SyntaxError) -> Result<(), SyntaxError> {
        if self.peek()? != byte {
            return Err(error);
        }
        self.offset += 1;
        Ok(())
    }

    /// Returns the type of the next value, determined from its first byte.
    #[inline]
    pub(crate) fn peek_kind(&mut self) -> Result<JsonKind, SyntaxError> {
        Ok(match self.peek()? {
            b'"' => JsonKind::String,
            b'{' => JsonKind::Object,
            b'[' => JsonKind::Array,
            b'-' | b'0'..=b'9' => JsonKind::Number,
            b't' | b'f' => JsonKind::Boolean,
            b'n' => JsonKind::Null,
            _ => return Err(SyntaxError::ExpectedValue),
        })
    }

    /// Consumes `keyword`, which is `true`, `false` or `null`.
    #[inline]
    pub(crate) fn expect_keyword(&mut self, keyword: &str) -> Result<(), SyntaxError> {
        if self.eat_text(keyword) {
            Ok(())
        } else if keyword.as_bytes().starts_with(self.remaining_bytes()) {
            Err(SyntaxError::UnexpectedEnd)
        } else {
            Err(SyntaxError::ExpectedValue)
        }
    }

    /// Advances to the next element of an array or object. At the end it consumes `closing_bracket`
    /// and returns `false`.
    #[inline]
    pub(crate) fn next_element(
        &mut self,
        is_first: bool,
        closing_bracket: u8,
    ) -> Result<bool, SyntaxError> {
        match self.peek()? {
            byte if byte == closing_bracket => {
                self.offset += 1;
                Ok(false)
            }
            _ if is_first => Ok(true),
            b',' => {
                self.offset += 1;
                Ok(true)
            }
            _ => Err(SyntaxError::ExpectedComma),
        }
    }

    /// Parses a key and its colon. It has many callers, so only release builds inline it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn parse_key(&mut self) -> Result<Cow<'a, str>, SyntaxError> {
        self.expect(b'"', SyntaxError::ExpectedKey)?;
        let key = self.parse_string()?;
        self.expect(b':', SyntaxError::ExpectedColon)?;
        Ok(key)
    }

    /// Checks that only whitespace remains.
    pub(crate) fn expect_end(&mut self) -> Result<(), SyntaxError> {
        match self.peek() {
            Ok(_) => Err(SyntaxError::TrailingCharacters),
            Err(_) => Ok(()),
        }
    }

    /// Skips one value without recursion. It checks only that quotes and brackets are balanced, so
    /// that malformed metadata does not invalidate a response.
    #[inline]
    pub(crate) fn skip_value(&mut self) -> Result<(), SyntaxError> {
        match self.peek()? {
            b'"' => self.skip_string(),
            b'{' | b'[' => self.skip_container(),
            b'n' => self.expect_keyword("null"),
            _ => {
                let is_token_byte =
                    |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
                let length = self.remaining_bytes().iter().take_while(is_token_byte).count();
                self.offset += length;
                if length == 0 { Err(SyntaxError::ExpectedValue) } else { Ok(()) }
            }
        }
    }

    fn skip_container(&mut self) -> Result<(), SyntaxError> {
        let mut depth = 0_usize;
        loop {
            match self.current_byte().ok_or(SyntaxError::UnexpectedEnd)? {
                b'"' => {
                    self.skip_string()?;
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.offset += 1;
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Skips one value and returns its text.
    pub(crate) fn parse_raw_value(&mut self) -> Result<&'a str, SyntaxError> {
        self.peek()?;
        let start = self.offset;
        self.skip_value()?;
        Ok(&self.text[start..self.offset])
    }

    /// Consumes `delimiter` if the next value starts with it. Otherwise it skips the value.
    #[inline]
    fn enter_or_skip(&mut self, delimiter: u8) -> Result<bool, SyntaxError> {
        if self.eat(delimiter) { Ok(true) } else { self.skip_value().map(|()| false) }
    }

    /// Calls `parse_value` with each key of an object, to consume the member's value. A value of any
    /// other type is skipped.
    #[inline]
    pub(crate) fn parse_members(
        &mut self,
        parse_value: impl FnMut(&mut Self, &str) -> Result<(), SyntaxError>,
    ) -> Result<(), SyntaxError> {
        if self.enter_or_skip(b'{')? {
            self.parse_remaining_members(true, parse_value)
        } else {
            Ok(())
        }
    }

    /// Inside an object, calls `parse_value` with each remaining key, to consume the member's value.
    #[inline(always)]
    pub(crate) fn parse_remaining_members<E: From<SyntaxError>>(
        &mut self,
        mut is_first: bool,
        mut parse_value: impl FnMut(&mut Self, &str) -> Result<(), E>,
    ) -> Result<(), E> {
        while self.next_element(std::mem::take(&mut is_first), b'}')? {
            let key = self.parse_key()?;
            parse_value(self, &key)?;
        }
        Ok(())
    }
}

// Strings.
impl<'a> Cursor<'a> {
    /// After an opening quote, parses the rest of the string if it has no escape sequence.
    #[inline(always)]
    pub(crate) fn parse_unescaped_string(&mut self) -> Option<&'a str> {
        let rest = self.text.get(self.offset..)?;
        let length = count_plain_bytes(rest.as_bytes());
        if rest.as_bytes().get(length) != Some(&b'"') {
            return None;
        }
        self.offset += length + 1;
        rest.get(..length)
    }

    /// After an opening quote, parses the rest of the string.
    #[inline(always)]
    pub(crate) fn parse_string(&mut self) -> Result<Cow<'a, str>, SyntaxError> {
        if let Some(text) = self.parse_unescaped_string() {
            return Ok(Cow::Borrowed(text));
        }
        let mut text = String::new();
        self.unescape_into(&mut text)?;
        Ok(Cow::Owned(text))
    }

    /// Inside a string, appends the decoded rest of it to `out`.
    ///
    /// After [`Syntax::End`] the cursor is before any incomplete escape sequence, so the call can be
    /// repeated when more input has arrived.
    #[inline(never)]
    pub(crate) fn unescape_into(&mut self, out: &mut String) -> Result<(), SyntaxError> {
        #[cfg(feature = "requests")]
        let start = self.offset;
        loop {
            let plain_len = count_plain_bytes(self.remaining_bytes());
            out.push_str(&self.text[self.offset..self.offset + plain_len]);
            self.offset += plain_len;
            match self.remaining_bytes() {
                [b'\\', escape @ ..] => {
                    let (character, length) = decode_escape(escape)?;
                    out.push(character);
                    self.offset += 1 + length;
                }
                [b'"', ..] => {
                    self.offset += 1;
                    return Ok(());
                }
                [] => return Err(SyntaxError::UnexpectedEnd),
                _ => return Err(SyntaxError::ControlCharacter),
            }
            // Block decoding is faster only for a long string, such as the output in a response body.
            #[cfg(feature = "requests")]
            if self.offset - start >= BLOCK_LEN / 2
                && self.remaining_bytes().len() > 2 * BLOCK_LEN
                && !self.remaining_bytes().starts_with(b"\\u")
            {
                self.offset = super::escape::unescape_blocks(self.text, self.offset, out);
            }
        }
    }

    /// After [`Syntax::InvalidEscape`], consumes a high surrogate that is followed by the closing quote, and
    /// returns its escape sequence.
    #[cfg(feature = "requests")]
    pub(crate) fn eat_trailing_high_surrogate(&mut self) -> Option<&'a str> {
        let escape = self.text.get(self.offset..self.offset + 6)?;
        let code_unit = u16::from_str_radix(escape.strip_prefix("\\u")?, 16).ok()?;
        if !(0xd800..0xdc00).contains(&code_unit) || self.remaining_bytes().get(6) != Some(&b'"') {
            return None;
        }
        self.offset += 7;
        Some(escape)
    }

    /// At an opening quote, skips the string without validating its escape sequences.
    #[inline(always)]
    fn skip_string(&mut self) -> Result<(), SyntaxError> {
        self.offset += 1;
        loop {
            self.offset += count_plain_bytes(self.remaining_bytes());
            match self.remaining_bytes() {
                [b'"', ..] => {
                    self.offset += 1;
                    return Ok(());
                }
                [] | [b'\\'] => return Err(SyntaxError::UnexpectedEnd),
                [b'\\', ..] => self.offset += 2,
                _ => self.offset += 1,
            }
        }
    }

    /// Parses a string. An invalid string or a value of another type is skipped, and yields `""`.
    #[inline]
    pub(crate) fn parse_string_or_empty(&mut self) -> Result<Cow<'a, str>, SyntaxError> {
        let start = *self;
        if self.eat(b'"')
            && let Ok(text) = self.parse_string()
        {
            return Ok(text);
        }
        *self = start;
        self.skip_value().map(|()| Cow::Borrowed(""))
    }

    /// Appends a decoded string to `out`. A value of another type is skipped.
    #[cfg(feature = "requests")]
    #[inline]
    pub(crate) fn append_string_to(&mut self, out: &mut String) -> Result<(), SyntaxError> {
        if self.enter_or_skip(b'"')? { self.unescape_into(out) } else { Ok(()) }
    }
}

// Numbers.
impl<'a> Cursor<'a> {
    /// Parses a number of at most 15 digits and no exponent as `(digits, scale)`, whose value is
    /// `digits / 10^scale`. For any other input it consumes nothing.
    #[inline]
    pub(crate) fn parse_short_number(&mut self) -> Option<(i64, usize)> {
        let number = parse_short_number(self.remaining_bytes())?;
        self.offset += number.len;
        Some((number.digits, number.scale))
    }

    /// Parses any number and returns its text.
    pub(crate) fn parse_number(&mut self) -> Result<&'a str, SyntaxError> {
        let start = self.offset;
        self.eat_any_of(b"-");
        if !self.eat_any_of(b"0") {
            self.expect_digits()?;
        }
        if self.eat_any_of(b".") {
            self.expect_digits()?;
        }
        if self.eat_any_of(b"eE") {
            self.eat_any_of(b"+-");
            self.expect_digits()?;
        }
        Ok(&self.text[start..self.offset])
    }

    fn eat_any_of(&mut self, bytes: &[u8]) -> bool {
        let is_match = self.current_byte().is_some_and(|byte| bytes.contains(&byte));
        self.offset += usize::from(is_match);
        is_match
    }

    fn expect_digits(&mut self) -> Result<(), SyntaxError> {
        match self.remaining_bytes().iter().take_while(|byte| byte.is_ascii_digit()).count() {
            0 if self.current_byte().is_none() => Err(SyntaxError::UnexpectedEnd),
            0 => Err(SyntaxError::InvalidNumber),
            digit_count => {
                self.offset += digit_count;
                Ok(())
            }
        }
    }

    /// Parses a non-negative integer, also in a form such as `1.0e3`. Any other value is skipped, and
    /// yields `None`.
    #[cfg(feature = "requests")]
    pub(crate) fn parse_u64(&mut self) -> Result<Option<u64>, SyntaxError> {
        let start = *self;
        if let Some((integer @ 0.., 0)) = self.parse_short_number() {
            return Ok(Some(integer.unsigned_abs()));
        }
        *self = start;
        let text = self.parse_raw_value()?;
        let parse_decimal = || super::Decimal::parse(text)?.to_i128()?.try_into().ok();
        Ok(text.parse().ok().or_else(parse_decimal))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn number_follows_the_json_grammar() {
        for (input, expected) in [
            ("-0.50e+07,", Ok("-0.50e+07")),
            ("01", Ok("0")),
            ("1.", Err(SyntaxError::UnexpectedEnd)),
            ("-", Err(SyntaxError::UnexpectedEnd)),
            ("1.e3", Err(SyntaxError::InvalidNumber)),
            ("1e+]", Err(SyntaxError::InvalidNumber)),
            ("+1", Err(SyntaxError::InvalidNumber)),
        ] {
            assert_eq!(Cursor::new(input).parse_number(), expected, "{input}");
        }
    }

    #[cfg(feature = "requests")]
    #[test]
    fn only_non_negative_integers_parse_as_u64() {
        for (input, expected) in [
            ("7", Some(7)),
            (" 1.2e3", Some(1200)),
            ("18446744073709551615", Some(u64::MAX)),
            ("18446744073709551616", None),
            ("-1", None),
            ("1.5", None),
            ("\"7\"", None),
        ] {
            let mut cursor = Cursor::new(input);
            assert_eq!(
                (cursor.parse_u64(), cursor.expect_end()),
                (Ok(expected), Ok(())),
                "{input}"
            );
        }
    }

    #[test]
    fn unescape_resumes_after_any_truncation() {
        let text = r#"a \"quoted\" é line\n\ud83e\udd80 that spans blocks \\ "#.repeat(4) + "\"";
        let expected: String = serde_json::from_str(&format!("\"{text}")).unwrap();
        for (end, _) in text.char_indices() {
            let mut out = String::new();
            let mut cursor = Cursor::new(&text[..end]);
            assert_eq!(cursor.unescape_into(&mut out), Err(SyntaxError::UnexpectedEnd));
            cursor.text = &text;
            assert_eq!((cursor.unescape_into(&mut out), &out), (Ok(()), &expected), "{end}");
        }
    }
}
