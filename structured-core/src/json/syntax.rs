//! JSON syntax errors.

use std::fmt;

/// A JSON syntax error. It has no position, because the cursor stops at the error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SyntaxError {
    UnexpectedEnd,
    ExpectedValue,
    ExpectedKey,
    ExpectedColon,
    ExpectedComma,
    InvalidEscape,
    ControlCharacter,
    InvalidNumber,
    TrailingCharacters,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnexpectedEnd => "unexpected end of input",
            Self::ExpectedValue => "expected a value",
            Self::ExpectedKey => "expected a key in double quotes",
            Self::ExpectedColon => "expected `:`",
            Self::ExpectedComma => "expected `,` or a closing bracket",
            Self::InvalidEscape => "invalid escape sequence in a string",
            Self::ControlCharacter => "unescaped control character in a string",
            Self::InvalidNumber => "invalid number",
            Self::TrailingCharacters => "trailing characters after the value",
        })
    }
}
