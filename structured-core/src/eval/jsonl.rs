//! Parsing and writing JSON Lines, the format of case files, run stores and recordings.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use crate::error::{Error, ErrorKind, format_excerpt};
use crate::file::{build_io_error, decode_utf8};
use crate::json::parse;

/// The format version of run stores and recordings.
pub(super) const FORMAT_VERSION: u64 = 1;

/// The nesting limit of a line. It is well above the default `Limits::depth`, because a stored
/// output is nested inside its outcome.
pub(super) const MAX_LINE_DEPTH: usize = 320;

/// The text of a JSON Lines file, and its path for error messages.
pub(super) struct JsonLines {
    path: PathBuf,
    text: String,
}

impl JsonLines {
    /// Reads a file that a user wrote.
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        Self::decode(path, &read_bytes(path)?)
    }

    /// Reads a file that this library appends to.
    pub(super) fn read_log(path: &Path) -> Result<Self, Error> {
        Self::decode_log(path, read_bytes(path)?)
    }

    /// Decodes an append-only file, ignoring a last line that a crash has truncated.
    pub(super) fn decode_log(path: &Path, mut bytes: Vec<u8>) -> Result<Self, Error> {
        if let Some(line_break) = memchr::memrchr2(b'\n', b'\r', &bytes)
            && serde_json::from_slice::<IgnoredAny>(&bytes[line_break + 1..])
                .is_err_and(|error| error.is_eof())
        {
            bytes.truncate(line_break + 1);
        }
        Self::decode(path, &bytes)
    }

    fn decode(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        let text = decode_utf8(path, bytes)?;
        Ok(Self { path: path.into(), text })
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Iterates over the lines that are not blank, with their line numbers.
    pub(super) fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let lines = self.text.lines().flat_map(|line| line.split('\r'));
        // Concatenating files leaves a byte order mark at the start of a later line.
        let lines = lines.map(|line| line.trim_start_matches('\u{feff}').trim());
        (1..).zip(lines).filter(|(_, line)| !line.is_empty())
    }

    /// Parses each line that is not blank, and yields its line number and its value.
    pub(super) fn parse_values(&self) -> impl Iterator<Item = Result<(usize, Value), Error>> {
        self.lines().map(|(line_number, line)| match parse(line, MAX_LINE_DEPTH) {
            Ok(value) => Ok((line_number, value)),
            Err(error) => Err(self.build_line_error(
                line_number,
                format_args!("{error}; each line must be one complete JSON object"),
            )),
        })
    }

    /// Deserializes the value of a line. `description` names the expected type in an error.
    pub(super) fn deserialize<T: DeserializeOwned>(
        &self,
        line_number: usize,
        value: Value,
        description: &str,
    ) -> Result<T, Error> {
        serde_json::from_value(value).map_err(|error| {
            let cause = error.to_string();
            self.build_line_error(
                line_number,
                format_args!("is not {description}: {}", format_excerpt(&cause, 200)),
            )
        })
    }

    /// Checks that `header` has the expected `kind` and a supported format version.
    pub(super) fn check_header(
        &self,
        line_number: usize,
        header: &Value,
        kind: &str,
    ) -> Result<(), Error> {
        let message = match header["format"].as_u64() {
            _ if header["kind"] != kind => {
                format!("is not the header of a {kind} file; use another path")
            }
            Some(FORMAT_VERSION) => return Ok(()),
            Some(version) if version > FORMAT_VERSION => format!(
                "has format version {version}, but this release supports {FORMAT_VERSION}; upgrade structured-core"
            ),
            _ => format!(
                "has the invalid `format` {}; expected the integer {FORMAT_VERSION}",
                format_excerpt(&header["format"].to_string(), 20)
            ),
        };
        Err(self.build_line_error(line_number, message))
    }

    /// Returns a `Config` error whose subject is a line of this file.
    pub(super) fn build_line_error(&self, line_number: usize, predicate: impl Display) -> Error {
        Error::config(format!("line {line_number} of {} {predicate}", self.path.display()))
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|error| build_io_error("read", path, &error))
}

/// Serializes `value` as one line. It fails rather than produce a line that cannot be parsed again.
pub(super) fn to_line(value: &impl Serialize) -> Result<String, Error> {
    let line = serde_json::to_string(value)
        .map_err(|error| Error::config(format!("cannot serialize a JSON line: {error}")))?;
    match parse::<Value>(&line, MAX_LINE_DEPTH) {
        Ok(_) => Ok(line + "\n"),
        Err(error) => Err(Error::new(
            ErrorKind::TooLarge,
            format!("cannot store a JSON line that {error}; lower `Limits::depth`"),
        )),
    }
}
